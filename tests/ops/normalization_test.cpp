// Batch, layer and root-mean-square normalization.
#include "tinyml/ops/normalization.hpp"

#include <cmath>

#include "support/check_op.hpp"

namespace tinyml::testing {
namespace {

Tensor gains(const Shape& shape, std::uint64_t seed) { return uniform_data(shape, seed, 0.5, 1.5); }

void check_batch_norms(const Shape& shape, int axis, const CheckOptions& options) {
  CAPTURE(to_string(shape), axis);
  const Shape channels{shape.at(axis)};
  const Tensors inputs{normal_data(shape), gains(channels, 2), uniform_data(channels, 3), uniform_data(channels, 4),
                       gains(channels, 5)};
  check_op([=](const Tensors& in) { return batch_norm(in[0], in[1], in[2], in[3], in[4], {.axis = axis}); }, inputs,
           options);
  check_op(
      [=](const Tensors& in) {
        const BatchNormResult result = batch_norm_training(in[0], in[1], in[2], {.axis = axis});
        return Tensors{result.output, result.mean, result.variance};
      },
      {inputs[0], inputs[1], inputs[2]}, options);
}

void check_layer_norms(const Shape& shape, const Axes& axes, const Shape& sizes, const CheckOptions& options) {
  CAPTURE(to_string(shape), to_string(axes));
  check_op([=](const Tensors& in) { return layer_norm(in[0], in[1], in[2], {.axes = axes}); },
           {normal_data(shape), gains(sizes, 2), uniform_data(sizes, 3)}, options);
  check_op([=](const Tensors& in) { return rms_norm(in[0], in[1], {.axes = axes}); },
           {normal_data(shape), gains(sizes, 2)}, options);
}

TEST_CASE("the normalization ops give the values of their formulas", "[ops][normalization]") {
  const Tensor x = tensor({1.0F, 10.0F, 3.0F, 30.0F}, {2, 2});
  const Tensor gamma = tensor({2.0F, -1.0F});
  const Tensor beta = tensor({0.5F, 0.0F});

  CHECK_THAT(batch_norm(x, gamma, beta, tensor({1.0F, 20.0F}), tensor({3.0F, 24.0F}), {.epsilon = 1}),
             AllClose({2, 2}, {0.5, 2, 2.5, -2}));
  const BatchNormResult columns = batch_norm_training(x, gamma, beta, {.epsilon = 0});
  CHECK_THAT(columns.output, AllClose({2, 2}, {-1.5, 1, 2.5, -1}));
  CHECK_THAT(columns.mean, AllClose({2}, {2, 20}));
  CHECK_THAT(columns.variance, AllClose({2}, {1, 100}));
  CHECK_THAT(batch_norm_training(x, {}, {}, {.axis = 0, .epsilon = 0}).output, AllClose({2, 2}, {-1, 1, -1, 1}));

  CHECK_THAT(layer_norm(x, gamma, beta, {.epsilon = 0}), AllClose({2, 2}, {-1.5, -1, -1.5, -1}));
  CHECK_THAT(layer_norm(x, gamma, {}, {.axes = 0, .epsilon = 0}), AllClose({2, 2}, {-2, -2, -1, -1}));
  CHECK_THAT(rms_norm(tensor({1.0F, 7.0F}), gamma, {.epsilon = 0}), AllClose({2}, {0.4, -1.4}));
}

TEST_CASE("batch normalization has first and second gradients", "[ops][normalization]") {
  check_batch_norms({5, 3}, -1, {.second_order = true});
  check_batch_norms({2, 3, 4}, 1, {.second_order = true});
}

TEST_CASE("batch normalization's kernels match the reference around vector and block edges", "[ops][normalization]") {
  for (const Shape& shape : {Shape{37, 1}, Shape{67, 5}, Shape{17, 16}, Shape{3, 3, 33}, Shape{4, 261}}) {
    check_batch_norms(shape, -1, {.finite_differences = false});
  }
  check_batch_norms({3, 5, 37}, 1, {.finite_differences = false});
}

TEST_CASE("layer and RMS normalization have first and second gradients", "[ops][normalization]") {
  check_layer_norms({3, 5}, -1, {5}, {.second_order = true});
  check_layer_norms({2, 3, 2, 2}, {3, 1}, {3, 2}, {});
}

TEST_CASE("layer normalization's kernels match the reference around vector edges", "[ops][normalization]") {
  for (const std::int64_t width : {3, 15, 16, 37, 53}) {
    check_layer_norms({3, width}, -1, {width}, {.finite_differences = false});
  }
}

TEST_CASE("the normalization kernels add up the sums of several threads", "[ops][normalization]") {
  // Large enough to be cut into shards. A sum of thousands of floats has a few more rounding errors.
  const CheckOptions options{.tolerance = 5e-5, .finite_differences = false};
  check_batch_norms({2201, 24}, -1, options);
  check_layer_norms({451, 20}, -1, {20}, options);
}

TEST_CASE("moments stay accurate far from zero and across threads", "[ops][normalization]") {
  const RuntimeGuard guard;
  set_num_threads(3);
  // Each channel is 1000 + 1 and 1000 - 1 equally often, in runs of three.
  constexpr std::int64_t rows = 30000;
  const int axis = GENERATE(1, 0);
  std::vector<float> values(3 * rows);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (axis == 1 ? i / 9 : i / 3) % 2 == 0 ? 1001 : 999;
  const Tensor x = tensor(values, axis == 1 ? Shape{rows, 3} : Shape{3, rows});
  const Tensor standard = map_in_double(x, [](double value) { return value - 1000; });

  const BatchNormResult result = batch_norm_training(x, {}, {}, {.axis = axis, .epsilon = 0});
  CHECK_THAT(result.mean, AllClose({3}, {1000, 1000, 1000}, 1e-7));
  CHECK_THAT(result.variance, AllClose({3}, {1, 1, 1}));
  CHECK_THAT(result.output, AllClose(standard));
}

TEST_CASE("the normalization ops refuse what does not fit", "[ops][normalization]") {
  const Tensor x = ones({2, 3});
  CHECK_ERROR(batch_norm(x, {}, {}, zeros({2}), ones({3})), ShapeError, "batch_norm", "mean", "[3]", "[2]");
  CHECK_ERROR(batch_norm_training(ones({0, 3}), {}, {}), ShapeError, "empty", "[0, 3]");
  CHECK_ERROR(batch_norm_training(x, {}, {}, {.axis = 2}), ShapeError, "batch_norm");
  CHECK_ERROR(layer_norm(x, ones({3}, DType::float64), {}), TypeError, "gamma", "float64");
  CHECK_ERROR(layer_norm(x, {}, {}, {.epsilon = -1}), ValueError, "epsilon");
  CHECK_ERROR(rms_norm(ones({2, 3}, DType::int32), {}), TypeError, "rms_norm", "int32");
  CHECK(layer_norm(ones({0, 3}), {}, {}).shape() == Shape{0, 3});
}

}  // namespace
}  // namespace tinyml::testing
