// Execution records: the raw material that the profiler turns into trees.
#pragma once
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/core/config.hpp"
#include "tinyml/core/tensor_view.hpp"

namespace tinyml {

/// One frame of the call path that made a node.
struct SourceFrame {
  std::string file{};
  std::string function{};
  int line = 0;
  bool gradient = false;  ///< The node is a gradient of the op that this frame made.

  friend bool operator==(const SourceFrame&, const SourceFrame&) = default;
};

/// A phase is work of the library that is no op, such as tracing or reading data.
enum class NodeKind : std::uint8_t { op, variable, constant, input, region, phase };

/// The part of a training step that an op belongs to. All of inference is `forward`.
enum class TrainingStage : std::uint8_t { forward, backward, optimizer };

/// What is known about a node without running it.
struct NodeInfo {
  std::string name{};  ///< Unique in its run: the scope path and the leaf, joined by '/'.
  std::string op_type{};
  NodeKind kind = NodeKind::op;
  std::vector<std::string> inputs{};  ///< The producer of each input; empty where it is unknown.
  std::vector<TensorSpec> input_specs{};
  std::vector<TensorSpec> output_specs{};
  Config attributes{};
  std::vector<SourceFrame> frames{};        ///< Outermost first.
  std::optional<std::int64_t> float_ops{};  ///< Of one execution; none if the op has no rule.
  bool trainable = false;                   ///< For a variable.
  std::weak_ptr<const void> variable{};     ///< The variable itself, while it lives.
  /// From `nodes()`: its executions in one run, which are the turns of the loops around it; none if values decide that.
  std::optional<std::int64_t> runs = 1;
  TrainingStage stage = TrainingStage::forward;
  bool is_state = false;  ///< For a variable that is no weight, such as an optimizer's slot or a metric's sum.
};

/// The elements of one output of a node, over its executions.
struct ValueSummary {
  std::int64_t finite = 0;
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  double least = 0;  ///< These three are of the finite elements, and 0 if there are none.
  double greatest = 0;
  double mean = 0;

  ValueSummary& operator+=(const ValueSummary& other);
  friend bool operator==(const ValueSummary&, const ValueSummary&) = default;
};

/// What a profile keeps of the values that nodes give.
enum class RecordedValues : std::uint8_t {
  none,
  summaries,  ///< A ValueSummary of each output.
  elements,   ///< A copy of each output as well, for `compare_values`.
};

namespace detail {

class Recording;

/// The code that did a node's work.
struct KernelInfo {
  std::string name{};
  std::string method{};
  double work = 1;  ///< The float ops that it executes for each one that its op counts.

  friend bool operator==(const KernelInfo&, const KernelInfo&) = default;
};

/// One execution of one node.
struct Execution {
  std::shared_ptr<const NodeInfo> node{};
  /// The node whose kernel did this one's work and was charged its time and memory, if any.
  std::shared_ptr<const NodeInfo> fused_into{};
  std::uint32_t thread = 0;             ///< Threads are numbered as they first record.
  std::chrono::nanoseconds start{};     ///< On the steady clock.
  std::chrono::nanoseconds duration{};  ///< 0 for a fused node, a variable, a constant, an input or a graph's view.
  std::int64_t requested_bytes = 0;     ///< Outputs and scratch, from the allocator or a graph's arena.
  std::int64_t peak_bytes = 0;
  std::int64_t residual_bytes = 0;
  std::int64_t output_bytes = 0;
  std::int64_t heap_allocations = 0;  ///< Of those requests, how many reached the heap.
  /// The time of other executions that ran inside this one, such as a region's. `duration` leaves it out.
  std::chrono::nanoseconds enclosed{};
  std::int32_t gpu = -1;  ///< The accelerator that ran its kernels, or -1 for none.
  std::chrono::nanoseconds accelerator_start{};
  std::chrono::nanoseconds accelerator_duration{};
  std::int64_t unseen_runs = 0;  ///< Those of the run that were inside a region, or beside an op on other replicas.
  std::shared_ptr<const KernelInfo> kernel{};
  bool prepares = false;                  ///< It only readied an input of the node, and so is no run of it.
  std::chrono::nanoseconds cpu_time{};    ///< For a region: that of its thread, less that of the regions inside.
  std::chrono::nanoseconds background{};  ///< Work that was done ahead on another thread. `duration` leaves it out.
  std::chrono::nanoseconds worker_time{};
  std::chrono::nanoseconds copy_time{};  ///< The part of `duration` that went into changing the layout of inputs.
};

/// A stretch of time in which a worker helped with a node.
struct WorkerRun {
  std::shared_ptr<const NodeInfo> node{};
  std::uint32_t thread = 0;
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds duration{};
};

/// One output of one execution.
struct RecordedOutput {
  std::shared_ptr<const NodeInfo> node{};
  std::int64_t index = 0;
  ValueSummary summary{};
  std::shared_ptr<const std::vector<double>> elements{};
};

/// Whose a block of memory is, if no node took it.
enum class MemoryHolder : std::uint8_t { host, shared_scratch, packed_weights, input, constant };

/// A block of memory being taken or given back: a tensor, an op's scratch, or a slot in a graph's arena.
struct MemoryEvent {
  std::shared_ptr<const NodeInfo> node{};  ///< Which took it; null for the host, and when it is given back.
  std::chrono::nanoseconds time{};
  std::int64_t bytes = 0;   ///< Negative when it is given back.
  std::uint64_t block = 0;  ///< Unique among the blocks that are live.
  bool existing = false;    ///< It was live before the recording began, so the event only names its holder.
  MemoryHolder holder = MemoryHolder::host;
};

}  // namespace detail

/// The record of one run.
struct RecordedRun {
  std::vector<detail::Execution> executions{};  ///< In the order in which they started.
  std::int64_t arena_bytes = 0;                 ///< The largest arena that a graph leased.
  std::vector<detail::MemoryEvent> memory{};    ///< Those of the recording thread, in order.
  std::int64_t live_bytes_before = 0;           ///< In the whole process, when the recording began.
  std::int64_t heap_allocations = 0;            ///< All that the thread made for tensors and arenas, in a node or not.
  std::chrono::nanoseconds duration{};  ///< Its wall time. If it is 0, the executions' times together stand for it.
  bool partial = false;                 ///< A function was asked for only some of its results.
  std::int64_t unseen_runs = 0;  ///< Runs whose ops are not among the executions, such as those of other replicas.
  std::vector<detail::Execution> phases{};  ///< They hold the time that the executions leave. The first spans the run.
  std::vector<detail::WorkerRun> workers{};
  std::vector<detail::RecordedOutput> outputs{};  ///< In the order in which they were made.
  int threads = 1;                                ///< What `num_threads()` was.
};
/// The manual's name for it. In the library, to trace is to build a graph.
using Trace = RecordedRun;

/// While it lives, records every op and graph that this thread runs. Recorders nest: an outer one also gets what an
/// inner one saw. Destroy it on the thread that made it.
class TraceRecorder {
 public:
  TraceRecorder();
  TraceRecorder(const TraceRecorder&) = delete;
  TraceRecorder& operator=(const TraceRecorder&) = delete;
  ~TraceRecorder();

  /// Stops recording and returns the trace; later calls return an empty one.
  [[nodiscard]] Trace finish();

 private:
  std::unique_ptr<detail::Recording> recording_;
};

}  // namespace tinyml
