// Finds the scatters into variables, which a plan can then run in place.
#include <utility>

#include "graph/passes/passes.hpp"
#include "ops/shape/gather_ops.hpp"
#include "ops/shape/scatter_ops.hpp"

namespace tinyml::detail {

void mark_scatters_into_variables(Graph& graph) {
  if (graph.assignments.empty()) return;
  std::vector<bool> is_assigned(graph.specs.size(), false);
  for (const Graph::Assignment& assignment : graph.assignments) is_assigned[assignment.value] = true;
  const auto base_of = [](const GraphNode& node) {
    const auto* const adding = node.as<ScatterAddOp>();
    if (adding != nullptr && !adding->zeros_shape) return node.inputs[2];
    return node.as<ScatterOp>() == nullptr ? no_index : node.inputs[0];
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (base_of(*node) != no_index && is_assigned[node->outputs[0]]) is_assigned[base_of(*node)] = true;
  }

  std::vector<bool> is_variable(graph.specs.size(), false);
  for (GraphNode& node : graph.nodes) {
    if (node.kind == GraphNode::Kind::variable) is_variable[node.outputs[0]] = true;
    if (base_of(node) == no_index || !is_variable[base_of(node)] || !is_assigned[node.outputs[0]]) continue;
    is_variable[node.outputs[0]] = true;
    if (const auto* const scatter = node.as<ScatterOp>()) {
      node.set_op(ScatterOp{scatter->axis, scatter->merge, true});
    } else if (const auto* const adding = node.as<ScatterAddOp>()) {
      std::swap(node.inputs[0], node.inputs[2]);
      node.set_op(ScatterOp{adding->axis, Merge::add, true});
    }
  }
}

}  // namespace tinyml::detail
