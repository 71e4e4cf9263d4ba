// What a profile is told of a plan's nodes, apart from their times.
#pragma once
#include <atomic>
#include <span>

#include "graph/plan/plan.hpp"
#include "recording/recording.hpp"

namespace tinyml::detail {

/// All that a plan's records hold before it runs. A run only points into it, as the nodes themselves are out of the
/// cache by then.
struct RecordTable {
  /// `before` and `after` are further nodes that take no time, and count once in each run of the plan.
  explicit RecordTable(const Plan& plan, std::span<const Execution> before = {}, std::span<const Execution> after = {});

  /// The records of a node that has a step; none if it was not traced, or for `no_index`.
  [[nodiscard]] std::span<const Execution> of(std::size_t node) const {
    if (node == no_index) return {};
    return std::span(stepped).subspan(stepped_before[node], stepped_before[node + 1] - stepped_before[node]);
  }
  /// What stands for a step in a span; null if nothing does.
  [[nodiscard]] const NodeInfo* node_of(const Plan::Step& step) const {
    const std::span<const Execution> records = of(step.parts.empty() ? step.node : step.parts.front().node);
    return records.empty() ? nullptr : records.front().node.get();
  }

  /// Each list is in the order of the nodes, with a node's fused members after it.
  std::vector<Execution> idle, stepped;
  std::vector<std::size_t> idle_before, stepped_before;  ///< For each node, and for the end.
  mutable std::atomic<bool> logged = false;
};

/// The record of a node that takes no time of its own.
[[nodiscard]] Execution fused_execution(const NodeInfoPointer& node, const NodeInfoPointer& into);

/// Where the memory of a slot came from.
enum class SlotSource : std::uint8_t { borrowed, pool, heap };

/// For a run that has its own arena, `slots` has an entry for each slot. For a body inside a step it is empty, and the
/// memory is that of so many `copies`, which run side by side.
[[nodiscard]] Recording::StepWork work_of(const Plan& plan, const Plan::Step& step, std::span<const SlotSource> slots,
                                          std::int64_t copies);
[[nodiscard]] inline Recording::StepWork work_of(const Plan::Part& part) {
  return {part.prepares, part.scratch_bytes + part.output_bytes, part.prepares ? 0 : part.output_bytes};
}

}  // namespace tinyml::detail
