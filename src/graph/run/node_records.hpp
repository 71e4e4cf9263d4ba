// Turns the work of a plan's steps into one execution record for each traced node.
#pragma once
#include <span>

#include "graph/plan/plan.hpp"
#include "recording/recording.hpp"

namespace tinyml::detail {

/// All that a plan's records hold before it runs. A run only points into it, as the nodes themselves are out of the
/// cache by then.
struct RecordTable {
  explicit RecordTable(const Plan& plan);

  /// Each list is in the order of the nodes, with a node's fused members after it.
  std::vector<Execution> idle, stepped;
  std::vector<std::size_t> idle_before, stepped_before;  ///< For each node, and for the end.
};

/// Records a node that took no time of its own.
void record_fused(Recording& recording, const NodeInfoPointer& node, const NodeInfoPointer& into);

class NodeRecords {
 public:
  NodeRecords(const Plan& plan, Recording& recording);

  /// Records the nodes that have no step, such as variables and views, up to the given one.
  void add_idle_nodes_before(std::size_t node);
  /// Adds a step's time and bytes to a node, and records the node if that `completes` it. `no_index` is no node.
  void charge(std::size_t node, Execution work, bool completes);
  /// The records of a node that has a step; none if it was not traced.
  [[nodiscard]] std::span<const Execution> of(std::size_t node) const;

 private:
  const RecordTable& table_;
  Recording& recording_;
  std::size_t next_idle_ = 0;
  PooledVector<std::pair<std::size_t, Execution>> unfinished_;
};

}  // namespace tinyml::detail
