// Logs what one thread runs. It does as little as it can, and leaves the rest to whoever reads the log.
#pragma once
#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>

#include "core/hooks.hpp"
#include "recording/run_log.hpp"

namespace tinyml::detail {

[[nodiscard]] inline std::chrono::nanoseconds steady_time() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

/// Records the calling thread from its construction to `finish`. Whatever it is told, the ones around it are told too.
/// If the log cannot grow, it stops short: the host's work goes on.
class Recording {
 public:
  /// This thread's latest. Unlike `Modes::recording`, no scope hides it, so it sees all memory.
  static inline constinit thread_local Recording* innermost = nullptr;

  Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// Later calls return an empty log.
  [[nodiscard]] RunLog finish();

  /// Executes an eager op.
  [[nodiscard]] TensorList run_op(NodeSite& site, const Op& op, TensorSpan inputs, SpecSpan input_specs,
                                  SpecSpan output_specs);
  /// An eager read, which counts once in each run.
  void add_read(const Variable& variable, const Tensor& value);

  /// A graph's node. The thread is filled in, and so is a start of 0.
  void add(const Execution& execution);
  /// The same for records that are only pointed to. `keep` their owner first.
  void add_fixed(std::span<const Execution> executions);
  /// The first gets the times and the requests of `work`, and the others its start.
  void add_measured(std::span<const Execution> executions, const Execution& work);
  void keep(std::shared_ptr<const void> owner);
  void add_arena(std::int64_t bytes);
  /// What a graph does in its arena, and which other blocks it writes. A `writer` is measured later; a slot
  /// without one is shared.
  void take_slot(const void* address, std::int64_t bytes, const Execution* writer);
  void release_slot(const void* address);
  void claim(const void* address, const Execution* writer);

  /// For the allocator.
  void add_allocation(const void* address, std::size_t bytes) noexcept;
  void add_release(const void* address, std::size_t bytes) noexcept;
  void add_heap_allocation() noexcept;
  /// The end of a message that lists the largest live tensors and their makers; empty if nothing records.
  [[nodiscard]] static std::string live_tensors_text();

  /// These log an entry if this thread is recording, and return whether it is.
  static bool mark(RunLog::Entry entry, std::uint64_t argument = 0) noexcept;
  static bool begin_region(std::string_view name, const SourceLocation& location);
  static void end_region() noexcept;

  /// Tells this thread's recordings of a run whose ops they will not see. It neither locks nor allocates, and reads no
  /// thread-local variable unless some thread records.
  static void note_unseen_run() noexcept {
    if (linked_count.load(std::memory_order_relaxed) != 0) count_unseen_run();
  }

 private:
  static inline constinit std::atomic<int> linked_count = 0;
  static void count_unseen_run() noexcept;

  template <typename... Words>
  void log_entry(RunLog::Entry entry, std::uint64_t argument, Words... words) noexcept;
  /// Null if the log is full.
  [[nodiscard]] std::uint64_t* reserve(std::size_t words) noexcept;
  [[nodiscard]] bool grow(std::size_t words) noexcept;
  [[nodiscard]] std::uint32_t number_of(NodeSite& site);
  /// Makes the log readable.
  void seal();
  void unlink();

  Recording* outer_;
  bool linked_;
  bool full_ = false;
  std::uint64_t id_;
  std::uint64_t* next_ = nullptr;
  std::uint64_t* limit_ = nullptr;
  RunLog log_;
};

/// The record of a variable, a constant or an input being handed on.
[[nodiscard]] Execution source_execution(const NodeInfoPointer& info);

}  // namespace tinyml::detail
