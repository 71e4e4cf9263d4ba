// The geometry of a convolution over channels-last images.
#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "tinyml/core/workers.hpp"

namespace tinyml::detail {

/// The i in [0, count) for which start + i * step is in [0, limit).
[[nodiscard]] inline IndexRange steps_inside(std::int64_t start, std::int64_t step, std::int64_t count,
                                             std::int64_t limit) {
  const std::int64_t begin = start >= 0 ? 0 : std::min((step - 1 - start) / step, count);
  const std::int64_t end =
      start + (count - 1) * step < limit ? count : (std::max<std::int64_t>(limit - start, 0) + step - 1) / step;
  return {begin, std::max(begin, end)};
}

struct ConvAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t window = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;

  /// How many positions this many consecutive outputs read, from the first to the last.
  [[nodiscard]] std::int64_t reach(std::int64_t outputs) const {
    return (outputs - 1) * stride + (window - 1) * dilation + 1;
  }
  [[nodiscard]] bool is_padded() const { return pad_before > 0 || reach(output) > input; }
  [[nodiscard]] bool is_pointwise() const { return window == 1 && stride == 1 && !is_padded(); }
};

/// x [batch, inputs..., channels] and filter [windows..., channels / groups, filters] give y [batch, outputs...,
/// filters]. There are always three axes; a convolution over fewer has leading ones of size 1.
struct ConvShape {
  std::int64_t batch = 0;
  std::int64_t channels = 0;
  std::int64_t filters = 0;
  std::int64_t groups = 1;
  std::array<ConvAxis, 3> axes{};

  [[nodiscard]] std::int64_t input_pixels() const { return axes[0].input * axes[1].input * axes[2].input; }
  [[nodiscard]] std::int64_t output_pixels() const { return axes[0].output * axes[1].output * axes[2].output; }
  [[nodiscard]] std::int64_t taps() const { return axes[0].window * axes[1].window * axes[2].window; }
  [[nodiscard]] std::int64_t group_channels() const { return channels / groups; }
  [[nodiscard]] std::int64_t group_filters() const { return filters / groups; }
  /// The terms in each output's sum, which are the rows of the filter as a matrix.
  [[nodiscard]] std::int64_t patch_size() const { return taps() * group_channels(); }
  [[nodiscard]] std::int64_t filter_size() const { return patch_size() * filters; }

  [[nodiscard]] bool is_padded() const { return axes[0].is_padded() || axes[1].is_padded() || axes[2].is_padded(); }
  /// A plain matrix product of pixels and filter.
  [[nodiscard]] bool is_pointwise() const {
    return groups == 1 && axes[0].is_pointwise() && axes[1].is_pointwise() && axes[2].is_pointwise();
  }
  [[nodiscard]] bool is_depthwise() const { return groups > 1 && groups == channels && groups == filters; }

  /// A patch lies in memory as segments without gaps: whole rows of the window if it can, else single taps.
  [[nodiscard]] bool has_row_segments() const { return groups == 1 && axes[2].dilation == 1; }
  [[nodiscard]] std::int64_t segments() const { return has_row_segments() ? axes[0].window * axes[1].window : taps(); }
  [[nodiscard]] std::int64_t segment_size() const { return patch_size() / segments(); }
};

/// The convolution of dy with the flipped filter, which without strides gives the gradient for the input.
[[nodiscard]] inline ConvShape reversed(const ConvShape& shape) {
  ConvShape result = shape;
  std::swap(result.channels, result.filters);
  for (ConvAxis& axis : result.axes) {
    std::swap(axis.input, axis.output);
    axis.pad_before = (axis.window - 1) * axis.dilation - axis.pad_before;
  }
  return result;
}

}  // namespace tinyml::detail
