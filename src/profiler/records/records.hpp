// What a Profiler knows: its nodes, and what each did in each step. Nodes are referred to by their index.
#pragma once
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/hooks.hpp"
#include "profiler/records/number_ranges.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::detail {

using NodeIndex = std::int64_t;
inline constexpr NodeIndex no_node = -1;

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
  std::int64_t unseen_runs = 0;
  NodeInfoPointer info{};  ///< The node as it was then, with the shapes of this execution.
  std::shared_ptr<const KernelInfo> kernel{};
  bool prepares = false;
  std::int64_t cpu_time = 0;
  std::int64_t background = 0;
  std::int64_t worker_time = 0;
  std::int64_t copy_time = 0;
};

/// Whether it is the time of an op's reference code.
[[nodiscard]] bool is_reference(const RunRecord& run);
/// What one execution adds to the sums of its node.
[[nodiscard]] ProfileValues measured_values(const RunRecord& run);

/// A WorkerRun.
struct WorkerRecord {
  NodeIndex node = no_node;
  std::int64_t thread = 0;
  std::int64_t start = 0;
  std::int64_t duration = 0;
};

/// A RecordedOutput. Its elements are not saved.
struct OutputRecord {
  NodeIndex node = no_node;
  std::int64_t index = 0;
  ValueSummary summary{};
  std::shared_ptr<const std::vector<double>> elements{};
};

/// A MemoryEvent.
struct BlockRecord {
  NodeIndex node = no_node;
  std::int64_t time = 0;
  std::int64_t bytes = 0;
  std::uint64_t block = 0;
  bool existing = false;
  MemoryHolder holder = MemoryHolder::host;
};

struct StepRecord {
  std::vector<RunRecord> runs;  ///< Those of phases too.
  std::vector<BlockRecord> memory;
  std::int64_t last_run_begin = 0;  ///< Where the latest run's memory events begin.
  std::int64_t live_bytes_before = 0;
  std::int64_t live_bytes_after = 0;
  std::int64_t arena_bytes = 0;
  std::int64_t heap_allocations = 0;
  std::int64_t duration = 0;  ///< 0 if no run had a wall time.
  std::int64_t unseen_runs = 0;
  bool partial = false;
  std::int64_t moved_bytes = 0;  ///< The sizes of all memory events together. It is not saved.
  std::vector<WorkerRecord> workers{};
  std::vector<OutputRecord> outputs{};
  std::int64_t threads = 1;
  bool summed = false;         ///< The profile's `earlier` holds it too.
  std::int64_t new_infos = 0;  ///< The descriptions that it does not share with the step before. It is not saved.
};

/// About the memory of a NodeInfo, with its shapes, attributes and call path.
inline constexpr std::int64_t description_bytes = 1500;

/// About the memory that it takes.
[[nodiscard]] std::int64_t stored_bytes(const StepRecord& step);

/// Times and sizes stay far below the limit of 64 bits, so that a few can be added.
[[nodiscard]] constexpr bool in_range(std::int64_t number) {
  constexpr std::int64_t bound = std::int64_t{1} << 61;
  return number > -bound && number < bound;
}

[[nodiscard]] std::int64_t moved_bytes_of(const std::vector<BlockRecord>& events);
/// The one check on a step's numbers, whether it is added or read from a file.
[[nodiscard]] bool in_range(const StepRecord& step);

/// By name; the whole is the scope "". See `raise_high_water`.
struct HighWaterMarks {
  std::map<std::string, std::int64_t> scopes;
  std::map<std::string, std::int64_t> op_types;
  bool incomplete = false;  ///< Some steps were summed without them.
};

struct TimeHistogram {
  std::map<std::int64_t, std::int64_t> counts;  ///< By nanoseconds.
  std::int64_t steps = 0;
  std::int64_t min = 0;
  std::int64_t max = 0;

  /// Unless `exact`, it keeps only the time's bucket, which bounds the number of entries.
  void add(std::int64_t nanoseconds, bool exact, std::int64_t count = 1);
  [[nodiscard]] TimeStatistics statistics() const;
};

/// Any number of steps, summed.
struct StepSums {
  struct Node {
    ProfileValues sums;  ///< Only the measured fields.
    TimeHistogram time;
    NodeIndex fused_into = no_node;
    std::int64_t partial_steps = 0;  ///< Of those in which it ran.
    std::int64_t most_runs = 0;
    std::int64_t unseen_runs = 0;
    std::shared_ptr<const KernelInfo> kernel{};
    std::vector<ValueSummary> values{};
  };

