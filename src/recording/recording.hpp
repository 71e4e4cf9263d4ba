// Logs what one thread runs. It does as little as it can, and leaves the rest to whoever reads the log.
#pragma once
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/hooks.hpp"
#include "recording/run_log.hpp"

namespace tinyml::detail {

[[nodiscard]] inline std::chrono::nanoseconds steady_time() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

/// Records the calling thread from its construction to `finish`. Whatever it is told, the ones around it are told too.
/// If the log cannot grow, it stops short: the host's work goes on.
class Recording final : public WorkerWatch {
 public:
  /// What a graph's step asked for.
  struct StepWork {
    bool prepares = false;
    std::int64_t requested_bytes = 0;
    std::int64_t residual_bytes = 0;
    std::int64_t heap_allocations = 0;
  };

  /// While one lives anywhere, the threads that read data ahead record their work.
  class Interest {
   public:
    Interest() { ++count_of(RecordedValues::none); }
    Interest(const Interest&) = delete;
    Interest& operator=(const Interest&) = delete;
    ~Interest() { --count_of(values_); }

    [[nodiscard]] RecordedValues values() const { return values_; }
    void set_values(RecordedValues values) {
      ++count_of(values);
      --count_of(values_.exchange(values));
    }
    /// The most that any asks for; nothing if there is none.
    [[nodiscard]] static std::optional<RecordedValues> of_all() {
      for (const RecordedValues values : {RecordedValues::elements, RecordedValues::summaries, RecordedValues::none}) {
        if (count_of(values).load(std::memory_order_relaxed) != 0) return values;
      }
      return std::nullopt;
    }

   private:
    [[nodiscard]] static std::atomic<int>& count_of(RecordedValues values) {
      return counts[static_cast<std::size_t>(values)];
    }

    static inline constinit std::array<std::atomic<int>, 3> counts{};
    std::atomic<RecordedValues> values_ = RecordedValues::none;
  };

  /// This thread's latest. Unlike `Modes::recording`, no scope hides it, so it sees all memory.
  static inline constinit thread_local Recording* innermost = nullptr;

  explicit Recording(RecordedValues values = RecordedValues::none);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// Whether any thread records. It reads no thread-local variable, which in a plug-in may allocate.
  [[nodiscard]] static bool anywhere() { return linked_count.load(std::memory_order_relaxed) != 0; }
  /// Whether this or one around it keeps values.
  [[nodiscard]] bool wants_values() const {
    return values_ != RecordedValues::none || (outer_ != nullptr && outer_->wants_values());
  }

  /// Later calls return an empty log.
  [[nodiscard]] RunLog finish();

  /// Executes an eager op.
  [[nodiscard]] TensorList run_op(NodeSite& site, const Op& op, TensorSpan inputs, SpecSpan input_specs,
                                  SpecSpan output_specs);
  /// An eager read, which counts once in each run.
  void add_read(const Variable& variable, const Tensor& value);

  /// Nodes of a graph that take no time. The records are only pointed to, so `keep` their owner first.
  void add_fixed(std::span<const Execution> executions);
  /// A graph's step begins with the first, and ends with one of the other two. Steps may nest.
  void begin_step(std::uint64_t ticks);
  /// The first of the executions gets the time and the requests, and the others were fused into it.
  void end_step(std::uint64_t ticks, std::span<const Execution> executions, const StepWork& work);
  void drop_step(bool failed);
  /// `new_nodes` are those of its nodes that no log has kept before.
  void keep(const std::shared_ptr<const void>& owner, std::size_t new_nodes);
  void add_arena(std::int64_t bytes);
  /// What a graph does in its arena, and which other blocks it writes. A `writer` is measured later; a slot
  /// without one is shared.
  void take_slot(const void* address, std::int64_t bytes, const Execution* writer);
  void release_slot(const void* address);
  void claim(const void* address, const Execution* writer);
  /// A block that a graph reads.
  void hold(const void* address, std::int64_t bytes, MemoryHolder holder);
  /// The outputs of a graph's node, or with null those of the latest eager op or read.
  void add_outputs(const NodeInfoPointer& node, std::span<const TensorView> outputs);
  /// What another thread did to make the thing that the open region has waited for.
  void add_background(const std::shared_ptr<const RunLog>& log);

  void add_worker(const WorkerSpan& span) noexcept override;

  /// For the allocator.
  void add_allocation(const void* address, std::size_t bytes) noexcept;
  void add_release(const void* address, std::size_t bytes) noexcept;
  void add_heap_allocation() noexcept;
  /// The end of a message that lists the largest live tensors and their makers; empty if nothing records.
  [[nodiscard]] static std::string live_tensors_text();

  /// Logs an entry if this thread is recording, and returns whether it is.
  static bool mark(RunLog::Entry entry, std::uint64_t argument = 0) noexcept;

  /// Begins a region or a phase, and returns a number other than 0 for `end_span`.
  [[nodiscard]] static std::uint64_t begin_span(NodeSite& site, RunLog::Entry entry);
  /// One inside another is left out.
  [[nodiscard]] static std::uint64_t begin_dispatch();
  /// Spans that began after this one and have not ended are cut in two.
  static void end_span(std::uint64_t span) noexcept;

 private:
  struct OpenSpan {
    std::uint64_t number = 0;
    RunLog::Entry entry{};
    const LoggedSite* site = nullptr;
    bool is_dispatch = false;
    bool announced = false;
    SpanListener* listener = nullptr;
    std::chrono::nanoseconds cpu_start{};  ///< Moved on by the time of the regions inside.
    std::chrono::nanoseconds cpu_begin{};
  };

  static inline constinit std::atomic<int> linked_count = 0;

  [[nodiscard]] static std::uint64_t begin_span(NodeSite& site, RunLog::Entry entry, bool is_dispatch);
  /// These two take the place of a span among the open ones.
  void enter(std::size_t place) noexcept;
  void leave(std::size_t place) noexcept;

  /// To this log alone, and to all.
  template <typename... Words>
  void write(RunLog::Entry entry, std::uint64_t argument, Words... words) noexcept;
  template <typename... Words>
  void log_entry(RunLog::Entry entry, std::uint64_t argument, Words... words) noexcept;
  /// Null if the log is full.
  [[nodiscard]] std::uint64_t* reserve(std::size_t words) noexcept;
  [[nodiscard]] bool grow(std::size_t words) noexcept;
  /// Counts an execution of the site, and keeps it alive.
  [[nodiscard]] std::uint64_t word_of(NodeSite& site);
  void keep_here(const std::shared_ptr<const void>& owner);
  void count_executions(std::size_t count);
  /// Makes the log readable.
  void seal();
  void unlink();

  Recording* outer_;
  RecordedValues values_;
  bool linked_;
  const void* sites_kept_ = nullptr;
  std::uint64_t* next_ = nullptr;
  std::uint64_t* limit_ = nullptr;
  std::vector<OpenSpan> open_;
  RunLog log_;
};

/// The record of a variable, a constant or an input being handed on.
[[nodiscard]] Execution source_execution(const NodeInfoPointer& info);

}  // namespace tinyml::detail
