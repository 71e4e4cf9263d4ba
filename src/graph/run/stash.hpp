// The memory that a loop with no bound on its steps keeps for its gradient.
#pragma once
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tinyml/core/allocator.hpp"

namespace tinyml::detail {

/// Owns the stashes that this thread finishes while it lives.
class StashScope {
 public:
  StashScope() : outer_(std::exchange(innermost, this)) {}
  StashScope(const StashScope&) = delete;
  StashScope& operator=(const StashScope&) = delete;
  ~StashScope() { innermost = outer_; }

  /// Gives `entries` to the innermost scope, and returns the value that stands for them in a graph.
  [[nodiscard]] static std::int64_t keep(Block entries) {
    innermost->blocks_.push_back(std::move(entries));
    return reinterpret_cast<std::intptr_t>(innermost->blocks_.back().data());
  }
  [[nodiscard]] static const std::byte* entries_of(std::int64_t stash) {
    return reinterpret_cast<const std::byte*>(stash);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  static inline constinit thread_local StashScope* innermost = nullptr;

  StashScope* outer_;
  PooledVector<Block> blocks_;
};

}  // namespace tinyml::detail
