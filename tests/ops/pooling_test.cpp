#include "tinyml/ops/pooling.hpp"

#include <catch2/catch.hpp>
#include <limits>

#include "core/backend.hpp"
#include "ops/nn/pooling_ops.hpp"
#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::testing {
namespace {

void check_pooling(const Tensor& data, const PoolOptions& options, const CheckOptions& checks = {},
                   SourceLocation caller = {}) {
  check_op([&](const Tensor& x) { return Tensors{max_pool(x, options), average_pool(x, options)}; }, {data}, checks,
           caller);
}

}  // namespace

TEST_CASE("pooling gives the values of its definition", "[ops][pooling]") {
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  const Tensor x = tensor<float>({-1, -2, -3, -4, -5, -6, -7, -8, -9}, {1, 3, 3, 1});
  CHECK_THAT(max_pool2d(x), AllClose({1, 1, 1, 1}, {-1}));
  CHECK_THAT(max_pool2d(x, {.padding = Padding::same}), AllClose({1, 2, 2, 1}, {-1, -3, -7, -9}));
  CHECK_THAT(average_pool2d(x, {.padding = Padding::same}), AllClose({1, 2, 2, 1}, {-3, -4.5, -7.5, -9}));
  CHECK_THAT(average_pool2d(x, {.pool_size = {1, 2}, .strides = {2, 1}}),
             AllClose({1, 2, 2, 1}, {-1.5, -2.5, -7.5, -8.5}));
  CHECK_THAT(average_pool1d(tensor<float>({3, 6, 0}, {1, 3, 1}), {3, 1, Padding::same}),
             AllClose({1, 3, 1}, {4.5, 3, 3}));
  CHECK_THAT(max_pool3d(tensor({1, 2, 7, 4, 5, 6, 3, 0}, {1, 2, 2, 2, 1})), AllClose(tensor({7}, {1, 1, 1, 1, 1})));
}

TEST_CASE("the gradient of max pooling goes to the first maximum", "[ops][pooling]") {
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  const std::int64_t stride = GENERATE(1, 2);
  const auto pooled = [=](const Tensor& x) { return sum(max_pool2d(x, {.strides = stride})); };
  CHECK_THAT(grad(pooled)(tensor<float>({1, 5, 5, 5}, {1, 2, 2, 1})), AllClose({1, 2, 2, 1}, {0, 1, 0, 0}));
}

TEST_CASE("halving windows pass the op check for every vector width", "[ops][pooling]") {
  const Shape shape =
      GENERATE(Shape{2, 4, 2, 1}, Shape{2, 5, 7, 1}, Shape{1, 4, 10, 1}, Shape{2, 3, 24, 1}, Shape{1, 2, 75, 1},
               Shape{2, 4, 5, 3}, Shape{1, 5, 4, 8}, Shape{2, 3, 5, 26}, Shape{1, 4, 4, 32}, Shape{1, 2, 2, 37},
               Shape{2, 35, 1}, Shape{2, 7, 5}, Shape{0, 4, 4, 2});
  check_pooling(distinct_data(shape), {});
}

TEST_CASE("other windows pass the op check", "[ops][pooling]") {
  const std::int64_t channels = GENERATE(1, 5, 17);
  const Padding padding = GENERATE(Padding::valid, Padding::same);
  const CheckOptions twice{.second_order = channels == 1};
  check_pooling(distinct_data({2, 8, channels}), {3, 1, padding}, twice);
  check_pooling(distinct_data({2, 5, 6, channels}), {3, 2, padding}, twice);
  check_pooling(distinct_data({1, 7, 5, channels}), {{2, 1}, {3, 4}, padding}, twice);
  check_pooling(distinct_data({1, 3, 4, 5, channels}), {2, {1, 2, 2}, padding}, twice);
  check_pooling(distinct_data({1, 2, 5, 4, channels}), {{1, 2, 2}, {}, padding}, twice);
}

TEST_CASE("pooling is right when threads share it, and with ties", "[ops][pooling]") {
  const Tensor data = integer_data({5, 23, 22, 26}, 1, -3, 4, DType::float32);
  check_pooling(data, {}, {.finite_differences = false});
  check_pooling(integer_data({3, 21, 21, 8}, 1, -3, 4, DType::float32), {3, 2}, {.finite_differences = false});
}

TEST_CASE("max pooling keeps NaN and infinities", "[ops][pooling]") {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor data = tensor<float>({nan, 1, 2, nan, infinity, -infinity, -infinity, -infinity}, {1, 8, 1});
  CHECK_THAT(max_pool1d(data), AllClose({1, 4, 1}, {nan, nan, infinity, -infinity}));
  check_op([](const Tensor& x) { return Tensors{max_pool1d(x), max_pool1d(x, {2, 1})}; }, {data},
           {.finite_differences = false});
}

TEST_CASE("the max pooling gradient can apply a ReLU's, and overwrite its input", "[ops][pooling]") {
  const detail::MaxPoolGrad fused{{{2, 2}, {2, 2}}, true};
  CHECK_THAT(apply(fused, {tensor<float>({0, 0, 0, 2, 0, 0, 1, 0}, {1, 2, 4, 1}), ones({1, 1, 2, 1})}),
             AllClose({1, 2, 4, 1}, {0, 0, 0, 1, 0, 0, 0, 0}));

  const Shape shape = GENERATE(Shape{2, 5, 25, 1}, Shape{2, 5, 5, 26});
  const Tensor x = integer_data(shape, 1, -3, 2, DType::float32);
  const Tensor dy = uniform_data(max_pool2d(x).shape());
  check_op([&](const Tensors& inputs) { return tinyml::apply(fused, TensorSpan(inputs), {}); }, {x, dy},
           {.constant_inputs = {0}, .second_order = true});
  const detail::MaxPoolGrad sliding{{{3, 3}, {2, 2}}, true};
  check_op([&](const Tensor& input) { return apply(sliding, {input, dy}); }, {x}, {.gradient = false});
  const std::array specs{x.spec(), dy.spec()};
  CHECK_FALSE(detail::cpu_backend().kernel_for(detail::OpAdapter(sliding), specs, Workers(1)).can_overwrite(0));

  const detail::OpAdapter op(fused);
  const detail::Kernel kernel = detail::cpu_backend().kernel_for(op, specs, Workers(1));
  REQUIRE(kernel.can_overwrite(0));
  std::vector<float> memory = x.to_vector<float>();
  const std::vector<TensorView> inputs = {borrow(memory.data(), shape).view(), dy.view()};
  const OutputView output{x.spec(), memory.data()};
  detail::StepContext context;
  kernel.run({.inputs = inputs, .outputs = {&output, 1}}, context);
  CHECK_THAT(tensor(memory, shape), AllClose(apply(fused, {x, dy}), 0));
}

TEST_CASE("pooling says what is wrong with its input", "[ops][pooling]") {
  CHECK_ERROR(max_pool2d(zeros({2, 4, 3})), ShapeError, "max_pool2d", "[2, 4, 3]");
  CHECK_ERROR(average_pool(zeros({2, 4})), ShapeError, "1 to 3 spatial axes");
  CHECK_ERROR(max_pool(zeros({1, 2, 1}), {.pool_size = 3}), ShapeError, "max_pool");
  CHECK_ERROR(max_pool(zeros({1, 2, 1}), {.strides = 0}), ValueError, "strides");
  CHECK_ERROR(max_pool(zeros({1, 2, 1}), {.padding = Padding::causal}), ValueError, "causal");
  CHECK_ERROR(average_pool(zeros({1, 2, 1}, DType::int32)), TypeError, "int32");
}

}  // namespace tinyml::testing
