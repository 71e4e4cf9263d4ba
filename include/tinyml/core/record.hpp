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

enum class NodeKind : std::uint8_t { op, variable, constant, input, region };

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
};

namespace detail {

class Recording;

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
};

/// A block of memory being taken or given back: a tensor, an op's scratch, or a slot in a graph's arena.
struct MemoryEvent {
  std::shared_ptr<const NodeInfo> node{};  ///< Which took it; null for the host, and when it is given back.
  std::chrono::nanoseconds time{};
  std::int64_t bytes = 0;   ///< Negative when it is given back.
  std::uint64_t block = 0;  ///< Unique among the blocks that are live.
  bool existing = false;    ///< It was live before the recording began, so the event only names its holder.
  bool shared = false;      ///< It has no node, as it is scratch that the ops of a graph share.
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
  std::int64_t unseen_runs = 0;  ///< Runs whose ops are not among the executions: a Runner's, or other replicas'.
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
