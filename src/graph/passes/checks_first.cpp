// Orders a graph so that whatever can fail runs before any variable is updated.
#include <algorithm>

#include "graph/passes/passes.hpp"
#include "graph/plan/plan.hpp"

namespace tinyml::detail {

void run_checks_first(Graph& graph, const Backend& backend) {
  if (graph.assignments.empty()) return;
  std::vector<bool> value_is_early(graph.specs.size(), false);
  std::vector<GraphNode> early;
  std::vector<GraphNode> late;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    // Stateful ops all go early, which keeps their order.
    const bool is_early =
        (node->kind == GraphNode::Kind::op && (node->op->traits().checks_values || node->op->traits().stateful ||
                                               !kernel_of(backend, graph, *node).tuned)) ||
        std::any_of(node->outputs.begin(), node->outputs.end(), [&](ValueId v) { return value_is_early[v]; });
    if (is_early) {
      for (const ValueId input : node->inputs) value_is_early[input] = true;
    }
    (is_early ? early : late).push_back(std::move(*node));
  }
  graph.nodes.assign(std::make_move_iterator(early.rbegin()), std::make_move_iterator(early.rend()));
  graph.nodes.insert(graph.nodes.end(), std::make_move_iterator(late.rbegin()), std::make_move_iterator(late.rend()));
}

}  // namespace tinyml::detail
