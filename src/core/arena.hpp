// The working memory of one graph run.
#pragma once
#include <cstddef>

namespace tinyml::detail {

/// A lease on at least `bytes` of memory. All graphs share the idle arenas, so the process holds one for each run that
/// overlaps another, rather than one for each graph.
class ArenaLease {
 public:
  explicit ArenaLease(std::size_t bytes);
  ArenaLease(const ArenaLease&) = delete;
  ArenaLease& operator=(const ArenaLease&) = delete;
  ~ArenaLease();

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::byte* data_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace tinyml::detail
