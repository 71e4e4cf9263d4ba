// The fused optimizer steps.
#include "tinyml/ops/updates.hpp"

#include <catch2/catch.hpp>

#include "support/check_op.hpp"
#include "tinyml/core/variable.hpp"
#include "tinyml/graph/function.hpp"

namespace tinyml::testing {

TEST_CASE("updates follow Keras's formulas", "[ops][updates]") {
  const Tensor weight = tensor({1.0f});
  const Tensor gradient = tensor({2.0f});
  const Tensor rate = scalar(0.1);
  CHECK_THAT(sgd_update(weight, gradient, rate), AllClose(tensor({0.8f})));

  const MomentumUpdate plain = momentum_update(weight, gradient, tensor({1.0f}), rate, {.momentum = 0.5});
  CHECK_THAT(plain.velocity, AllClose({1}, {0.3}));
  CHECK_THAT(plain.weight, AllClose({1}, {1.3}));
  CHECK_THAT(momentum_update(weight, gradient, tensor({1.0f}), rate, {.momentum = 0.5, .nesterov = true}).weight,
             AllClose({1}, {0.95}));

  const AdamUpdate adam = adam_update(weight, gradient, tensor({6.0f}), tensor({14.0f}), rate,
                                      {.beta_1 = 0.75, .beta_2 = 0.5, .epsilon = 1});
  CHECK_THAT(adam.momentum, AllClose({1}, {5}));
  CHECK_THAT(adam.velocity, AllClose({1}, {9}));
  CHECK_THAT(adam.weight, AllClose({1}, {0.875}));
}

TEST_CASE("update kernels and gradients are right around vector edges", "[ops][updates]") {
  const auto op = [](const Tensor& w, const Tensor& g, const Tensor& m, const Tensor& v, const Tensor& rate) {
    const MomentumUpdate plain = momentum_update(w, g, m, rate);
    const MomentumUpdate ahead = momentum_update(w, g, m, rate, {.nesterov = true});
    const AdamUpdate adam = adam_update(w, g, m, v, rate, {.beta_2 = 0.8, .epsilon = 0.01});
    return Tensors{sgd_update(w, g, rate), plain.weight, plain.velocity, ahead.weight,
                   ahead.velocity,         adam.weight,  adam.momentum,  adam.velocity};
  };
  for (const std::int64_t size : {0, 1, 15, 16, 17, 7301}) {
    CAPTURE(size);
    check_op(op,
             {uniform_data({size}, 1), uniform_data({size}, 2), uniform_data({size}, 3),
              uniform_data({size}, 4, 0.1, 1), scalar(0.3f)},
             {.gradient = size < 100});
  }
}

TEST_CASE("an update in place gives the same bits as an eager one", "[ops][updates]") {
  const auto step = [](const Variables& state, const Tensor& gradient) {
    const AdamUpdate next = adam_update(state[0], gradient, state[1], state[2], scalar(0.01f));
    state[0].assign(next.weight);
    state[1].assign(next.momentum);
    state[2].assign(next.velocity);
  };
  const auto fresh = [] { return Variables{Variable(ones({37})), Variable(zeros({37})), Variable(zeros({37}))}; };
  const Variables eager = fresh();
  const Variables traced = fresh();
  const auto compiled = function([&](const Tensor& gradient) { step(traced, gradient); });
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    step(eager, uniform_data({37}, seed));
    compiled(uniform_data({37}, seed));
  }
  for (std::size_t i = 0; i < 3; ++i) CHECK_THAT(traced[i].value(), AllClose(eager[i].value(), 0));
}

TEST_CASE("updates reject arrays that do not fit the weight", "[ops][updates]") {
  const Tensor weight = zeros({2, 3});
  CHECK_ERROR(sgd_update(weight, zeros({3}), scalar(1.0f)), ShapeError, "sgd_update", "[2, 3]", "[3]");
  CHECK_ERROR(sgd_update(weight, weight, zeros({2})), ShapeError, "learning rate", "[2]");
  CHECK_ERROR(momentum_update(weight, weight, zeros({2, 3}, DType::float64), scalar(1.0f)), TypeError, "float64");
  CHECK_ERROR(sgd_update(arange(2), arange(2), scalar(1.0f)), TypeError, "floating", "int32");
}

}  // namespace tinyml::testing
