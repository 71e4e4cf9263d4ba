// Orders a graph so that whatever can fail runs before any variable is updated.
#include <algorithm>
#include <numeric>

#include "graph/passes/passes.hpp"
#include "graph/plan/plan.hpp"
#include "ops/shape/scatter_ops.hpp"

namespace tinyml::detail {

void run_checks_first(Graph& graph, const Backend& backend) {
  if (graph.assignments.empty()) return;
  std::vector<bool> value_is_early(graph.specs.size(), false);
  const auto is_early = [&](const GraphNode& node) {
    // Stateful ops all go early, which keeps their order.
    if (node.is_stateful() || std::ranges::any_of(node.outputs, [&](ValueId v) { return value_is_early[v]; }))
      return true;
    return node.kind == GraphNode::Kind::op &&
           (node.op->traits().checks_values || !kernel_of(backend, graph, node).tuned);
  };
  // A scatter into a variable is early too, and can be in place only if it stays behind the readers of the old value.
  std::vector<bool> is_replaced(graph.specs.size(), false);
  std::vector<ValueId> viewed(graph.specs.size());
  std::iota(viewed.begin(), viewed.end(), 0);
  for (const GraphNode& node : graph.nodes) {
    if (graph.as_view(node)) viewed[node.outputs.front()] = viewed[node.inputs.front()];
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::any_of(node->inputs, [&](ValueId input) { return is_replaced[viewed[input]]; }))
      value_is_early[node->outputs.front()] = true;
    if (!is_early(*node)) continue;
    for (const ValueId input : node->inputs) value_is_early[input] = true;
    if (const auto* scatter = node->as<ScatterOp>(); scatter != nullptr && scatter->of_variable)
      is_replaced[node->inputs.front()] = true;
  }
  std::stable_partition(graph.nodes.begin(), graph.nodes.end(), is_early);
}

}  // namespace tinyml::detail
