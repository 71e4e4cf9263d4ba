// Graphs that are already traced follow each change to a variable, a layer or a model.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/layers/batch_normalization.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/recurrent.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/train/callbacks.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::changes_test {

using testing::AllClose;

/// y = 2x + 0, until it is trained.
layers::Dense doubling(Regularizer regularizer = {}) {
  return layers::Dense(
      {.units = 1, .kernel_initializer = initializers::Constant{2}, .kernel_regularizer = std::move(regularizer)});
}

double kernel_of(const layers::Dense& dense) { return dense->kernel().value().item<double>(); }

/// Multiplies by a number on the host, and counts its calls.
class HostScale final : public Layer {
 public:
  HostScale() : Layer("host_scale") {}

  void set_factor(double factor) {
    factor_ = factor;
    retrace();
  }
  mutable int calls = 0;

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    ++calls;
    return x * factor_;
  }

  double factor_ = 1;
};

TEST_CASE("a compiled step follows freezing and thawing, and keeps its graph for each", "[model]") {
  const bool whole_layer = GENERATE(false, true);
  const bool lists_weights_itself = GENERATE(false, true);
  const layers::Dense first = doubling();
  const layers::Dense second = doubling();
  const Sequential model(Input({.shape = {1}}), first, second);
  const Variables all = model.weights();
  const optimizers::SGD optimizer({.learning_rate = 0.125});
  const auto step = function([&](const Tensor& x) {
    GradientTape tape;
    const Tensor loss = sum(model(x));
    const Variables weights = lists_weights_itself ? model.trainable_weights() : all;
    optimizer.apply(tape.gradient(loss, weights), weights);
  });

  for (const bool trainable : {true, false, true, false, true}) {
    whole_layer ? first->set_trainable(trainable) : first->kernel().set_trainable(trainable);
    const double expected = kernel_of(first) - (trainable ? 0.125 * kernel_of(second) : 0);
    step(ones({1, 1}));
    CHECK(kernel_of(first) == Approx(expected));
  }
  CHECK(step.trace_count() == 2);
}

TEST_CASE("steps that freeze and thaw a layer themselves are not traced again and again", "[model]") {
  const layers::Dense dense = doubling();
  const Sequential model(Input({.shape = {1}}), dense);
  const auto step_with = [&](bool trainable) {
    return function([&, trainable](const Tensor& x) {
      dense->set_trainable(trainable);
      return x * static_cast<double>(model.trainable_weights().size());
    });
  };
  const auto thawed = step_with(true);
  const auto frozen = step_with(false);
  for (int turn = 0; turn < 10; ++turn) {
    CHECK(thawed(ones({1})).item<double>() > 0);
    CHECK(frozen(ones({1})).item<double>() == 0);
  }
  CHECK(thawed.trace_count() + frozen.trace_count() <= 4);
}

TEST_CASE("training is refused if the loss has a trainable variable that is no weight", "[model]") {
  const Variable spread(scalar(0.0f), {.name = "spread"});
  const Sequential model(Input({.shape = {1}}), doubling());
  const auto loss = [&](const Tensor& target, const Tensor& y) { return mean(square(target - y), -1) * exp(-spread); };
  model.compile({.optimizer = "sgd", .loss = LossHandle(loss)});
  CHECK_ERROR(model.train_on_batch(ones({1, 1}), ones({1, 1})), StateError, "'spread'");
}

TEST_CASE("a layer that a function builds can be frozen afterwards", "[model]") {
  const layers::BatchNormalization norm({.momentum = 0.5});
  const auto run = function([&](const Tensor& x) { return norm(x, {.training = true}); });
  const Tensor x = tensor({1.0f, 3.0f}, {2, 1});
  run(x);
  run(x);
  CHECK(run.trace_count() == 1);
  norm->set_trainable(false);
  run(x);
  CHECK_THAT(norm->weights()[2].value(), AllClose({1}, {1.5}));
}

TEST_CASE("changes to one model trace no other again", "[model]") {
  const auto scale = make<HostScale>();
  const Sequential model(Input({.shape = {1}}), doubling(), scale);
  const Sequential other(Input({.shape = {1}}), doubling());
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor x = ones({2, 1});
  model.train_on_batch(x, x);
  const int calls = scale->calls;
  for (const bool trainable : {false, true, false}) {
    other.set_trainable(trainable);
    other->set_activity_regularizer(regularizers::L2{1});
    model.train_on_batch(x, x);
  }
  CHECK(scale->calls == calls);
}

