// Turns the work of a plan's steps into one execution record for each traced node.
#pragma once
#include "core/recording.hpp"
#include "graph/plan.hpp"

namespace tinyml::detail {

class NodeRecords {
 public:
  NodeRecords(const Plan& plan, Recording& recording) : plan_(plan), recording_(recording) {}

  /// Records the nodes that have no step, such as variables and views, up to the given one.
  void add_idle_nodes_before(std::size_t node);
  /// Adds a step's time and bytes to a node, and records the node if that `completes` it. `no_index` is no node.
  void charge(std::size_t node, Execution work, bool completes);

 private:
  void add(const GraphNode& node, Execution& record);

  const Plan& plan_;
  Recording& recording_;
  std::size_t next_idle_ = 0;
  PooledVector<std::pair<std::size_t, Execution>> unfinished_;
};

}  // namespace tinyml::detail
