// How the thread pool tells a recording of its workers, and how any thread tells the host's listener of a span.
#pragma once
#include <atomic>
#include <cstdint>

#include "tinyml/core/host.hpp"

namespace tinyml::detail {

inline constinit std::atomic<SpanListener*> span_listener = nullptr;

/// A span for the listener, if there is one. `node` may be null.
class AnnouncedSpan {
 public:
  explicit AnnouncedSpan(const NodeInfo* node)
      : listener_(node == nullptr ? nullptr : span_listener.load(std::memory_order_acquire)), node_(node) {
    if (listener_ != nullptr) listener_->begin(*node_);
  }
  AnnouncedSpan(const AnnouncedSpan&) = delete;
  AnnouncedSpan& operator=(const AnnouncedSpan&) = delete;
  ~AnnouncedSpan() {
    if (listener_ != nullptr) listener_->end(*node_);
  }

 private:
  SpanListener* listener_;
  const NodeInfo* node_;
};

/// Threads are numbered as they first ask.
[[nodiscard]] inline std::uint32_t thread_number() {
  static constinit std::atomic<std::uint32_t> threads = 0;
  static thread_local const std::uint32_t number = threads++;
  return number;
}

/// Its times are those of `read_ticks`.
struct WorkerSpan {
  std::uint32_t thread = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Is told of the shards that other threads have run for this one.
class WorkerWatch {
 public:
  static inline constinit thread_local WorkerWatch* current = nullptr;

  virtual void add_worker(const WorkerSpan& span) noexcept = 0;

  const NodeInfo* running = nullptr;  ///< What the shards are for, if that is known.

 protected:
  ~WorkerWatch() = default;
};

}  // namespace tinyml::detail
