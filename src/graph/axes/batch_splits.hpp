// What an op's axis rules allow a tile of the batch, or a loop's thread, to take.
#pragma once
#include <algorithm>
#include <optional>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// The split that the rule allows, for an op with so many outputs. A reshape takes equal shares of both first axes.
[[nodiscard]] inline std::optional<BatchSplit> split_of(const AxisRule& rule, std::size_t outputs) {
  if (!rule.runs_in_parts) return std::nullopt;
  if (rule.kind == AxisRule::Kind::regrouped) return BatchSplit{.input_axes = {0}};
  if (rule.kind != AxisRule::Kind::apart) return std::nullopt;
  for (std::size_t output = 0; output < outputs; ++output) {
    if (rule.output_axis(output) != 0 && std::ranges::count(rule.summed_outputs, output) == 0) return std::nullopt;
  }
  return BatchSplit{rule.input_axes, rule.summed_outputs};
}

[[nodiscard]] inline BatchSplits batch_splits_of(const Op& op, SpecSpan inputs, std::size_t outputs) {
  BatchSplits splits;
  for (const AxisRule& rule : op.axis_rules(inputs)) {
    if (std::optional<BatchSplit> split = split_of(rule, outputs)) splits.push_back(std::move(*split));
  }
  return splits;
}

}  // namespace tinyml::detail
