// ProfileTree: the answer to one query of a Profiler. It is a plain value, which later steps never change.
#pragma once
#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tinyml/core/format.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// How the nodes of a profile are arranged.
enum class View : std::uint8_t {
  scope,  ///< By name: "a/b" is the parent of "a/b/c".
  graph,  ///< By data: a node's children are its inputs, and each node appears once.
  op,     ///< One group for each op type, as a chain in which each group's only child is the next.
  code,   ///< By the call path that made each node, outermost frame first.
};

/// A column of a profile's text, or a key to sort by. Columns print in a fixed order, however they were selected.
enum class ProfileColumn : std::uint8_t {
  node_name,  ///< Only a key; it is spelled "name" in text.
  params,
  float_ops,
  bytes,  ///< Requested bytes.
  peak_bytes,
  residual_bytes,
  output_bytes,
  micros,  ///< The total time. Selecting it also selects the next two columns.
  accelerator_micros,
  cpu_micros,
  occurrence,  ///< Runs and definitions. The values after this one cannot be sort keys.
  device,
  op_types,
  input_shapes,
  tensor_value,
  heap_allocations,
  statistics,  ///< The least, median, 95th percentile and most time over the steps.
  throughput,  ///< Float ops for each second and for each byte.
  automatic,   ///< Only a key: the tree is in the order of names, and its table in that of time.
};

/// The layout of a profile's text.
enum class ProfileStyle : std::uint8_t {
  table,   ///< Aligned columns, with each node's share of the time. A column of zeros is left out.
  tfprof,  ///< That of TensorFlow's tfprof, with "self/total" cells.
};

/// The numbers of a node. A node that runs several times in a step has the sums over those executions.
struct ProfileValues {
  std::chrono::nanoseconds exec_time{};              ///< The sum of the next two. Above 0 for every node that ran.
  std::chrono::nanoseconds cpu_exec_time{};          ///< Wall time on the host, waiting included.
  std::chrono::nanoseconds accelerator_exec_time{};  ///< 0 for an op that runs on the CPU.
  /// The same three times, each rounded up. A sum is rounded once, after adding.
  std::int64_t exec_micros = 0;
  std::int64_t cpu_exec_micros = 0;
  std::int64_t accelerator_exec_micros = 0;

  /// A variable runs once in each run that reads it. The totals of these two leave out phases.
  std::int64_t run_count = 0;
  std::int64_t definition_count = 0;  ///< 1 for an accounted op or variable, 0 for a bare scope.

  std::int64_t requested_bytes = 0;  ///< Outputs and scratch, from the allocator or a graph's arena; frees ignored.
  std::int64_t peak_bytes = 0;       ///< The most of those held at once. A total is a sum of peaks.
  std::int64_t residual_bytes = 0;   ///< Those still live when the op returned.
  std::int64_t output_bytes = 0;     ///< The size of the outputs, whoever allocated them.
  std::int64_t accessed_bytes = 0;   ///< The size of the inputs and outputs of an op that has float ops and a kernel.
  /// Requests that reached the heap. Its mean over steps is rounded up, so that a rare one is not lost.
  std::int64_t heap_allocations = 0;

  std::int64_t parameters = 0;  ///< The elements of a weight, whether it ran or not.
  /// A multiply-add counts as two. Before any step it is the count for one run of the graph, with every turn of a loop;
  /// afterwards only executions count.
  std::int64_t float_ops = 0;
  std::int64_t static_float_ops = 0;  ///< Of one execution, whether the node ran or not.

