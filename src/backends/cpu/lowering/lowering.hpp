// The passes that fit a graph to the CPU's kernels. Each leaves the graph compact and in order of execution.
#pragma once
#include "graph/graph.hpp"

namespace tinyml::detail::cpu {

void fuse_epilogues(Graph& graph);
void pack_weights(Graph& graph);
void fuse_elementwise(Graph& graph);

/// Packs, before a loop, the matrices that each step multiplies by.
void pack_loop_weights(Graph& graph);
/// Makes those packings derived weights, where the run leaves the matrices alone.
void derive_loop_weights(Graph& graph);

/// Sets `LoopParts::by_rows`. No pass may change the body afterwards.
void find_row_wise_loops(Graph& graph);

}  // namespace tinyml::detail::cpu
