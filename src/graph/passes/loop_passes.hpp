// The passes for loops and branches. Each works on those that are nodes of the graph that it is given.
#pragma once
#include <cstdint>

#include "graph/control/loop_editor.hpp"

namespace tinyml::detail {

/// Drops the outputs of a loop or a branch that are not `needed`, the nodes inside that only they need, and the inputs
/// that nothing reads any more.
void prune_control(const Graph& graph, GraphNode& node, const std::vector<bool>& needed);

/// Moves scalars and zeros into the subgraphs that read them, where other passes can see what they are.
void sink_constants(Graph& graph);

/// Lets a gradient that touches few entries be added straight to the sum that it is a term of.
void accumulate_in_place(Graph& graph);

enum class Hoisting : std::uint8_t {
  all,
  /// Of the nodes in branches, only views. A branch may be what keeps a gradient from being NaN.
  unconditional,
};
void hoist_invariants(Graph& graph, Hoisting hoisting);
/// Hoists the invariant nodes that `choose` accepts. Its second argument says whether the node is in a branch.
void hoist_chosen(LoopEditor& loop, FunctionRef<bool(const GraphNode&, bool)> choose);

void lift_input_products(Graph& graph);
void batch_summed_products(Graph& graph);

}  // namespace tinyml::detail