  std::vector<Node> nodes;  ///< It may stop short of those that never ran.
  TimeHistogram time;
  MemoryPeak memory_peak;
  std::int64_t arena_bytes = 0;
  std::int64_t heap_allocations = 0;
  std::int64_t partial_steps = 0;
  std::int64_t unseen_runs = 0;
  HighWaterMarks high_water;
  /// Of all that is in a scope, by its name. A node that has nothing below it need not be here.
  std::map<std::string, TimeHistogram> scope_times;
  std::optional<BadValue> first_bad;
  std::int64_t threads = 1;
};

struct NodeRecord {
  NodeInfoPointer info;              ///< As last seen running, so shapes are those of run time.
  std::vector<std::int64_t> gpus{};  ///< Where it has run, ascending, with -1 for the CPU.
  std::string given_name{};          ///< Empty unless another node had that name first. See NodeMatcher.
  /// For a variable, how many had its name before it. An op has that of the variables that it depends on.
  std::int64_t namesake = 0;
};

[[nodiscard]] std::string device_name(std::int64_t gpu);

using NumberedStep = std::pair<std::int64_t, const StepRecord*>;

struct ProfileRecords {
  std::vector<NodeRecord> nodes;
  std::unordered_map<std::string, NodeIndex> index;
  std::unordered_map<std::string, std::vector<NodeIndex>> renamed;  ///< By their given names.
  std::map<std::weak_ptr<const void>, NodeIndex, std::owner_less<>> variables;
  std::map<std::string, NodeAnnotation> annotations;
  std::map<std::string, Tensor> checkpoint;  ///< A saved profile keeps only the names.
  std::map<std::int64_t, StepRecord> steps;
  std::deque<std::int64_t> arrivals;  ///< The numbers of `steps`, oldest first.
  std::int64_t step_bytes = 0;        ///< Their `stored_bytes`.
  ProfilerOptions options;
  StepSums earlier;  ///< The steps that were folded.
  NumberRanges folded_numbers;
  std::int64_t deadline = 0;
  std::int64_t deadline_misses = 0;
  std::int64_t nodes_run = 0;  ///< Apart from phases.
  std::int64_t phase_count = 0;
  MachinePeak machine;
  bool from_file = false;

  /// Enters the first of `nodes` that is not in `index` yet. Returns false if its name is taken.
  bool index_next_node();
  /// Throws ValueError, and adds nothing, if the step would not be `in_range`.
  void add_recorded_run(std::int64_t number, const RecordedRun& recorded);
  /// The record of a run, whose nodes become known. It is not added to `steps`, and throws as the above.
  [[nodiscard]] StepRecord linked_record(std::int64_t number, const RecordedRun& recorded);
  /// Adds steps, with their numbers, to `total`. For `exact`, see TimeHistogram.
  void add_to_sums(StepSums& total, const std::vector<NumberedStep>& added, bool exact) const;
  /// What `steps` and the logs that no query has read yet may take together. The rest of `max_bytes` is for the
  /// patterns of steps, and for a query's work.
  [[nodiscard]] std::int64_t most_step_bytes() const { return options.max_bytes / 3 * 2; }
  /// Folds the oldest steps until the others take at most `bytes`, or only `least_steps` are left.
  void fold_down_to(std::int64_t bytes, std::size_t least_steps);
  /// Throws ValueError if the step was folded, so that nothing can be added to it.
  void require_open(std::int64_t number) const;
  void annotate(const std::string& name, const NodeAnnotation& annotation);

  [[nodiscard]] const NodeRecord& node(NodeIndex at) const { return nodes[static_cast<std::size_t>(at)]; }
  [[nodiscard]] const NodeRecord* find(const std::string& name) const;
  [[nodiscard]] NodeInfoPointer annotated(const NodeInfoPointer& info) const;
  [[nodiscard]] double coverage() const;
  [[nodiscard]] std::int64_t folded_steps() const;
  [[nodiscard]] std::vector<std::int64_t> step_numbers() const;
  /// These throw ValueError, listing the known steps, for any other.
  [[nodiscard]] const StepRecord& step(std::int64_t number) const;
  [[nodiscard]] RecordedRun recorded_run(std::int64_t number) const;
  /// Of one step, or with -1 of all.
  [[nodiscard]] StepSums sums(std::int64_t number) const;
  /// Each node, annotated, as it last ran in that step; or else, and with -1, as it was last seen.
  [[nodiscard]] std::vector<NodeInfoPointer> infos(std::int64_t number) const;

 private:
  /// Fills in the nodes of `addition`, which was made of `recorded`.
  void link_nodes(StepRecord& addition, const RecordedRun& recorded);
  void make_room();
};

}  // namespace tinyml::detail
