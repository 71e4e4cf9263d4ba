// What a Profiler knows: its nodes, and what each did in each step. Nodes are referred to by their index.
#pragma once
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/hooks.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::detail {

using NodeIndex = std::int64_t;
inline constexpr NodeIndex no_node = -1;

/// Times and sizes stay far below the limit of 64 bits, so that a few can be added.
[[nodiscard]] constexpr bool in_range(std::int64_t number) {
  constexpr std::int64_t bound = std::int64_t{1} << 61;
  return number > -bound && number < bound;
}

/// Whether the times of these MemoryEvents or BlockRecords are in range, and so is any sum of their bytes.
template <typename Event>
[[nodiscard]] bool in_range(const std::vector<Event>& events) {
  std::int64_t moved = 0;
  for (const Event& event : events) {
    if (!in_range(std::chrono::nanoseconds(event.time).count()) || !in_range(event.bytes)) return false;
    moved += std::abs(event.bytes);
    if (!in_range(moved)) return false;
  }
  return true;
}

/// An Execution. Times are in nanoseconds.
struct RunRecord {
  NodeIndex node = no_node;
  NodeIndex fused_into = no_node;
  std::int64_t thread = 0;
  std::int64_t gpu = -1;
  std::int64_t start = 0;
  std::int64_t duration = 0;
  std::int64_t enclosed = 0;
  std::int64_t accelerator_start = 0;
  std::int64_t accelerator_duration = 0;
  std::int64_t requested_bytes = 0;
  std::int64_t peak_bytes = 0;
  std::int64_t residual_bytes = 0;
  std::int64_t output_bytes = 0;
  std::int64_t accessed_bytes = 0;
  std::int64_t heap_allocations = 0;
  std::int64_t float_ops = 0;
};

/// A MemoryEvent.
struct BlockRecord {
  NodeIndex node = no_node;
  std::int64_t time = 0;
  std::int64_t bytes = 0;
  std::uint64_t block = 0;
  bool existing = false;
};

struct StepRecord {
  std::vector<RunRecord> runs;
  std::vector<BlockRecord> memory;
  std::int64_t last_trace = 0;  ///< Where the latest trace's memory events begin.
  std::int64_t live_bytes_before = 0;
  std::int64_t live_bytes_after = 0;
  std::int64_t arena_bytes = 0;
  std::int64_t heap_allocations = 0;
};

struct TimeHistogram {
  std::map<std::int64_t, std::int64_t> counts;  ///< By nanoseconds.
  std::int64_t steps = 0;
  std::int64_t min = 0;
  std::int64_t max = 0;

  /// Unless `exact`, it keeps six bits of the time, which bounds the number of entries.
  void add(std::int64_t nanoseconds, bool exact);
  [[nodiscard]] TimeStatistics statistics() const;
};

/// Any number of steps, summed.
struct StepSums {
  struct Node {
    ProfileValues sums;  ///< Only the measured fields.
    TimeHistogram time;
    NodeIndex fused_into = no_node;
  };

  std::vector<Node> nodes;  ///< It may stop short of those that never ran.
  TimeHistogram time;
  MemoryPeak memory_peak;
  std::int64_t arena_bytes = 0;
  std::int64_t heap_allocations = 0;
};

struct NodeRecord {
  NodeInfoPointer info;            ///< As last seen running, so shapes are those of run time.
  std::vector<std::int64_t> gpus;  ///< Where it has run, ascending, with -1 for the CPU.
};

[[nodiscard]] std::string device_name(std::int64_t gpu);

struct ProfileRecords {
  std::vector<NodeRecord> nodes;
  std::unordered_map<std::string, NodeIndex> index;
  std::map<std::string, NodeAnnotation> annotations;
  std::map<std::string, Tensor> checkpoint;  ///< A saved profile keeps only the names.
  std::map<std::int64_t, StepRecord> steps;
  bool aggregate = false;  ///< Then `steps` holds only the latest, and `earlier` the rest.
  StepSums earlier;
  std::int64_t nodes_run = 0;
  MachinePeak machine;
  bool from_file = false;

  NodeIndex add_node(const NodeInfoPointer& info);
  void add_trace(std::int64_t number, const Trace& trace);
  void annotate(const std::string& name, const NodeAnnotation& annotation);

  [[nodiscard]] const NodeRecord& node(NodeIndex at) const { return nodes[static_cast<std::size_t>(at)]; }
  /// With its annotation applied.
  [[nodiscard]] NodeInfoPointer info_of(const NodeRecord& record) const;
  [[nodiscard]] double coverage() const;
  [[nodiscard]] std::vector<std::int64_t> step_numbers() const;
  /// These throw ValueError, listing the known steps, for any other.
  [[nodiscard]] const StepRecord& step(std::int64_t number) const;
  [[nodiscard]] Trace trace(std::int64_t number) const;
  /// Of one step, or with -1 of all.
  [[nodiscard]] StepSums sums(std::int64_t number) const;

 private:
  [[nodiscard]] NodeIndex add_running(const NodeInfoPointer& info);
  void add_run(StepRecord& record, const Execution& execution);
  void add_memory(StepRecord& record, const Trace& trace, bool is_first);
  void add_to_sums(StepSums& total, std::int64_t number, const StepRecord& record, bool exact) const;
};

}  // namespace tinyml::detail
