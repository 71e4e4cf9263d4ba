// The memory that a loop with no bound on its steps keeps for its gradient.
#pragma once
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tinyml/core/allocator.hpp"

namespace tinyml::detail {

/// Owns the histories that this thread finishes while it lives.
class HistoryScope {
 public:
  HistoryScope() : outer_(std::exchange(innermost, this)) {}
  HistoryScope(const HistoryScope&) = delete;
  HistoryScope& operator=(const HistoryScope&) = delete;
  ~HistoryScope() { innermost = outer_; }

  /// Gives `entries` to the innermost scope, and returns the value that stands for them in a graph.
  [[nodiscard]] static std::int64_t keep(Block entries) {
    innermost->blocks_.push_back(std::move(entries));
    return reinterpret_cast<std::intptr_t>(innermost->blocks_.back().data());
  }
  [[nodiscard]] static const std::byte* entries_of(std::int64_t history) {
    return reinterpret_cast<const std::byte*>(history);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  static inline constinit thread_local HistoryScope* innermost = nullptr;

  HistoryScope* outer_;
  PooledVector<Block> blocks_;
};

}  // namespace tinyml::detail
