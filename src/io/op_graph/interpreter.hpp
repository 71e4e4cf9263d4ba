// Goes through an imported graph and calls the rule of each node. Under tracing, that builds the graph that runs.
#pragma once
#include <functional>
#include <string>
#include <unordered_map>

#include "io/op_graph/node_call.hpp"

namespace tinyml::detail::op_graph {

/// The values of one run of a graph, by name.
class Scope {
 public:
  explicit Scope(const Scope* outer = nullptr) : outer_(outer) {}

  /// Takes the place of the graph's initializer of that name.
  void bind(const std::string& name, Value value) { values_[name] = std::move(value); }
  /// The graph must be linked, and each node must have a rule. A node's ops are named under the node.
  [[nodiscard]] Values run(const OpGraph& graph, const Values& arguments);

  /// Is told the outputs of each node.
  std::function<void(const OpNode&, const Values&)> observer;

 private:
  [[nodiscard]] const Value& find(const std::string& name) const;
  [[nodiscard]] Values run(const OpNode& node) const;

  const Scope* outer_;
  std::unordered_map<std::string, Value> values_;
};

/// A node's name as a path of scopes: without the leading '/' that PyTorch writes, and never empty.
[[nodiscard]] std::string_view scope_name(const OpNode& node);

}  // namespace tinyml::detail::op_graph