  /// The elements of a variable that is no weight, such as an optimizer's slot.
  std::int64_t state_elements = 0;
  /// Those of the kernels that were timed. A method such as Winograd's executes fewer than `float_ops` counts.
  std::int64_t executed_float_ops = 0;
  std::chrono::nanoseconds cpu_time{};  ///< Of a region: the processor time of its thread, which sleeping does not use.
  std::chrono::nanoseconds worker_time{};  ///< For which the pool's workers helped, summed over them.
  /// Work on the thread of `Dataset::prefetch` that nothing had to wait for. The rest of it is in `exec_time`.
  std::chrono::nanoseconds background_time{};
  std::chrono::nanoseconds copy_time{};  ///< The part of `exec_time` that went into copying or packing inputs.
  /// The part of `exec_time` that went into reference code. It is above 0 if any ran, in any step.
  std::chrono::nanoseconds reference_time{};

  /// Both are 0 where no kernel was timed.
  [[nodiscard]] double float_ops_per_second() const;
  [[nodiscard]] double float_ops_per_byte() const;

  ProfileValues& operator+=(const ProfileValues& other);
  friend bool operator==(const ProfileValues&, const ProfileValues&) = default;
};

/// A time over the steps in which it was measured. The median and the percentiles are by nearest rank.
struct TimeStatistics {
  std::int64_t steps = 0;
  std::chrono::nanoseconds min{};
  std::chrono::nanoseconds median{};
  std::chrono::nanoseconds p95{};
  std::chrono::nanoseconds max{};
  std::chrono::nanoseconds p999{};  ///< The 99.9th percentile.
  /// Each time, ascending, with the number of steps that took it.
  std::vector<std::pair<std::chrono::nanoseconds, std::int64_t>> counts{};

  /// The time that `percent` of the steps stayed within. Throws ValueError unless that is from 0 to 100.
  [[nodiscard]] std::chrono::nanoseconds percentile(double percent) const;

  friend bool operator==(const TimeStatistics&, const TimeStatistics&) = default;
};

/// A node without its children: an op, a variable, a region, a phase, a bare scope, or a group of the op or code view.
struct ProfileEntry {
  std::string name{};  ///< In full: "block/dense/MatMul".
  /// With several steps, a node has its mean over those in which it ran, rounded down. A group has the sum of its
  /// members' totals.
  ProfileValues self{};
  /// The node and its accounted descendants, shown or not. With several steps it is the mean over all of them, so an op
  /// that ran in one step of 100 adds a hundredth of its numbers.
  ProfileValues total{};
  TimeStatistics time_statistics{};  ///< Of `self.exec_time`; empty for a bare scope or a group.

  std::string op_type{};  ///< Empty for a bare scope or a frame.
  NodeKind kind = NodeKind::op;
  /// Sorted: the op type, the device once it has run, "_trainable_variables", "_checkpoint_variables", and tags.
  std::vector<std::string> op_types{};
  std::vector<std::string> devices{};  ///< Where it ran: "cpu:0".
  std::vector<Shape> shapes{};         ///< Of a variable, or of an op's outputs.
  std::vector<Shape> input_shapes{};
  /// The node whose kernel last did this one's work and was charged its time and memory; empty if it ran by itself.
  std::string fused_into{};
  Tensor tensor_value{};  ///< Of a variable, if that column was selected and the value is known.
  /// Set if the op has no `cost` or an unknown shape, and so counts as 0. Before any step it is also set for an op in a
  /// loop whose length depends on values, which counts as one iteration.
  bool float_ops_unknown = false;
  bool accounted = true;  ///< False for the root, and for a node kept only for the sake of its descendants.
  /// The steps that its totals are a mean over: all but those in which `only` skipped it. 0 for a scope or a group.
  std::int64_t averaged_steps = 0;
  std::int64_t most_runs = 0;            ///< In one step. For a group, the sum over its members.
  std::int64_t unseen_runs = 0;          ///< Runs here whose ops were not recorded; the most in one step.
  std::vector<std::string> variables{};  ///< The variables that an op reads.
  /// The most memory that the node and all below it held at once in any step, whatever the filters. It is known in the
  /// scope and op views and for the root, once the node has run.
  std::optional<std::int64_t> high_water_bytes{};
  /// Of the time of the node and all below it, whatever the filters. It is known in the scope view and for the root.
  TimeStatistics total_time_statistics{};
  /// The code that an op last ran on, such as "gemm", "winograd" or "reference"; empty if it was fused into another.
  std::string kernel{};
  std::string method{};  ///< More on that, such as "packed weights, in tiles".
  TrainingStage stage = TrainingStage::forward;
  std::vector<ValueSummary> values{};  ///< For each output, if the profiler records them.

