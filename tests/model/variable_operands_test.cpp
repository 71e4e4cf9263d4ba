// A variable that a model's output depends on is one of its weights, or the model is refused.
#include <cmath>
#include <thread>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/embedding.hpp"
#include "tinyml/layers/merging.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::variable_operands_test {

using testing::AllClose;

/// Subtracts the gradient of the mean output, which must be positive, at an input of ones.
void descend(const Model& model, const Shape& input) {
  model.compile({.optimizer = optimizers::SGD({.learning_rate = 1}), .loss = "mae"});
  model.train_on_batch(ones(input), zeros_like(model.predict(ones(input))));
}

class Captures final : public Layer {
 public:
  struct Options {
    Variable gain{};
    bool only_in_training = false;
  };
  explicit Captures(Options options) : Layer("captures"), options_(std::move(options)) {}

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    calls_.assign(calls_ + 1);
    return options_.only_in_training && !context.training ? x : x * options_.gain;
  }

  Options options_;
  Variable calls_{scalar(0.0f)};
};

TEST_CASE("any number of variables among the operands become weights", "[model]") {
  const Tensor in = Input({.shape = {2}, .batch_size = 1});
  Variables variables;
  for (int i = 0; i < 100; ++i) variables.emplace_back(ones({1, 2}));
  Tensors operands{in};
  // Where and when they were read does not matter.
  std::jthread([&] { operands.insert(operands.end(), variables.begin(), variables.end()); }).join();
  const Model model(in, GENERATE(true, false) ? concatenate(operands, 1) : layers::Concatenate()(operands));
  CHECK(model.trainable_weights().size() == 100);
  CHECK(model.clone().trainable_weights().size() == 100);
  descend(model, {1, 2});
  for (const Variable& variable : variables) CHECK_THAT(variable.value(), AllClose(full({1, 2}, 1 - 1.0 / 202)));
}

TEST_CASE("a variable that passes through ops before it meets a symbolic tensor is trained", "[model]") {
  const Variable log_gain(scalar(1.0f));
  const Tensor in = Input({.shape = {1}});
  const Model model(in, in * (2 * exp(log_gain)));
  const Model copy = model.clone();
  REQUIRE(model.trainable_weights().size() == 1);
  descend(model, {1, 1});
  const double expected = 1 - 2 * std::exp(1.0);
  CHECK(log_gain.value().item<double>() == Approx(expected));
  CHECK(model.predict(ones({1, 1})).item<double>() == Approx(2 * std::exp(expected)).epsilon(1e-4));

  CHECK(copy.predict(ones({1, 1})).item<double>() == Approx(2 * std::exp(1.0)));
  descend(copy, {1, 1});
  CHECK(copy.get_weights().at(0).item<double>() == Approx(expected));
}

TEST_CASE("a layer's kernel can be tied to a later product", "[model]") {
  const layers::Dense encode({.units = 1, .use_bias = false, .kernel_initializer = initializers::Constant{3}});
  const Tensor in = Input({.shape = {2}});
  const Tensor code = encode(in);
  const Model model(in, matmul(code, transpose(encode->kernel())));
  CHECK(model.weights().size() == 1);
  descend(model, {1, 2});  // The mean output is (a + b)^2 / 2.
  CHECK_THAT(encode->kernel().value(), AllClose({2, 1}, {-3, -3}));
}

TEST_CASE("an expression of variables is wired once, however often it is used", "[model]") {
  const Tensor in = Input({.shape = {1}});
  Tensor doubled = Variable(scalar(1.0f)) + 0;
  for (int i = 0; i < 40; ++i) doubled = doubled + doubled;
  const Model model(in, in * doubled + doubled);
  CHECK(model.topology().nodes.size() == 1 + 41 + 2);
  model.set_weights(scalar(3.0f));
  CHECK(model.predict(ones({1, 1})).item<double>() == std::ldexp(6, 40));
}

TEST_CASE("what was computed from a variable in a way that a model cannot repeat is refused", "[model]") {
  const Variable gain(scalar(1.0f), {.name = "gain"});
  Tensor elsewhere;
  std::jthread([&] { elsewhere = exp(gain); }).join();
  const Tensor in = Input({.shape = {3, 2}});
  CHECK_ERROR(in * elsewhere, ValueError, "'gain'", "as_constant");
  CHECK_ERROR(in * (elsewhere + 1), ValueError, "'gain'");
  CHECK_ERROR(in * transpose(broadcast_to(elsewhere, {2, 3})).contiguous(), ValueError, "'gain'");

  const Tensor positions = layers::Embedding({.input_dim = 3, .output_dim = 2, .name = "positions"})(arange(3));
  CHECK_ERROR(in + positions, ValueError, "'positions/embeddings'");

  const Tensor outdated = exp(gain);
  gain.assign(scalar(2.0f));
  CHECK_ERROR(in * outdated, ValueError, "'gain'", "assigned since");
}

TEST_CASE("values that were taken out of variables are constants", "[model]") {
  const Variable gain(scalar(2.0f));
  const Tensor earlier = gain.value();
  gain.assign(scalar(3.0f));
  const layers::Dense dense({.units = 1, .kernel_initializer = initializers::Constant{5}});
  const Sequential other(Input({.shape = {1}}), dense);
  other.set_run_eagerly(GENERATE(false, true));
  const Tensor predicted = other.predict(ones({1, 1}));
  const Tensor kernel = other.get_weights().front();
  other.set_trainable(false);
  const Tensor features = dense(ones({1, 1}));

  const Tensor in = Input({.shape = {1}});
  const Model model(in, in * earlier * as_constant(gain + 4) * predicted * kernel * features);
  CHECK(model.weights().empty());
  CHECK(model.predict(ones({1, 1})).item<double>() == 2 * 7 * 5 * 5 * 5);
}

TEST_CASE("a trainable variable that a layer only captures becomes its weight", "[model]") {
  const Variable gain(scalar(2.0f));
  const Variable fixed(scalar(3.0f), {.trainable = false});
  const Sequential model(Input({.shape = {1}}), make<Captures>({gain}), make<Captures>({fixed}));
  REQUIRE(model.weights().size() == 1);
  descend(model, {1, 1});
  CHECK(gain.value().item<double>() == -1);
  CHECK(fixed.value().item<double>() == 3);
}

TEST_CASE("training is refused while the loss depends on a trainable variable that is no weight", "[model]") {
  const layers::Dense outside({.units = 1, .kernel_initializer = initializers::Ones{}, .name = "outside"});
  outside(ones({1, 1}));
  const Variable late(ones({1, 1}), {.name = "late"});
  const bool only_in_training = GENERATE(false, true);
  const Variable read = only_in_training ? late : outside->kernel();
  const layers::Dense dense({.units = 1, .kernel_initializer = initializers::Constant{3}});
  const Sequential model(Input({.shape = {1}}), dense, make<Captures>({read, only_in_training}));
  CHECK_ERROR(descend(model, {1, 1}), StateError, read.name(), "add_weight");
  read.set_trainable(false);
  descend(model, {1, 1});
  CHECK(dense->kernel().value().item<double>() == 2);
}

}  // namespace tinyml::variable_operands_test
