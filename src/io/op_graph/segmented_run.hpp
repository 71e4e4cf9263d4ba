// Runs an imported graph in which some shapes depend on values, with as much of it compiled as pays.
#pragma once
#include <memory>
#include <vector>

#include "io/op_graph/segments.hpp"
#include "io/op_graph/value.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::detail::op_graph {

/// Any number of threads may call it, outside any tape or trace.
class SegmentedRun {
 public:
  /// As for `cut_into_segments`. `depth` counts the runs that it is a part of.
  SegmentedRun(const OpGraph& graph, const NamedWeights& weights, const Passes& passes,
               const std::set<std::size_t>& untraceable = {}, int depth = 0);
  SegmentedRun(const SegmentedRun&) = delete;
  SegmentedRun& operator=(const SegmentedRun&) = delete;
  ~SegmentedRun();

  [[nodiscard]] Values operator()(const Values& arguments) const;

 private:
  struct Step;

  [[nodiscard]] Values run(Step& step, const Values& arguments) const;

  std::vector<std::unique_ptr<Step>> steps_;
  std::size_t slots_ = 0;  ///< The values that pass between segments. The graph's inputs come first.
  Passes passes_;
  int depth_;
};

}  // namespace tinyml::detail::op_graph
