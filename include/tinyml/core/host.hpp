// What a host program can supply in place of the library's own threads, memory and standard output.
// These settings are process-wide. Change them only while no other thread is inside the library.
#pragma once
#include <cstddef>
#include <string_view>

#include "tinyml/core/function_ref.hpp"

namespace tinyml {

struct NodeInfo;

/// Runs parallel work on the host's threads.
class HostExecutor {
 public:
  HostExecutor() = default;
  HostExecutor(const HostExecutor&) = delete;
  HostExecutor& operator=(const HostExecutor&) = delete;
  virtual ~HostExecutor() = default;

  /// Calls `task(i)` once for each i in [0, count), on any threads and in any order, and returns when all have ended.
  /// Tasks do not throw, wait for each other or call `run`. Several threads may call it at once.
  virtual void run(int count, FunctionRef<void(int)> task) noexcept = 0;
};

/// Ends the library's own threads and gives their work to `executor`, cut into up to `num_threads()` tasks. Null goes
/// back to them. The executor must live until it is replaced.
void set_executor(HostExecutor* executor);

/// Supplies the memory of tensors and of the graphs' arenas. Any thread may call it.
class HostAllocator {
 public:
  HostAllocator() = default;
  HostAllocator(const HostAllocator&) = delete;
  HostAllocator& operator=(const HostAllocator&) = delete;
  virtual ~HostAllocator() = default;

  /// Null refuses. The library then returns the blocks that it has cached, asks once more, and throws MemoryError.
  [[nodiscard]] virtual void* allocate(std::size_t bytes, std::size_t alignment) noexcept = 0;
  /// Gets the sizes that `allocate` got.
  virtual void deallocate(void* block, std::size_t bytes, std::size_t alignment) noexcept = 0;
};

/// Takes new blocks from `allocator`, or with null from the system. Each block goes back to where it came from, so an
/// allocator must live until it is replaced and all that was made meanwhile is destroyed.
void set_allocator(HostAllocator* allocator);

/// Gets the lines that the `verbose` and `debug` options ask for. Any thread may call it.
class LogSink {
 public:
  LogSink() = default;
  LogSink(const LogSink&) = delete;
  LogSink& operator=(const LogSink&) = delete;
  virtual ~LogSink() = default;

  /// One line, without its end.
  virtual void write(std::string_view line) = 0;
};

/// Null goes back to the standard streams. A sink gets no progress bar, and must live until it is replaced.
void set_log_sink(LogSink* sink);
/// Null unless one is set.
[[nodiscard]] LogSink* log_sink();
/// Writes one line to the sink, or else to standard output: for a callback of one's own.
void write_log(std::string_view line);

/// Hears of each span of a profile as it happens, to pass it to the host's own tracer. Both calls are made on the
/// thread that does the work, and the spans of one thread nest.
class SpanListener {
 public:
  SpanListener() = default;
  SpanListener(const SpanListener&) = delete;
  SpanListener& operator=(const SpanListener&) = delete;
  virtual ~SpanListener() = default;

  /// The node lasts until `end` returns. Neither may call the library.
  virtual void begin(const NodeInfo& node) noexcept = 0;
  virtual void end(const NodeInfo& node) noexcept = 0;
};

/// The listener gets the spans of recorded steps, of profiled Runners, and of `prefetch` while any Profiler exists.
/// After it is replaced it still hears the end of each span that it has begun, so it must outlive those.
void set_span_listener(SpanListener* listener);

/// Ends the threads that a threaded OpenBLAS starts when it is loaded, and keeps its work on the calling thread. This
/// affects every user of that OpenBLAS in the process, and none may be inside it, so the library never does it unasked.
void stop_blas_threads();

}  // namespace tinyml
