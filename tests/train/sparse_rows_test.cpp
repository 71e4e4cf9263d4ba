// A step on an embedding costs the rows that were looked up, and gives the numbers of a step on the whole table.
#include <catch2/catch.hpp>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/testing.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

OptimizerHandle row_optimizer(int kind) {
  const std::array<OptimizerHandle, 8> all{optimizers::SGD({.learning_rate = 0.1}),
                                           optimizers::Adagrad({.learning_rate = 0.1}),
                                           optimizers::Adam({.learning_rate = 0.1, .lazy = true}),
                                           optimizers::Adam({.learning_rate = 0.1, .amsgrad = true, .lazy = true}),
                                           optimizers::SGD({.learning_rate = 0.1, .clipnorm = 0.5}),
                                           optimizers::Adagrad({.learning_rate = 0.1, .clipvalue = 0.5}),
                                           optimizers::SGD({.learning_rate = 0.1, .weight_decay = 0.1}),
                                           optimizers::SGD({.learning_rate = 0.1, .momentum = 0.9})};
  return all.at(static_cast<std::size_t>(kind));
}

TEST_CASE("steps on the rows that were read equal steps on the whole table", "[train]") {
  const int kind = GENERATE(range(0, 8));
  const bool compiles = GENERATE(false, true);
  const auto trained = [&](bool whole) {
    const Variable table(normal_data({200, 5}, 1));
    const OptimizerHandle optimizer = row_optimizer(kind);
    const auto body = [&](const Tensor& ids) {
      GradientTape tape;
      const Tensor loss = sum(square(embedding(table, ids))) + sum(sin(take(table, ids[0] - 3, 0)));
      const Tensor gradient = tape.gradient(loss, table);
      optimizer->apply(whole ? gradient * 1 : gradient, {table});
      return loss;
    };
    const auto compiled = function(body);
    for (int step = 0; step < 4; ++step) {
      const Tensor ids = integer_data({3, 4}, step, 0, 9);
      static_cast<void>(compiles ? compiled(ids) : body(ids));
    }
    return table.value();
  };
  CHECK_THAT(trained(false), AllClose(trained(true), 1e-5));
}

TEST_CASE("a gradient does not depend on borrowed ids once it is made", "[train]") {
  const Variable table(zeros({40, 1}));
  std::array<std::int32_t, 1> ids{3};
  GradientTape tape;
  const Tensor gradient = tape.gradient(sum(embedding(table, borrow(ids.data(), {1}))), table);
  ids[0] = 7;
  optimizers::SGD({.learning_rate = 1}).apply(gradient, {table});
  CHECK(table.value().at<float>({3, 0}) == -1);
}

TEST_CASE("a lazy Adam leaves idle rows, and an ordinary one moves them on", "[train]") {
  const bool lazy = GENERATE(false, true);
  const optimizers::Adam adam({.learning_rate = 0.1, .lazy = lazy});
  const Variable table(zeros({2, 1}));
  adam.apply(tensor({1.0f, 1.0f}, {2, 1}), {table});
  adam.apply(tensor({1.0f, 0.0f}, {2, 1}), {table});
  CHECK_THAT(table.value(), AllClose(tensor({-0.2f, lazy ? -0.1f : -0.167005f}, {2, 1}), 1e-4));
  CHECK(adam.slot(table, "momentum").value().at<float>({1, 0}) == Approx(lazy ? 0.1 : 0.09));
  CHECK(optimizers::deserialize(optimizers::serialize(adam))->config() == adam.config());
  CHECK((adam.config().find("lazy") != nullptr) == lazy);
}

TEST_CASE("a training step asks for no memory of the size of the table, and a bad id changes nothing", "[train]") {
  const Sequential model(Input({.shape = {4}, .dtype = DType::int32}),
                         layers::Embedding({.input_dim = 50'000, .output_dim = 8}), layers::Flatten(),
                         layers::Dense({.units = 1}));
  model.compile({.optimizer = row_optimizer(GENERATE(0, 1, 2)), .loss = "mse"});
  const Tensor ids = integer_data({16, 4}, 1, 0, 50'000);
  const auto memory = [&] { return model.weights().front().value().view().pointer; };
  const ProfileTree tree = profile_of([&] { return model.train_on_batch(ids, ones({16, 1})); });
  CHECK(tree.arena_bytes < 100'000);
  CHECK(tree.root.total.float_ops < 100'000);
  CHECK_THAT(tree, RunsNoReference());
  const void* const place = memory();
  static_cast<void>(model.train_on_batch(ids, ones({16, 1})));
  CHECK(memory() == place);

  const Tensor before = model.weights().front() + 0;
  CHECK_THROWS_AS(model.train_on_batch(ids + 49'000, ones({16, 1})), IndexError);
  CHECK(all(model.weights().front() == before).item<bool>());
}

}  // namespace
}  // namespace tinyml::testing
