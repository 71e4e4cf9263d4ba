// ProfileTree: the answer to one query of a Profiler. It is a plain value, which later steps never change.
#pragma once
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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

  std::int64_t run_count = 0;         ///< A variable runs once in each run that reads it.
  std::int64_t definition_count = 0;  ///< 1 for an accounted op or variable, 0 for a bare scope.

  std::int64_t requested_bytes = 0;  ///< Outputs and scratch, from the allocator or a graph's arena; frees ignored.
  std::int64_t peak_bytes = 0;       ///< The most of those held at once. A total is a sum of peaks.
  std::int64_t residual_bytes = 0;   ///< Those still live when the op returned.
  std::int64_t output_bytes = 0;     ///< The size of the outputs, whoever allocated them.
  std::int64_t accessed_bytes = 0;   ///< The size of the inputs and outputs of an op that has float ops and a kernel.
  /// Requests that reached the heap. Its mean over steps is rounded up, so that a rare one is not lost.
  std::int64_t heap_allocations = 0;

  std::int64_t parameters = 0;  ///< The elements of a variable, whether it ran or not.
  /// A multiply-add counts as two. Before any step it is the count for one run of the graph, with every turn of a loop;
  /// afterwards only executions count.
  std::int64_t float_ops = 0;
  std::int64_t static_float_ops = 0;  ///< Of one execution, whether the node ran or not.

  /// Both are 0 where no kernel was timed.
  [[nodiscard]] double float_ops_per_second() const;
  [[nodiscard]] double float_ops_per_byte() const;

  ProfileValues& operator+=(const ProfileValues& other);
  friend bool operator==(const ProfileValues&, const ProfileValues&) = default;
};

/// A time over the steps in which it was measured. The median and the percentile are by nearest rank.
struct TimeStatistics {
  std::int64_t steps = 0;
  std::chrono::nanoseconds min{};
  std::chrono::nanoseconds median{};
  std::chrono::nanoseconds p95{};
  std::chrono::nanoseconds max{};

  friend bool operator==(const TimeStatistics&, const TimeStatistics&) = default;
};

/// A node without its children: an op, a variable, a region, a bare scope, or a group of the op or code view.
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
  std::int64_t unseen_runs = 0;          ///< Unrecorded runs of Runners or replicas here; the most in one step.
  std::vector<std::string> variables{};  ///< The variables that an op reads.
  /// The most memory that the node and all below it held at once in any step, whatever the filters. It is known in the
  /// scope and op views and for the root, once the node has run.
  std::optional<std::int64_t> high_water_bytes{};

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
    std::string creator{};  ///< A node, "(shared scratch)", or empty for a tensor that the host made.
    std::int64_t bytes = 0;

    friend bool operator==(const Holder&, const Holder&) = default;
  };

  std::int64_t step = -1;  ///< -1 if there is none.
  std::string device = "cpu:0";
  std::int64_t bytes = 0;
  std::int64_t bytes_before = 0;  ///< Live in the whole process when the step began.
  std::vector<Holder> tensors{};  ///< Those alive then, largest first.
  std::int64_t other_bytes = 0;   ///< The rest of `bytes`: memory from before the step, but for variables that it read.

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
  std::int64_t unseen_runs = 0;       ///< Runs whose ops were not recorded, such as a Runner's; the most in one step.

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

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::ProfileTree> : tinyml::detail::ToStringFormatter<tinyml::ProfileTree> {};
