#include "ops/axis_rules.hpp"

namespace tinyml::detail {

AxisRule apart_along(int axis, std::size_t inputs, std::size_t outputs) {
  return {.input_axes = std::vector<int>(inputs, axis), .output_axes = std::vector<int>(outputs, axis)};
}

AxisRules apart_axes(int count, const Axes& spanned, std::size_t inputs, std::size_t outputs) {
  AxisRules rules;
  for (int axis = 0; axis < count; ++axis) {
    if (!spanned.contains(axis)) rules.push_back(apart_along(axis, inputs, outputs));
  }
  return rules;
}

AxisRule window_along(int axis, const AxisWindow& window) {
  return {.kind = AxisRule::Kind::window, .input_axes = {axis}, .output_axes = {axis}, .window = window};
}

int broadcast_axis(const Shape& input, const Shape& result, int axis) {
  const int own = axis - (result.rank() - input.rank());
  return own >= 0 && input[own] == result[axis] ? own : AxisRule::none;
}

AxisRules broadcast_rules(SpecSpan inputs, std::size_t outputs, int spanned) {
  const auto leading = [&](const TensorSpec& input) { return input.shape.slice(0, input.rank() - spanned); };
  Shape result;
  for (const TensorSpec& input : inputs) result = broadcast_shapes("axis_rules", result, leading(input));
  AxisRules rules = apart_axes(result.rank(), {}, 0, outputs);
  for (AxisRule& rule : rules) {
    for (const TensorSpec& input : inputs)
      rule.input_axes.push_back(broadcast_axis(leading(input), result, rule.output_axis(0)));
  }
  return rules;
}

AxisRules in_parts(AxisRules rules) {
  for (AxisRule& rule : rules) {
    rule.runs_in_parts = rule.runs_in_parts || (rule.kind == AxisRule::Kind::apart && rule.output_axis(0) == 0);
  }
  return rules;
}

}  // namespace tinyml::detail
