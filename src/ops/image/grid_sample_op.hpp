// The ops behind `grid_sample`.
#pragma once
#include "tinyml/core/op.hpp"
#include "tinyml/ops/warping.hpp"

namespace tinyml::detail {

/// images, grid -> samples. The two gradients also take that of the samples.
struct GridSample {
  enum class Result : std::uint8_t { samples, images_gradient, grid_gradient };
  /// Bicubic weights are those of Keys's kernel with this slope at a distance of 1.
  static constexpr double cubic_slope = -0.75;
  /// Positions are held within this many pixels, so that an infinite one is just far away.
  static constexpr double farthest = 0x1p30;

  GridSampleOptions options{};
  Result result = Result::samples;

  [[nodiscard]] std::string_view name() const {
    return result == Result::samples           ? "GridSample"
           : result == Result::images_gradient ? "GridSampleImagesGrad"
                                               : "GridSampleGridGrad";
  }
  [[nodiscard]] Config attributes() const {
    return Config::object({{"interpolation", to_string(options.interpolation)},
                           {"fill_mode", to_string(options.fill_mode)},
                           {"align_corners", options.align_corners}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  /// A gather for each pixel that a point reads.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  void reference(const KernelCall& call) const { run(call); }
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void run(const KernelCall& call) const;

  /// The pixels that a point reads along each axis.
  [[nodiscard]] int taps() const {
    return options.interpolation == Interpolation::nearest    ? 1
           : options.interpolation == Interpolation::bilinear ? 2
                                                              : 4;
  }
};

}  // namespace tinyml::detail
