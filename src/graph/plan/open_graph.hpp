// A graph whose sizes are open: it has been through the passes once, and is bound to the sizes of each call.
#pragma once
#include <vector>

#include "graph/plan/plan.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::detail {

class OpenGraph {
 public:
  /// Which of the nodes that depend on sizes alone a binding computes. Each run computes the others.
  enum class Ahead : std::uint8_t { all, without_kernels };

  /// `open` lists the sizes that may change.
  OpenGraph(Graph traced, std::span<const std::int64_t> open, const Passes& passes, Ahead ahead = Ahead::all);

  /// The lowered graph for these sizes. What depends on them alone, such as a causal mask, is computed now, and may
  /// throw. Its nodes are described as they were traced.
  /// It saves time if it is given the nodes of an earlier binding.
  [[nodiscard]] Graph bind(const SizeMap& sizes, std::vector<GraphNode> earlier = {}) const;
  /// Makes a plan of such a graph, which has `origins`, serve for these sizes. If it returns false or throws, the plan
  /// is of no use.
  [[nodiscard]] bool rebind(Plan& plan, const SizeMap& sizes) const;

 private:
  /// Moves the nodes that depend on open sizes, and on no input or variable, from `graph_` to `from_sizes_`.
  void split_off_size_nodes(Ahead ahead);
  [[nodiscard]] Tensors compute_from_sizes(const SizeMap& sizes) const;
  void find_moving_nodes();
  [[nodiscard]] SpecList specs_of(const std::vector<ValueId>& values, const SizeMap& sizes) const;
  /// Does nothing to a node that gives none of `given_`.
  void give_constant(GraphNode& node, const Tensors& constants) const;

  Passes passes_;
  const Backend* backend_;
  Graph graph_;
  bool is_lowered_ = false;
  std::vector<bool> is_open_;  ///< For each traced value.
  /// The nodes whose op, shapes or strides change with the sizes. Empty unless `graph_` is lowered.
  std::vector<std::size_t> moving_;
  std::vector<GraphNode> from_sizes_;  ///< In order of execution, with the values of `graph_`.
  /// The values that those give to `graph_`, ascending. Until it is bound, it has them as inputs.
  std::vector<ValueId> given_;
};

/// Gives the nodes of a bound graph their true shapes and costs, for a profile.
void describe_for_sizes(Graph& bound, const Graph& traced, const SizeMap& sizes);

}  // namespace tinyml::detail
