// The graph passes, one to a file. Each leaves the graph compact and in order of execution.
#pragma once
#include "graph/graph.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::detail {

/// Runs the chosen passes in their order.
void optimize(Graph& graph, const Passes& passes);

void remove_dead_code(Graph& graph);
void fold_constants(Graph& graph);
/// Makes derived weights of what the graph computes from weights alone.
void fold_weights(Graph& graph);
void merge_common_subexpressions(Graph& graph);
void fold_batch_norms(Graph& graph);
void merge_pads(Graph& graph);
void fuse_epilogues(Graph& graph);
void pack_weights(Graph& graph);
void fuse_elementwise(Graph& graph);

/// Whether a pass may merge or keep the op's results: it is a function of its inputs, and describes itself. An op need
/// not list its attributes, so one that lists none counts only if it is known to have none.
[[nodiscard]] bool is_fully_described(const GraphNode& node);

/// Moves the ops that can reject a value, and what they need, ahead of all others. Variables can then be updated in
/// place, since nothing fails after the first update.
void run_checks_first(Graph& graph);

}  // namespace tinyml::detail
