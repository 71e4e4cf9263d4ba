// Cuts a graph that cannot be traced as a whole into segments: graphs that run one after another.
#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/op_graph/op_graph.hpp"

namespace tinyml::detail::op_graph {

using NamedWeights = std::map<std::string, Variable>;

struct Segment {
  /// Linked. Its inputs are those of the whole graph and outputs of earlier segments, under the same names.
  OpGraph graph{};
  NamedWeights weights{};  ///< Those that it reads, in place of initializers.
  bool compiled = false;   ///< Otherwise it is to run op by op.
};

/// A node that needs values, or whose index is among `untraceable`, is in no compiled segment. The first compiled one
/// has all that does not depend on such a node. Later ones are only the stretches with large products, since their
/// sizes may change with every call. The last segment is not compiled, and has the graph's outputs.
[[nodiscard]] std::vector<Segment> cut_into_segments(const OpGraph& graph, const NamedWeights& weights,
                                                     const std::set<std::size_t>& untraceable);

}  // namespace tinyml::detail::op_graph
