// Gradient functions and tapes. Each op's own gradient is checked beside that op.
#include <catch2/catch.hpp>

#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::testing {

TEST_CASE("gradients of gradients give higher derivatives, eagerly and traced", "[autograd]") {
  const auto cube = [](const Tensor& x) { return x * x * x; };
  const auto [value, slope] = value_and_grad(cube)(scalar(2.0f));
  CHECK(value.item<float>() == 8);
  CHECK(slope.item<float>() == 12);
  CHECK(grad(grad(cube))(scalar(5.0f)).item<float>() == 30);
  CHECK(function(grad(grad(grad(cube))))(scalar(5.0f)).item<float>() == 6);
}

TEST_CASE("a gradient sums over broadcast axes, and stops where it is told to", "[autograd]") {
  const Tensor rows = tensor({1.0f, 2.0f, 3.0f, 4.0f}, {2, 2});
  CHECK_THAT(grad([&](const Tensor& x) { return sum(x * rows); })(ones({2})), AllClose({2}, {4, 6}));
  CHECK_THAT(grad([](const Tensor& x) { return sum(x * stop_gradient(x)); })(rows), AllClose(rows));
  // The captured tensor is a constant, though it is also the argument.
  CHECK_THAT(grad([&](const Tensor& x) { return sum(x * rows); })(rows), AllClose(rows));
}

TEST_CASE("a tape follows trainable variables through all their reads", "[autograd]") {
  const Variable used(scalar(3.0f));
  const Variable unused(scalar(1.0f));
  const Variable frozen(scalar(2.0f), {.trainable = false});
  GradientTape tape;
  const Tensor loss = used * used * frozen + used;
  const Tensors gradients = tape.gradient(loss, Variables{used, unused, frozen});
  CHECK(gradients[0].item<float>() == 13);
  CHECK_FALSE(gradients[1].defined());
  CHECK_FALSE(gradients[2].defined());
}

TEST_CASE("a tape follows a frozen variable that it is told to watch", "[autograd]") {
  const Variable frozen(scalar(3.0f), {.trainable = false});
  GradientTape tape;
  tape.watch(frozen);
  CHECK_ERROR(tape.watch(Variable(arange(3), {.name = "counts", .trainable = false})), TypeError, "counts");
  CHECK(tape.gradient(frozen * frozen, Variables{frozen})[0].item<float>() == 6);
}

TEST_CASE("a gradient that cannot exist is an error", "[autograd]") {
  CHECK_ERROR(grad([](const Tensor& x) { return x * 2; })(ones({3})), ShapeError, "[3]");
  GradientTape tape;
  CHECK_THROWS_AS(tape.watch(arange(3)), TypeError);
  const Tensor unwatched = ones({});
  CHECK_THROWS_AS(tape.gradient(unwatched * 2, unwatched), StateError);
}

}  // namespace tinyml::testing