TEST_CASE("a compiled model follows changes to its penalties", "[model]") {
  const int replicas = GENERATE(1, 2);
  const layers::Dense dense = doubling(regularizers::L2{1});
  const Sequential model(Input({.shape = {1}}), Sequential(SequentialOptions{.layers = {dense}}));
  model.compile({.optimizer = "sgd", .loss = "mse", .strategy = {"mirrored", replicas}});
  const auto loss = [&] { return model.test_on_batch(ones({4, 1}), zeros({4, 1})).loss; };
  const auto penalties = function([&](const Tensor& x) {
    Tensors terms = model->weight_penalties();
    model(x, {.losses = &terms});
    Tensor total = scalar(0.0f);
    for (const Tensor& term : terms) total += term;
    return total;
  });
  const auto check_penalties = [&](double expected) {
    CHECK(loss() == Approx(4 + expected));
    CHECK(penalties(ones({4, 1})).item<double>() == Approx(expected));
  };

  check_penalties(4);
  dense->set_activity_regularizer(regularizers::L2{10});
  check_penalties(44);
  dense->set_activity_regularizer(regularizers::L1{10});
  check_penalties(24);
  dense->kernel().set_trainable(false);
  check_penalties(20);
  dense->set_penalizes_frozen_weights(true);
  check_penalties(24);
  dense->set_activity_regularizer({});
  check_penalties(4);
}

TEST_CASE("a frozen weight is neither trained nor constrained, also by replicas", "[model]") {
  const int replicas = GENERATE(1, 2);
  const layers::Dense dense({.units = 1, .kernel_constraint = constraints::NonNeg{}});
  const Sequential model(Input({.shape = {1}}), dense);
  model.compile({.optimizer = "sgd", .loss = "mse", .strategy = {"mirrored", replicas}});
  const Tensor x = ones({4, 1});
  model.train_on_batch(x, x);
  dense->kernel().assign(full({1, 1}, -3));
  dense->kernel().set_trainable(false);
  model.train_on_batch(x, x);
  CHECK(kernel_of(dense) == -3);
  dense->kernel().set_trainable(true);
  model.train_on_batch(x, x);
  CHECK(kernel_of(dense) == 0);
}

TEST_CASE("a function follows the layers that a Sequential gains and loses", "[model]") {
  const Sequential model(Input({.shape = {1}}), doubling());
  const auto run = function([&](const Tensor& x) { return model(x); });
  CHECK(run(ones({1, 1})).item<float>() == 2);
  model.add(doubling());
  CHECK(run(ones({1, 1})).item<float>() == 4);
  model.pop();
  CHECK(run(ones({1, 1})).item<float>() == 2);
}

TEST_CASE("a layer can have the graphs around it traced again", "[model]") {
  const auto scale = make<HostScale>();
  const Sequential model(Input({.shape = {1}}), Sequential(SequentialOptions{.layers = {scale}}));
  CHECK(model.predict(ones({1, 1})).item<float>() == 1);
  scale->set_factor(3);
  CHECK(model.predict(ones({1, 1})).item<float>() == 3);
}

TEST_CASE("a fit follows a callback that compiles the model again", "[model]") {
  const layers::Dense dense({.units = 1, .use_bias = false, .kernel_initializer = initializers::Constant{2}});
  const Sequential model(Input({.shape = {1}}), dense);
  model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.25}), .loss = "mae"});
  callbacks::LambdaCallback recompile({.on_epoch_begin = [&](std::int64_t epoch) {
    if (epoch == 1)
      model.compile({.optimizer = optimizers::SGD({.learning_rate = 1}), .loss = "mae", .metrics = {"mse"}});
  }});
  const History history = model.fit(ones({2, 1}), zeros({2, 1}), {.epochs = 2, .verbose = 0, .callbacks = {recompile}});
  CHECK(kernel_of(dense) == 0.75);
  CHECK(history.at("mse") == std::vector{1.75 * 1.75});
}

TEST_CASE("an optimizer applies a weight's constraint, once", "[model]") {
  const layers::Dense dense({.units = 1,
                             .use_bias = false,
                             .kernel_initializer = initializers::Constant{9},
                             .kernel_constraint = [](const Tensor& w) { return w / 2; }});
  const Sequential model(Input({.shape = {1}}), dense);
  const optimizers::SGD optimizer({.learning_rate = 1});
  const bool also_by_hand = GENERATE(false, true);
  const auto step = [&](const Tensor& gradient) {
    optimizer.apply(gradient, model.weights());
    if (also_by_hand) model->apply_constraints();
  };
  step(ones({1, 1}));
  CHECK(kernel_of(dense) == 4);
  const auto compiled = function(step);
  compiled(ones({1, 1}));
  CHECK(kernel_of(dense) == 1.5);
  compiled(ones({1, 1}));
  CHECK(kernel_of(dense) == 0.25);
}

TEST_CASE("a stateful model is fitted on its batches in their order", "[model]") {
  const layers::SimpleRNN sum_so_far({.units = 1,
                                      .activation = Activation::linear,
                                      .kernel_initializer = initializers::Ones{},
                                      .recurrent_initializer = initializers::Ones{},
                                      .stateful = true});
  const Sequential model(Input({.shape = {1, 1}, .batch_size = 1}), sum_so_far);
  model.compile({.optimizer = optimizers::SGD({.learning_rate = 0}), .loss = "mae"});
  const Tensor x = cast(arange(16), DType::float32);
  const History history =
      model.fit(reshape(x, {16, 1, 1}), reshape(cumsum(x), {16, 1}), {.batch_size = 1, .verbose = 0});
  CHECK(history.at("loss") == std::vector{0.0});
}

}  // namespace tinyml::changes_test
