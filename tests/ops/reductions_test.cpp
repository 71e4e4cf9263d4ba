#include "tinyml/ops/reductions.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"

namespace tinyml::testing {

TEST_CASE("reductions give the values of their definitions", "[ops][reductions]") {
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  const double infinity = std::numeric_limits<double>::infinity();
  const Tensor x = tensor<float>({1, -2, 4, 3, 0, 3}, {2, 3});
  CHECK_THAT(sum(x), AllClose({}, {9}));
  CHECK_THAT(sum(x, 0), AllClose({3}, {4, -2, 7}));
  CHECK_THAT(mean(x, -1, {.keepdims = true}), AllClose({2, 1}, {1, 2}));
  CHECK_THAT(prod(x, 1), AllClose({2}, {-8, 0}));
  CHECK_THAT(max(x, {0, 1}), AllClose({}, {4}));
  CHECK_THAT(min(x, 0), AllClose({3}, {1, -2, 3}));
  CHECK_THAT(var(x, 1), AllClose({2}, {6, 2}));
  CHECK_THAT(tinyml::std(x, 0), AllClose({3}, {1, 1, 0.5}));
  CHECK_THAT(argmax(x, 1), AllClose(tensor({2, 0})));
  CHECK_THAT(argmin(x), AllClose(scalar(1)));
  CHECK_THAT(all(x, 1), AllClose(tensor({true, false})));
  CHECK_THAT(any(tensor({0, 0, 0, 5}, {2, 2}), 0), AllClose(tensor({false, true})));
  CHECK_THAT(norm(x), AllClose({}, {std::sqrt(39.0)}));
  CHECK_THAT(norm(x, 1, {.ord = 1}), AllClose({2}, {7, 6}));
  CHECK_THAT(norm(x, 1, {.ord = 0}), AllClose({2}, {3, 2}));
  CHECK_THAT(norm(x, 1, {.ord = 3}), AllClose({2}, {std::cbrt(73.0), std::cbrt(54.0)}));
  CHECK_THAT(norm(x, 0, {.ord = infinity}), AllClose({3}, {3, 2, 4}));
  CHECK_THAT(norm(x, 0, {.ord = -infinity}), AllClose({3}, {1, 0, 3}));
  CHECK_THAT(logsumexp(tensor({1000.0f, 1000.0f})), AllClose({}, {1000 + std::log(2.0)}));
  CHECK_THAT(logsumexp(full({2}, -infinity)), AllClose({}, {-infinity}));
}

TEST_CASE("reductions give Keras's dtypes and handle empty axes", "[ops][reductions]") {
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  CHECK_THAT(sum(full({3}, 200, DType::uint8)), AllClose(scalar(600)));
  CHECK_THAT(sum(tensor({true, false, true})), AllClose(scalar(2)));
  CHECK_THAT(sum(tensor({INT32_MAX, 1})), AllClose(scalar(INT32_MIN)));
  CHECK_THAT(max(tensor<std::int64_t>({INT64_MAX - 1, INT64_MAX})), AllClose(scalar<std::int64_t>(INT64_MAX)));
  CHECK_THAT(mean(tensor({1, 2})), AllClose(scalar(1.5f)));
  CHECK_THAT(sum(scalar(3.0f)), AllClose(scalar(3.0f)));
  CHECK_THAT(sum(zeros({0, 2}), 0), AllClose({2}, {0, 0}));
  CHECK_THAT(prod(zeros({0})), AllClose({}, {1}));
  CHECK(std::isnan(mean(zeros({0})).item<float>()));
  CHECK(all(zeros({0})).item<bool>());
  CHECK_ERROR(max(zeros({2, 0}), 1), ShapeError, "max", "[2, 0]");
  CHECK_ERROR(sum(zeros({2}), 1), ShapeError, "sum");
  CHECK_ERROR(mean(zeros({2}), {0, -1}), ShapeError, "mean");
}

TEST_CASE("NaN wins a maximum or minimum from any position", "[ops][reductions]") {
  const std::size_t position = GENERATE(0, 17, 300, 37 * 19 - 1);
  std::vector<float> values = uniform_data({37, 19}).to_vector<float>();
  values[position] = std::numeric_limits<float>::quiet_NaN();
  const Tensor data = tensor(values, {37, 19});
  CHECK(std::isnan(max(data).item<float>()));
  CHECK(std::isnan(min(data).item<float>()));
  CHECK(argmin(data).item<std::int64_t>() == static_cast<std::int64_t>(position));
  check_op([](const Tensor& x) { return Tensors{max(x), max(x, 0), max(x, 1), min(x, 0), min(x, 1)}; }, {data},
           {.gradient = false});
}

TEST_CASE("long sums stay accurate", "[ops][reductions]") {
  // A plain float32 loop is off by about 1% here.
  const std::int64_t columns = GENERATE(1, 3);
  CHECK_THAT(sum(full({1 << 20, columns}, 0.1), 0), AllClose(full({columns}, 0.1 * (1 << 20)), 1e-6));
}

TEST_CASE("the float32 kernels match the reference around vector, block and shard edges", "[ops][reductions]") {
  const Shape shape =
      GENERATE(Shape{3, 15, 1}, Shape{3, 16, 1}, Shape{2, 145, 1}, Shape{1, 4099, 1}, Shape{1, 90001, 1},
               Shape{2, 3, 5}, Shape{2, 49, 8}, Shape{1, 9001, 8}, Shape{1, 3001, 26}, Shape{2, 300, 32},
               Shape{2, 9, 63}, Shape{1, 260, 65}, Shape{2, 2, 1030}, Shape{1, 9, 8500}, Shape{30, 49, 64});
  check_op([](const Tensor& x) { return Tensors{sum(x, 1), mean(x, 1), max(x, 1), min(x, 1)}; },
           {uniform_data(shape, 1, -0.5, 1)}, {.gradient = false});
}

TEST_CASE("every reduction passes the op check over any choice of axes", "[ops][reductions]") {
  const Axes axes = GENERATE(Axes{}, Axes{-1}, Axes{1}, Axes{0, 2}, Axes{4, 0, 3});
  const ReduceOptions options{.keepdims = axes.rank() % 2 == 1};
  const Shape shape{2, 1, 3, 2, 4};
  const auto basic = [&](const Tensor& x) {
    return Tensors{sum(x, axes, options),    max(x, axes, options), min(x, axes, options), argmax(x, axes, options),
                   argmin(x, axes, options), any(x, axes, options), all(x, axes, options), mean(x, axes, options)};
  };
  check_op(basic, {distinct_data(shape)}, {.second_order = true});
  check_op(basic, {integer_data(shape, 1, -2, 3)});
  const auto smooth = [&](const Tensor& x) {
    return Tensors{prod(x, axes, options), var(x, axes, options), logsumexp(x, axes, options), norm(x, axes)};
  };
  check_op(smooth, {uniform_data(shape, 2, 0.6, 1.5)}, {.second_order = true});
}

TEST_CASE("ties share the gradient of a maximum", "[ops][reductions]") {
  const auto largest = [](const Tensor& x) { return max(x); };
  CHECK_THAT(grad(largest)(tensor({3.0f, 1.0f, 3.0f})), AllClose({3}, {0.5, 0, 0.5}));
}

TEST_CASE("the gradient of a product holds at zeros", "[ops][reductions]") {
  const Tensor data = tensor<float>({2, 0, 3, 0, 5, 0, 0, 0, 0}, {3, 3});
  const auto product = [](const Tensor& x) { return sum(prod(x, 1)); };
  CHECK_THAT(grad(product)(data), AllClose({3, 3}, {0, 6, 0, 0, 0, 0, 0, 0, 0}));
  check_op(product, {data}, {.second_order = true});
}

}  // namespace tinyml::testing
