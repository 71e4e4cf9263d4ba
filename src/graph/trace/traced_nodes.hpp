// What a profile can know of a graph without running it.
#pragma once
#include <vector>

#include "graph/graph.hpp"

namespace tinyml::detail {

/// The traced nodes of `graph`, with those inside its loops and branches. Each says how often one run executes it,
/// where both sides of a branch count as taken.
[[nodiscard]] std::vector<NodeInfoPointer> traced_nodes(const Graph& graph);

}  // namespace tinyml::detail
