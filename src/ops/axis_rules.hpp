// The usual answers to an op's `axis_rules`.
#pragma once
#include <cstddef>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// The axes `first`, `first + 1`, ... up to `end`, which is not among them.
[[nodiscard]] inline Axes axis_range(int first, int end) {
  Axes axes;
  for (int axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

/// The rule for an axis that has this place in the first `inputs` inputs and the first `outputs` outputs.
[[nodiscard]] AxisRule apart_along(int axis, std::size_t inputs = 1, std::size_t outputs = 1);
/// The same for each axis from 0 to `count`, but for those in `spanned`.
[[nodiscard]] AxisRules apart_axes(int count, const Axes& spanned = {}, std::size_t inputs = 1,
                                   std::size_t outputs = 1);
/// For an axis of the only input and output.
[[nodiscard]] AxisRule window_along(int axis, const AxisWindow& window);

/// The axis of `input` that lines up with `axis` of `result`, counting from their ends; none where it is broadcast.
[[nodiscard]] int broadcast_axis(const Shape& input, const Shape& result, int axis);
/// For an op whose inputs broadcast, and that needs their last `spanned` axes whole.
[[nodiscard]] AxisRules broadcast_rules(SpecSpan inputs, std::size_t outputs = 1, int spanned = 0);

/// Sets `runs_in_parts` for each rule that keeps the entries of the first output's first axis apart.
[[nodiscard]] AxisRules in_parts(AxisRules rules);

}  // namespace tinyml::detail
