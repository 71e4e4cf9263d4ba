// The two ops that own subgraphs. A subgraph has no variables or assignments: they come and go as inputs and outputs.
#pragma once
#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "core/hooks.hpp"
#include "graph/graph.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {

/// A loop taken apart. An outer value is in the graph around the loop, and an inner one in its body.
///
/// The node reads {count, enter, initial values, sequences, invariants} and writes {trips, last values, stacks}. The
/// body reads {index, current values, entries, invariants} and writes {proceed, next values, entries of the stacks}.
struct LoopParts {
  struct Carried {
    ValueId initial = no_index;  ///< Outer.
    ValueId current = no_index;
    ValueId next = no_index;
    ValueId last = no_index;  ///< Outer.
    bool sums = false;        ///< The last value is the initial one plus terms that do not depend on it.
  };
  /// A traced node that has left the body. Profiles count it in each step, as fused into another.
  struct Replaced {
    NodeInfoPointer node;
    NodeInfoPointer charged;  ///< Null for the loop.
  };
  struct Link {
    ValueId outer = no_index;
    ValueId inner = no_index;
    std::vector<Replaced> replaced{};

    /// Removes `node`, which this link stands in for.
    void replace(GraphNode& node, const NodeInfoPointer& charged = nullptr);
  };

  ValueId count = no_index;    ///< Outer: the most steps, an integer.
  ValueId enter = no_index;    ///< Outer: whether there is a first step.
  ValueId trips = no_index;    ///< Outer: how many steps ran, an int32.
  ValueId index = no_index;    ///< Inner, an int32.
  ValueId proceed = no_index;  ///< Inner: whether there is another step; none for always.
  std::vector<Carried> carried{};
  /// Each step reads one entry of a sequence and writes one of a stack, whose other entries are zeros. Where the number
  /// of steps has no bound, the outer value is a stash: an int64 scalar that leads to memory which the run owns.
  std::vector<Link> sequences{};
  std::vector<Link> stacks{};
  std::vector<Link> invariants{};
  Graph body{};
  bool reverse = false;  ///< The index falls from count - 1 to 0. Such a loop has no `proceed`.
  /// Unless it is empty, each thread may take rows of the batch through all steps. It flags the inner values whose
  /// first axis is the batch.
  std::vector<bool> by_rows{};

  /// Makes the inputs, input nodes and outputs of `body` those that the members name.
  void update_body();
};

[[nodiscard]] inline TensorSpec stash_spec() { return {DType::int64, {}}; }
/// For the outer value of a sequence or a stack.
[[nodiscard]] inline bool is_stash(const TensorSpec& spec) { return spec.rank() == 0; }

/// What both ops have.
struct ControlOp {
  SpecList outputs;
  bool stateful = false;

  [[nodiscard]] OpTraits traits() const { return {.stateful = stateful, .checks_values = true}; }
  [[nodiscard]] SpecList infer(SpecSpan /*inputs*/) const { return outputs; }
  [[nodiscard]] static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  /// Throws: only a plan can run it.
  static void reference(const KernelCall& call);
};

struct Loop : ControlOp {
  static constexpr std::string_view name = "Loop";

  std::shared_ptr<const LoopParts> parts;  ///< Its values are stale; see `open_loop`.

  [[nodiscard]] Config attributes() const { return Config::object({{"reverse", parts->reverse}}); }
  [[nodiscard]] static Tensors vjp(const Backward& backward);
};

/// The node reads {predicate, operands}, and each branch reads all operands.
struct Branches {
  std::array<Graph, 2> graphs{};  ///< For true, then for false.
  /// For each output, the operand that it is the sum of with terms that do not depend on it, or `no_index`.
  std::vector<std::size_t> sum_of{};
};

struct Cond : ControlOp {
  static constexpr std::string_view name = "Cond";

  std::shared_ptr<const Branches> branches;

  [[nodiscard]] static Tensors vjp(const Backward& backward);
};

[[nodiscard]] inline bool is_control(const GraphNode& node) {
  return node.as<Loop>() != nullptr || node.as<Cond>() != nullptr;
}

[[nodiscard]] LoopParts open_loop(const GraphNode& node);
/// Sets the op, the inputs and the outputs of `node`, which is in `outer`.
void close_loop(LoopParts parts, const Graph& outer, GraphNode& node);
/// Sets the op of `node`.
void close_cond(Branches branches, GraphNode& node);

/// Gives `graph` one input node for each of its inputs, ahead of all other nodes.
void renew_input_nodes(Graph& graph);

/// The subgraphs that `node` owns directly.
[[nodiscard]] std::vector<const Graph*> subgraphs_of(const GraphNode& node);
/// Lets `edit` change a copy of each subgraph that a node of `graph` owns directly. It must keep their signatures.
void edit_subgraphs(Graph& graph, FunctionRef<void(Graph&)> edit);

}  // namespace tinyml::detail
