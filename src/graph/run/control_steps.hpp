// Turns a loop or a branch into a step of a plan.
#pragma once
#include "graph/control/control_ops.hpp"
#include "graph/plan/plan.hpp"

namespace tinyml::detail {

/// Gives `step` a kernel that runs the subgraphs of `node`, and its donors. It is for the back end and workers of
/// `plan`.
void plan_control(const Graph& graph, const GraphNode& node, const Plan& plan, Plan::Step& step);
void plan_loop(const Graph& graph, const GraphNode& node, const Plan& plan, Plan::Step& step);

/// For each output, the operand that it is an update of in some branch, or `no_index`.
[[nodiscard]] std::vector<std::size_t> branch_donors(const Backend& backend, const Branches& branches);

}  // namespace tinyml::detail
