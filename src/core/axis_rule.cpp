#include "tinyml/core/detail/op_adapter.hpp"

namespace tinyml::detail {

void append_rules_of_splits(const BatchSplits& splits, std::size_t outputs, AxisRules& rules) {
  for (const BatchSplit& split : splits) {
    AxisRule rule{.input_axes = split.input_axes,
                  .output_axes = std::vector<int>(outputs, 0),
                  .summed_outputs = split.summed_outputs,
                  .runs_in_parts = true};
    for (const std::size_t summed : split.summed_outputs) {
      if (summed < outputs) rule.output_axes[summed] = AxisRule::none;
    }
    rules.push_back(std::move(rule));
  }
}

}  // namespace tinyml::detail
