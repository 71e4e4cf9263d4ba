// What a compiled function really ran.
#pragma once
#include <string>
#include <vector>

#include "tinyml/graph/graph_function.hpp"

namespace tinyml::testing {

using OpTypes = std::vector<std::string>;

/// The types of the ops that were not fused into another, in order.
inline OpTypes unfused_op_types(const GraphFunction& compiled, const Tensors& inputs) {
  TraceRecorder recorder;
  static_cast<void>(compiled.run(inputs));
  OpTypes types;
  for (const detail::Execution& execution : recorder.finish().executions) {
    if (execution.node->kind == NodeKind::op && !execution.fused_into && !execution.prepares)
      types.push_back(execution.node->op_type);
  }
  return types;
}

}  // namespace tinyml::testing
