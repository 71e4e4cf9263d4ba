// Turns a loop or a branch into a step of a plan.
#pragma once
#include "graph/control/control_ops.hpp"
#include "graph/plan/plan.hpp"

namespace tinyml::detail {

/// Gives `step` an op that runs the subgraphs of `node`, and its donors.
void plan_control(const Graph& graph, const GraphNode& node, Workers workers, Plan::Step& step);

/// For each output, the operand that it is an update of in some branch, or `no_index`.
[[nodiscard]] std::vector<std::size_t> branch_donors(const Branches& branches);

/// What the ops of such steps have.
struct ControlStep : ControlOp {
  /// Only with the step's donors.
  [[nodiscard]] static bool can_overwrite(std::size_t /*input*/) { return true; }
};

[[nodiscard]] std::shared_ptr<const Op> plan_loop(const Graph& graph, const GraphNode& node, Workers workers);

}  // namespace tinyml::detail