  [[nodiscard]] bool operator==(const ProfileEntry& other) const;
};

/// However deep a tree is, it is copied, compared and destroyed without recursion.
struct ProfileNode : ProfileEntry {
  std::vector<ProfileNode> children;
  std::vector<ProfileEntry> graph_nodes;  ///< A group's accounted members, by name.
  /// The accounted nodes that the filters hide, and whose nearest visible ancestor is this node.
  std::vector<ProfileEntry> hidden_nodes;

  ProfileNode();
  explicit ProfileNode(ProfileEntry entry);
  ProfileNode(const ProfileNode& other);
  ProfileNode(ProfileNode&& other) noexcept;
  ProfileNode& operator=(const ProfileNode& other);
  ProfileNode& operator=(ProfileNode&& other) noexcept;
  ~ProfileNode();

  /// The first node with this full name, parents before children and this one included; or null.
  [[nodiscard]] const ProfileNode* find(std::string_view full_name) const;
  /// All whose whole name matches, in the same order. Throws ValueError for a bad expression.
  [[nodiscard]] std::vector<const ProfileNode*> find_all(std::string_view regex) const;

  [[nodiscard]] bool operator==(const ProfileNode& other) const;
};

/// The moment of a step at which the most memory was live. In a graph, the arena's slots count while they are in use.
struct MemoryPeak {
  struct Holder {
    std::string creator{};  ///< A node, a kind of memory such as "(packed weights)", or empty for the host.
    std::int64_t bytes = 0;

    friend bool operator==(const Holder&, const Holder&) = default;
  };

  std::int64_t step = -1;  ///< -1 if there is none.
  std::string device = "cpu:0";
  std::int64_t bytes = 0;
  std::int64_t bytes_before = 0;  ///< Live in the whole process when the step began.
  std::vector<Holder> tensors{};  ///< Those alive then, largest first.
  std::int64_t other_bytes =
      0;  ///< The rest of `bytes`: what the process held before the step, and the step did not use.

  friend bool operator==(const MemoryPeak&, const MemoryPeak&) = default;
};

/// What a processor can do at best. All 0 if it was not measured.
struct MachinePeak {
  double float_ops_per_second = 0;  ///< Of float32 multiply-adds in registers.
  double bytes_per_second = 0;      ///< Read from main memory.
  int threads = 0;
  std::string instruction_set{};

  friend bool operator==(const MachinePeak&, const MachinePeak&) = default;
};

/// Measures this machine with the current threads and instruction set. It takes about 0.2 s and 128 MB.
[[nodiscard]] MachinePeak measure_machine();

/// The share of the machine's peak that the kernels reached, from 0 to 1; 0 if either is not known.
[[nodiscard]] double share_of_peak(const ProfileValues& values, const MachinePeak& machine);

/// Where NaN or infinity first appeared.
struct BadValue {
  std::int64_t step = 0;
  /// The first node that gave NaN; or, if that came of an infinity, or there is no NaN, the one that gave the infinity.
  std::string node{};
  SourceFrame source{};     ///< The innermost line of the user's code that made that node.
  std::string first_nan{};  ///< The first node that gave NaN; empty if none did.

  friend bool operator==(const BadValue&, const BadValue&) = default;
};

/// The accounted ops of a training step, by their stage.
struct StageTotals {
  ProfileValues forward{};
  ProfileValues backward{};
  ProfileValues optimizer{};

