// The graph that tracing builds, passes rewrite and the planner lays out.
#pragma once
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "core/hooks.hpp"

namespace tinyml::detail {

class DerivedWeight;

/// An index into `Graph::specs`. Each value is written once, by one node.
using ValueId = std::size_t;
inline constexpr std::size_t no_index = std::numeric_limits<std::size_t>::max();

struct GraphNode {
  enum class Kind : std::uint8_t {
    op,
    input,
    constant,
    variable,  ///< Its value at the start of a run.
    derived,   ///< Computed from weights outside the run. Its inputs are listed only so that profiles show them.
    removed,   ///< Until `Graph::compact`.
  };

  Kind kind = Kind::op;
  std::shared_ptr<const Op> op{};
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  NodeInfoPointer info{};                ///< The traced node that is charged for this one; null if there is none.
  std::vector<NodeInfoPointer> fused{};  ///< The other traced nodes whose work this one does.
  Tensor constant{};
  Variable variable{};
  std::shared_ptr<DerivedWeight> derived{};
  ResizeOp resize =
      nullptr;  ///< Set if open sizes are among the op's attributes. Then nothing is computed ahead of it.

  /// The op struct, or null if this is no op or another one.
  template <typename Definition>
  [[nodiscard]] const Definition* as() const {
    return kind == Kind::op ? op->as<Definition>() : nullptr;
  }
  template <typename Definition>
  void set_op(Definition definition) {
    op = OpAdapter<Definition>(std::move(definition)).clone();
  }
  [[nodiscard]] bool is_stateful() const { return kind == Kind::op && op->traits().stateful; }
  /// Takes over the profile entries of `other`, and removes it.
  void absorb(GraphNode& other);
};

struct Graph {
  /// The variable takes the value at the end of a run.
  struct Assignment {
    Variable variable;
    ValueId value;
  };

  std::vector<GraphNode> nodes;  ///< In order of execution, so each comes after the producers of its inputs.
  std::vector<TensorSpec> specs;
  std::vector<ValueId> inputs;          ///< `no_index` for an undefined tensor.
  std::vector<ValueId> outputs;         ///< Likewise.
  std::vector<Assignment> assignments;  ///< At most one for each variable.

  [[nodiscard]] ValueId add_value(const TensorSpec& spec);
  [[nodiscard]] SpecList specs_of(const std::vector<ValueId>& values) const;
  /// The node's output as a view of its first input, if that is row-major; none for a node that is no view.
  [[nodiscard]] std::optional<TensorView> as_view(const GraphNode& node) const;
  /// Drops the removed nodes.
  void compact();
};

/// Where the op's output lies in a row-major input of this spec, if it is a view.
[[nodiscard]] inline std::optional<Layout> view_of_row_major(const Op& op, const TensorSpec& input) {
  return op.view({input, contiguous_strides(input.shape), nullptr});
}

/// Who writes and reads each value, by index into `Graph::nodes`. It does not follow later changes to the graph.
struct ValueUses {
  explicit ValueUses(const Graph& graph);

  /// The one node that reads `value`, once, if nothing else needs it; otherwise `no_index`.
  [[nodiscard]] std::size_t sole_consumer(ValueId value) const {
    return consumers[value].size() == 1 && !escapes[value] ? consumers[value].front() : no_index;
  }

  [[nodiscard]] bool is_unused(ValueId value) const { return consumers[value].empty() && !escapes[value]; }

  std::vector<std::size_t> producer;
  std::vector<std::vector<std::size_t>> consumers;  ///< Ascending, with an entry for each input slot.
  std::vector<bool> escapes;                        ///< It is an output, or is assigned to a variable.
};

}  // namespace tinyml::detail
