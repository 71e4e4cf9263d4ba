// The passes that move work into products and convolutions.
#include <catch2/catch.hpp>

#include "graph/kernel_calls.hpp"
#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

/// Checks the compiled body against the eager one, and returns the ops that ran by themselves.
OpTypes kernels_of(const GraphFunction::Body& body, const Tensors& inputs) {
  const GraphFunction compiled(body);
  const Tensors expected = body(inputs);
  const GraphFunction::Results actual = compiled.run(inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i], 1e-4));
  return unfused_op_types(compiled, inputs);
}

}  // namespace

TEST_CASE("a bias, a residual and a clamp run inside the product", "[graph]") {
  const Variable w(uniform_data({7, 18}));
  const Variable b(uniform_data({18}, 2));
  const Tensors inputs{uniform_data({5, 7}, 3), uniform_data({5, 18}, 4)};
  CHECK(kernels_of([&](TensorSpan x) { return Tensors{minimum(relu(x[1] + (matmul(x[0], w) + b)), 0.5)}; }, inputs) ==
        OpTypes{"MatMul"});
  const auto through_reshape = [&](TensorSpan x) {
    return Tensors{relu(reshape(matmul(x[0], w), {5, 2, 9}) + reshape(b, {2, 9}))};
  };
  CHECK(kernels_of(through_reshape, inputs) == OpTypes{"Reshape", "MatMul", "Reshape"});
}

TEST_CASE("work that an epilogue would get wrong stays outside", "[graph]") {
  const Tensors inputs{uniform_data({6, 6}, 1), uniform_data({6, 6}, 2), uniform_data({6, 1}, 3)};
  const auto product = [](TensorSpan x) { return matmul(x[0], x[1]); };
  CHECK(kernels_of([&](TensorSpan x) { return Tensors{product(x) + x[2]}; }, inputs).size() == 2);
  CHECK(kernels_of([&](TensorSpan x) { return Tensors{product(x) + transpose(x[1])}; }, inputs).size() == 3);
  CHECK(kernels_of([&](TensorSpan x) { return Tensors{relu(product(x)) + x[1]}; }, inputs).size() == 2);
  CHECK(kernels_of([&](TensorSpan x) { return Tensors{minimum(relu(product(x)), -1)}; }, inputs).size() == 2);
  const auto keeps_sums = [&](TensorSpan x) {
    const Tensor sums = product(x);
    return Tensors{relu(sums), sums};
  };
  CHECK(kernels_of(keeps_sums, inputs).size() == 2);
}

TEST_CASE("a pad and a batch normalization fold into the convolution, and follow their weights", "[graph]") {
  const bool depthwise = GENERATE(false, true);
  const Variable filter(uniform_data({3, 3, 5, depthwise ? 1 : 5}));
  const Variable bias(uniform_data({5}, 2));
  const Variable variance(uniform_data({5}, 3, 0.5, 2));
  const Tensor gamma = uniform_data({5}, 4);
  const auto body = [&](TensorSpan x) {
    const Tensor padded = pad(x[0], {{0, 0}, {0, 1}, {4, 2}, {0, 0}});
    const Tensor sums =
        depthwise ? depthwise_conv(padded, filter, {.strides = 2}) : conv2d(padded, filter, {.padding = Padding::same});
    return Tensors{relu6(batch_norm(sums + bias, gamma, bias, gamma, variance))};
  };
  const Tensors inputs{uniform_data({2, 8, 9, 5}, 5)};
  CHECK(kernels_of(body, inputs) == OpTypes{depthwise ? "DepthwiseConv2D" : "Conv2D"});

  const GraphFunction compiled(body);
  for (const Variable& changed : {filter, bias, variance}) {
    static_cast<void>(compiled.run(inputs));
    changed.assign(changed * 2);
    CHECK_THAT(compiled.run(inputs).front(), AllClose(body(inputs).front(), 1e-4));
  }
}

TEST_CASE("gradient descent runs inside the product that makes the gradient", "[graph]") {
  const Tensors inputs{uniform_data({9, 20}, 1), scalar(0.1f)};
  const auto step_for = [](const Variable& w) {
    return [w](TensorSpan x) {
      GradientTape tape;
      const Tensor loss = sum(square(matmul(relu(matmul(x[0], w)), stop_gradient(w))));
      w.assign(sgd_update(w, tape.gradient(loss, w), x[1] * 0.01));
      return Tensors{loss};
    };
  };
  const Variable eager(uniform_data({20, 20}, 2));
  const Variable traced(uniform_data({20, 20}, 2));
  const GraphFunction compiled(step_for(traced));
  for (int step = 0; step < 2; ++step) {
    step_for(eager)(inputs);
    CHECK_THAT(unfused_op_types(compiled, inputs), !Catch::VectorContains<std::string>("ApplyGradientDescent") &&
                                                       !Catch::VectorContains<std::string>("ReluGrad"));
    CHECK_THAT(traced.value(), AllClose(eager.value(), 1e-4));
  }
}

TEST_CASE("gradient descent on a convolution's result keeps its rate, on each of the kernel's paths", "[graph]") {
  const auto [window, channels] = GENERATE(table<std::int64_t, std::int64_t>({{1, 32}, {3, 2}, {3, 32}}));
  const Tensors inputs{uniform_data({3, 16, 16, channels}, 1),
                       uniform_data({window, window, channels, channels}, 2, -0.1, 0.1),
                       uniform_data({3, 16, 16, channels}, 3), scalar(0.25f)};
  const auto step = [](TensorSpan x) {
    return Tensors{sgd_update(x[2], conv2d(x[0], x[1], {.padding = Padding::same}), x[3])};
  };
  CHECK(kernels_of(step, inputs) == OpTypes{"Conv2D"});
}

}  // namespace tinyml::testing
