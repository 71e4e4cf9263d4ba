// Changes a plan in place to serve for other sizes. It visits only the nodes that open sizes reach, which in a decoder
// are a few in each layer.
#pragma once
#include "graph/plan/plan.hpp"

namespace tinyml::detail {

/// For a plan with `origins`. Once a call has returned false, the plan is of no use.
class PlanResizer {
 public:
  explicit PlanResizer(Plan& plan) : plan_(plan), places_(plan.origins->places) {}

  /// Takes the node's present op or constant, and these specs for its outputs. Call it in the order of the nodes. False
  /// if the planner would now make other steps of it.
  [[nodiscard]] bool redo(std::size_t node, SpecSpan outputs);
  /// `graph` is the one that was planned, for any sizes.
  [[nodiscard]] bool finish(const Graph& graph);

 private:
  [[nodiscard]] std::optional<Plan::Place> view_of(const GraphNode& node, const TensorSpec& spec) const;
  void resize_buffer(std::size_t buffer, const TensorSpec& spec);
  /// Makes `place` all of its buffer.
  void resize_whole(Plan::Place& place, const TensorSpec& spec);
  [[nodiscard]] bool choose_kernel(Plan::Step& step);

  Plan& plan_;
  std::vector<Plan::Place>& places_;
  bool arena_has_changed_ = false;
};

}  // namespace tinyml::detail
