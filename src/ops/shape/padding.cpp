#include "tinyml/ops/padding.hpp"

#include <algorithm>

#include "tinyml/core/error.hpp"

namespace tinyml {

std::string_view to_string(Padding padding) {
  if (padding == Padding::valid) return "valid";
  return padding == Padding::same ? "same" : "causal";
}

Shape Sizes::per_axis(std::string_view what, int axes) const {
  if (rank() != 1 && rank() != axes) {
    throw ValueError("{}: expected one size, or one for each of {} axes, got {}", what, axes, Axes(*this));
  }
  // The upper bound keeps the product of two sizes within 64 bits.
  if (std::any_of(begin(), end(), [](std::int64_t size) { return size < 1 || size > INT32_MAX; })) {
    throw ValueError("{}: expected sizes of at least 1 and below 2^31, got {}", what, Axes(*this));
  }
  return rank() == 1 ? Shape::filled(axes, front()) : Shape(*this);
}

detail::WindowPlacement detail::place_window(std::string_view who, std::int64_t input, std::int64_t window,
                                             std::int64_t stride, std::int64_t dilation, Padding padding) {
  if (window < 1) throw ShapeError("{}: expected a window of at least 1, got {}", who, window);
  const std::int64_t span = (window - 1) * dilation + 1;
  if (padding == Padding::valid) {
    if (span > input) {
      throw ShapeError("{}: the window spans {} positions, but the input has only {} along that axis", who, span,
                       input);
    }
    return {.outputs = (input - span) / stride + 1};
  }
  const std::int64_t outputs = (input + stride - 1) / stride;
  if (padding == Padding::causal) return {outputs, span - 1};
  return {outputs, std::max<std::int64_t>((outputs - 1) * stride + span - input, 0) / 2};
}

}  // namespace tinyml
