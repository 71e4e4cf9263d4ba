// Puts other ops in the place of one that a format lacks.
#pragma once
#include <span>
#include <vector>

#include "io/export/traced_graph.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail::exporting {

using Formula = FunctionRef<Tensors(TensorSpan)>;

/// Collects the nodes that stand in for the node at `at`, under its name. Their values are added to the graph at once.
class Substitution {
 public:
  Substitution(TracedGraph& graph, std::size_t at) : node(graph.nodes[at]), graph_(graph), at_(at) {}

  /// Adds the two traces of a function of `arguments`, and returns its results.
  std::vector<ValueId> add_traces(const Graph& first, const Graph& second, std::span<const ValueId> arguments);
  /// The same for a formula that is still to be traced, with the first stand-ins and with the second.
  std::vector<ValueId> add_formula(Formula first, Formula second, std::span<const ValueId> arguments);
  /// Replaces the node, whose readers get `results` in place of its outputs.
  void finish(const std::vector<ValueId>& results);

  const TracedNode node;

 private:
  TracedGraph& graph_;
  std::size_t at_;
  std::vector<TracedNode> nodes_;
};

/// Replaces the node at `at` with the ops that `formula` calls on its inputs.
void replace_node(TracedGraph& graph, std::size_t at, Formula formula);

/// Replaces it with its op's decomposition; false if there is none. Throws ValueError for one that is faulty.
[[nodiscard]] bool decompose_node(TracedGraph& graph, std::size_t at);

}  // namespace tinyml::detail::exporting
