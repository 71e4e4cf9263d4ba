// The op behind `affine_transform`, on images [batch, height, width, channels].
#pragma once
#include <array>
#include <cstdint>
#include <limits>

#include "tinyml/core/op.hpp"
#include "tinyml/ops/image.hpp"

namespace tinyml::detail {

struct WarpProblem {
  std::int64_t batch = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  bool bilinear = true;
  FillMode edge = FillMode::constant;
  double fill_value = 0;
  const float* transforms = nullptr;  ///< Rows of 8.
  std::int64_t transform_stride = 8;  ///< 0 if all images share one.
};

/// The input pixels that make one output pixel.
struct WarpSample {
  int count = 0;
  std::array<std::int64_t, 4> pixels{};  ///< row * width + column.
  std::array<float, 4> weights{};
  float fill_weight = 0;  ///< The share that falls outside the image.
};

/// The column and the row that an output pixel reads, before the edge is considered. They are NaN at the horizon.
[[nodiscard]] inline std::array<float, 2> warp_position(const WarpProblem& problem, std::int64_t image,
                                                        std::int64_t row, std::int64_t column) {
  const float* t = problem.transforms + image * problem.transform_stride;
  const auto u = static_cast<float>(column);
  const auto v = static_cast<float>(row);
  const float depth = t[6] * u + t[7] * v + 1;
  const float k = depth == 0 ? std::numeric_limits<float>::quiet_NaN() : depth;
  return {(t[0] * u + t[1] * v + t[2]) / k, (t[3] * u + t[4] * v + t[5]) / k};
}

[[nodiscard]] WarpSample warp_sample(const WarpProblem& problem, std::int64_t image, std::int64_t row,
                                     std::int64_t column);

/// The inputs are floating images and float32 transforms.
struct ProjectiveTransform {
  AffineTransformOptions options{};
  bool transposed = false;

  [[nodiscard]] std::string_view name() const {
    return transposed ? "ImageProjectiveTransformGrad" : "ImageProjectiveTransform";
  }
  [[nodiscard]] Config attributes() const {
    return Config::object({{"interpolation", to_string(options.interpolation)},
                           {"fill_mode", to_string(options.fill_mode)},
                           {"fill_value", options.fill_value}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  // For each pixel, the projection; for each element, a multiply-add with each of four pixels.
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan) const {
    const std::int64_t blend = options.interpolation == Interpolation::bilinear ? 8 : 0;
    return {14 * inputs[0].shape.slice(0, -1).elements() + blend * inputs[0].size()};
  }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs);
  [[nodiscard]] Tensors vjp(const Backward& backward) const;

  [[nodiscard]] WarpProblem problem(const KernelCall& call) const;
  void reference(const KernelCall& call) const;
};

}  // namespace tinyml::detail
