// Dead code inside loops and branches. A forward loop that no gradient reads keeps nothing for one.
#include <algorithm>

#include "graph/passes/loop_passes.hpp"
#include "graph/passes/passes.hpp"
#include "support/lists.hpp"

namespace tinyml::detail {
namespace {

/// Removes the dead code of `graph`, and flags the values that are left.
std::vector<bool> live_values(Graph& graph) {
  remove_dead_code(graph);
  std::vector<bool> live(graph.specs.size(), false);
  for (const GraphNode& node : graph.nodes) {
    for (const ValueId value : node.outputs) live[value] = true;
  }
  return live;
}

void prune_loop(const Graph& graph, GraphNode& node, const std::vector<bool>& needed) {
  LoopParts loop = open_loop(node);
  std::erase_if(loop.stacks, [&](const LoopParts::Link& link) { return !needed[link.outer]; });

  // A carried value is also needed if the body reads it for something that is.
  std::vector<bool> live(loop.body.specs.size(), false);
  const auto is_kept = [&](const LoopParts::Carried& each) { return needed[each.last] || live[each.current]; };
  Graph body;
  for (std::ptrdiff_t kept = -1; kept != std::ranges::count_if(loop.carried, is_kept);) {
    kept = std::ranges::count_if(loop.carried, is_kept);
    body = loop.body;
    for (std::size_t k = 0; k < loop.carried.size(); ++k) {
      if (!is_kept(loop.carried[k])) body.outputs[1 + k] = no_index;
    }
    body.outputs.resize(1 + loop.carried.size());
    for (const LoopParts::Link& link : loop.stacks) body.outputs.push_back(link.inner);
    live = live_values(body);
  }
  loop.body = std::move(body);
  std::erase_if(loop.carried, [&](const LoopParts::Carried& each) { return !is_kept(each); });
  std::erase_if(loop.sequences, [&](const LoopParts::Link& link) { return !live[link.inner]; });
  std::erase_if(loop.invariants, [&](const LoopParts::Link& link) { return !live[link.inner]; });
  close_loop(std::move(loop), graph, node);
}

template <typename T>
void keep_flagged(std::vector<T>& items, const std::vector<bool>& flags) {
  std::vector<T> kept;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (flags[i]) kept.push_back(items[i]);
  }
  items = std::move(kept);
}

void prune_cond(GraphNode& node, const std::vector<bool>& needed) {
  Branches branches = *node.as<Cond>()->branches;
  const std::vector<bool> outputs = elements_at(needed, node.outputs);
  keep_flagged(node.outputs, outputs);
  keep_flagged(branches.sum_of, outputs);

  std::vector<bool> operands(node.inputs.size() - 1, false);
  for (Graph& graph : branches.graphs) {
    keep_flagged(graph.outputs, outputs);
    const std::vector<bool> live = live_values(graph);
    for (std::size_t j = 0; j < operands.size(); ++j) operands[j] = operands[j] || live[graph.inputs[j]];
  }
  for (Graph& graph : branches.graphs) keep_flagged(graph.inputs, operands);
  for (std::size_t& operand : branches.sum_of) {
    if (operand == no_index) continue;
    const auto place = operands.begin() + static_cast<std::ptrdiff_t>(operand);
    operand = *place ? static_cast<std::size_t>(std::count(operands.begin(), place, true)) : no_index;
  }
  operands.insert(operands.begin(), true);
  keep_flagged(node.inputs, operands);
  close_cond(std::move(branches), node);
}

}  // namespace

void prune_control(const Graph& graph, GraphNode& node, const std::vector<bool>& needed) {
  if (node.as<Loop>() != nullptr) prune_loop(graph, node, needed);
  if (node.as<Cond>() != nullptr) prune_cond(node, needed);
}

}  // namespace tinyml::detail
