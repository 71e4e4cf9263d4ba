// Which values of an imported graph are known from its inputs' shapes alone, and which nodes need more than that.
#pragma once
#include <set>
#include <string>

#include "io/op_graph/op_graph.hpp"

namespace tinyml::detail::op_graph {

class ValueFlow {
 public:
  /// The graph must be linked. The nodes whose indices are `untraceable` count as needing values, whatever they read.
  explicit ValueFlow(const OpGraph& graph, const std::set<std::size_t>& untraceable = {});

  /// Whether it can differ between two runs on the same weights in which all tensors have the same shapes.
  [[nodiscard]] bool varies(const std::string& value) const { return varying_.contains(value); }
  /// Whether the node with this index reads the elements of such a value, so that it cannot be traced.
  [[nodiscard]] bool needs_values(std::size_t node) const { return needing_.contains(node); }
  /// The values that do not vary, and that a shape or an option comes from.
  [[nodiscard]] const std::set<std::string>& options() const { return options_; }

 private:
  std::set<std::string> varying_;
  std::set<std::size_t> needing_;
  std::set<std::string> options_;
};

/// What a node reads, apart from the inputs of which only the dtype and the shape count.
[[nodiscard]] Names elements_read_by(const OpNode& node);

}  // namespace tinyml::detail::op_graph
