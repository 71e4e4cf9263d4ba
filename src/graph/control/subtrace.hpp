// Traces the body of a loop or a branch, and makes a node of it in the graph around.
#pragma once
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/control/control_ops.hpp"
#include "graph/trace/builder.hpp"
#include "tinyml/graph/detail/carried.hpp"

namespace tinyml::detail {

/// A loop in a graph of its own, whose inputs and constants are tensors of the current trace.
class PendingLoop {
 public:
  PendingLoop(const Tensor& count, const Tensor& enter);

  void add_carried(const Tensor& initial, ValueId current, ValueId next, bool sums = false);
  void add_sequence(const Tensor& sequence, ValueId entry) { parts.sequences.push_back({operand(sequence), entry}); }
  void add_invariant(const Tensor& tensor, ValueId inner) { parts.invariants.push_back({operand(tensor), inner}); }
  /// Call it once `parts.body` is set.
  void add_stack(ValueId entry, std::int64_t length);

  /// Adds the loop to the current trace and its tapes. Returns the last values, then the stacks.
  [[nodiscard]] Tensors emit(const CallSite& site) &&;

  LoopParts parts;

 private:
  [[nodiscard]] ValueId operand(const Tensor& tensor);

  Graph graph_;
  Tensors operands_;  ///< For each of the graph's inputs.
};

struct TracedBranch {
  Graph graph;  ///< With its outputs set.
  std::vector<GraphBuilder::Capture> operands;
};

/// Adds a Cond to the current trace and its tapes. An output that is a sum names the tensor that it starts from.
[[nodiscard]] Tensors emit_cond(const Tensor& predicate, std::array<TracedBranch, 2> branches, TensorSpan sum_of,
                                const CallSite& site);

/// One pass through the body of a user's loop. While it lives, this thread's ops go into the body.
class BodyTrace {
 public:
  /// A finished pass. The carried values are the user's, then the variables that the body assigns.
  struct Result {
    LoopParts parts;     ///< With no outer values.
    Tensors initial;     ///< For each carried value.
    Tensors invariants;  ///< For each invariant.
    Variables assigned;
  };

  /// Points the carried tensors at the body's inputs.
  BodyTrace(std::string_view who, GraphBuilder& parent, Carried& carried, TensorSpan initial);

  [[nodiscard]] GraphBuilder& builder() { return builder_; }
  [[nodiscard]] const Tensor& index() const { return index_; }
  /// The input that stands for each entry of `sequence`.
  [[nodiscard]] Tensor add_sequence(const Tensor& sequence);
  /// What follows runs only if `condition`, a bool scalar, holds; otherwise the loop ends here.
  void continue_if(const Tensor& condition, const CallSite& site);
  /// `stacked` are the entries of the stacks. Throws TraceError if a carried tensor has changed its spec.
  [[nodiscard]] Result finish(TensorSpan stacked = {});

 private:
  struct Exit {
    std::size_t position;  ///< In the nodes.
    ValueId condition;
    std::vector<ValueId> carried;
    std::vector<ValueId> variables;  ///< What had been assigned to each of the builder's.
    NodeInfoPointer info;
  };

  [[nodiscard]] std::vector<ValueId> carried_values();
  static void branch_at(const Exit& exit, std::vector<ValueId> kept, LoopParts& parts);

  std::string_view who_;
  Carried& carried_;
  Tensors initial_;
  GraphBuilder builder_;
  ModesGuard modes_;
  Tensor index_;
  LoopParts parts_;
  std::vector<Exit> exits_;
};

/// Adds a traced loop to the current trace, and assigns its last values to `carried` and the variables. Returns the
/// stacks, which have `length` entries.
Tensors emit_loop(BodyTrace::Result body, Carried& carried, const Tensor& count, const Tensor& enter,
                  TensorSpan sequences, std::int64_t length, const CallSite& site);

/// Says where two passes through one body differ, if they do.
[[nodiscard]] std::optional<std::string> difference_between(const BodyTrace::Result& a, const BodyTrace::Result& b);

[[nodiscard]] Tensors tensors_of(Carried& carried);

/// `x` as a bool of rank 0. Throws ShapeError, naming `what`, unless it has one element.
[[nodiscard]] Tensor single_truth(std::string_view what, const Tensor& x, const CallSite& site);

}  // namespace tinyml::detail
