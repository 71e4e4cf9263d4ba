// Drops the nodes that no output, assignment or stateful op needs.
#include <algorithm>

#include "graph/passes/loop_passes.hpp"
#include "graph/passes/passes.hpp"

namespace tinyml::detail {

void remove_dead_code(Graph& graph) {
  std::vector<bool> needed = ValueUses(graph).escapes;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->is_stateful() || std::ranges::any_of(node->outputs, [&](ValueId v) { return needed[v]; })) {
      prune_control(graph, *node, needed);
      for (const ValueId input : node->inputs) needed[input] = true;
    } else {
      node->kind = GraphNode::Kind::removed;
    }
  }
  graph.compact();
}

}  // namespace tinyml::detail
