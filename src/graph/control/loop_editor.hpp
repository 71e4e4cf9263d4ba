// What the rewrites of a loop share: its parts, and the nodes that they put before and after it.
#pragma once
#include <optional>
#include <string_view>
#include <vector>

#include "graph/control/control_ops.hpp"

namespace tinyml::detail {

/// Traces `make` on `inputs`, which are values of `graph`, appends its nodes to `nodes`, and returns its result. In
/// profiles they are named "ORIGIN/`label`/...", and count no float ops: those stay with the node `origin`.
[[nodiscard]] ValueId emit_ops(Graph& graph, std::vector<GraphNode>& nodes, const std::vector<ValueId>& inputs,
                               const NodeInfoPointer& origin, std::string_view label,
                               FunctionRef<Tensor(TensorSpan)> make);
/// The same for any number of results.
[[nodiscard]] std::vector<ValueId> emit_ops_of_many(Graph& graph, std::vector<GraphNode>& nodes,
                                                    const std::vector<ValueId>& inputs, const NodeInfoPointer& origin,
                                                    std::string_view label, FunctionRef<Tensors(TensorSpan)> make);

/// Appends a constant, and returns its value.
[[nodiscard]] ValueId emit_constant(Graph& graph, std::vector<GraphNode>& nodes, const Tensor& constant);

/// Appends a node that gives `alias` the value of `value`, at no cost.
void emit_alias(std::vector<GraphNode>& nodes, ValueId value, ValueId alias);

/// The tensor behind `value`, or an undefined one if no constant node makes it.
[[nodiscard]] Tensor constant_in(const Graph& graph, const ValueUses& uses, ValueId value);

/// Makes the nodes and outputs of `graph` read `to` in place of `from`.
void replace_uses(Graph& graph, ValueId from, ValueId to);

struct LoopEditor : LoopParts {
  LoopEditor(Graph& around, const ValueUses& uses_around, const GraphNode& node)
      : LoopParts(open_loop(node)), outer(around), outer_uses(uses_around), info(node.info) {}

  /// See `constant_in`.
  [[nodiscard]] Tensor outer_constant(ValueId value) const;
  /// The link among `links` with this inner value, or null.
  [[nodiscard]] static const Link* find(const std::vector<Link>& links, ValueId inner);
  /// The outer value that an invariant or a constant of the body stands for; `no_index` for any other value.
  [[nodiscard]] ValueId outside(const ValueUses& uses, ValueId inner);
  /// Returns the inner value.
  [[nodiscard]] ValueId add_invariant(ValueId value);

  Graph& outer;
  const ValueUses& outer_uses;  ///< From before any edit.
  NodeInfoPointer info;
  std::vector<GraphNode> before;
  std::vector<GraphNode> after;
};

/// Calls `edit` for each loop that is a node of `graph`.
void edit_loops(Graph& graph, FunctionRef<void(LoopEditor&)> edit);

/// The fewest entries of any sequence, stack or TensorArray that the index runs over; none if there is no such thing.
[[nodiscard]] std::optional<std::int64_t> entries_of(const LoopParts& loop, const Graph& outer);

/// Gives a loop the form that gradients and passes work best on: a counter becomes the index, `counter < n` the count,
/// `x[index]` a sequence, and a new TensorArray that is written at the index a stack.
void normalize_loop(LoopEditor& loop);

}  // namespace tinyml::detail