  friend bool operator==(const StageTotals&, const StageTotals&) = default;
};

struct ProfileTree {
  View view = View::scope;
  ProfileNode root{};                   ///< Named "_ProfRoot", with no numbers of its own.
  std::vector<ProfileColumn> select{};  ///< What `to_string` prints.

  // These describe the steps shown, whatever the filters.
  TimeStatistics step_time{};         ///< Wall time, with whatever came between the ops.
  MemoryPeak memory_peak{};           ///< The highest.
  std::int64_t arena_bytes = 0;       ///< The largest arena that a graph leased.
  std::int64_t heap_allocations = 0;  ///< The most that a step made for tensors and arenas, in a node or not.
  MachinePeak machine{};              ///< See `Profiler::set_machine`.
  std::int64_t unseen_runs = 0;   ///< Runs whose ops were not recorded, such as other replicas'; the most in one step.
  std::int64_t folded_steps = 0;  ///< Of `step_time.steps`, those that are kept only as sums.
  std::int64_t traces = 0;        ///< How often a function was traced, in all of these steps together.
  int threads = 1;                ///< The most that an op could use.
  std::optional<BadValue> first_bad{};
  std::chrono::nanoseconds deadline{};  ///< That of a RunnerProfiler, or 0.
  std::int64_t deadline_misses = 0;     ///< The runs that took longer.

  StageTotals stages{};
  ProfileStyle style = ProfileStyle::table;  ///< For `to_string`, and so is the next.
  ProfileColumn order_by = ProfileColumn::automatic;

  /// The node with this full name, or null. Nodes live as long as the tree.
  [[nodiscard]] const ProfileNode* find(std::string_view name) const { return root.find(name); }
  [[nodiscard]] std::vector<const ProfileNode*> find_all(std::string_view regex) const { return root.find_all(regex); }
  /// As `find`, but throws ValueError, listing the nearest names, if there is none.
  [[nodiscard]] const ProfileNode& at(std::string_view name) const;

  [[nodiscard]] bool operator==(const ProfileTree& other) const;
};

/// A legend, then a row for each node with the selected columns.
[[nodiscard]] std::string to_string(const ProfileTree& tree);
/// Every field of the tree, with nested "children".
[[nodiscard]] std::string to_json(const ProfileTree& tree);
/// A row for each node, with all its numbers. A name that a spreadsheet would take for a formula gets a leading '.
[[nodiscard]] std::string to_csv(const ProfileTree& tree);
/// "outer;inner 42" for each node whose own value in the first selected numeric column is above 0: for flame graphs.
/// Microseconds are rounded so that the lines add up to the total.
[[nodiscard]] std::string to_folded_stacks(const ProfileTree& tree);

[[nodiscard]] std::string to_string(const TimeStatistics& time);
[[nodiscard]] std::string to_string(const MemoryPeak& peak);
[[nodiscard]] std::string to_string(const MachinePeak& machine);
[[nodiscard]] std::string to_string(const ValueSummary& values);
[[nodiscard]] std::string to_string(const BadValue& bad);
[[nodiscard]] std::string_view to_string(TrainingStage stage);

namespace detail {
/// Whether it is a result of the profiler, which streams and fmt print with `to_string`.
template <typename T>
inline constexpr bool is_profile_result =
    std::is_same_v<T, ProfileTree> || std::is_same_v<T, TimeStatistics> || std::is_same_v<T, MemoryPeak> ||
    std::is_same_v<T, MachinePeak> || std::is_same_v<T, ValueSummary> || std::is_same_v<T, BadValue>;
}  // namespace detail

template <typename Traits, typename Result>
  requires detail::is_profile_result<Result>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Result& result) {
  return stream << to_string(result);
}

}  // namespace tinyml

template <typename Result>
  requires tinyml::detail::is_profile_result<Result>
struct fmt::formatter<Result> : tinyml::detail::ToStringFormatter<Result> {};
