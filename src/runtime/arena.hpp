// The working memory of one graph run.
#pragma once
#include <cstddef>

namespace tinyml::detail {

/// A lease on at least `bytes` of memory. All graphs share the idle arenas, so the process holds one for each run that
/// overlaps another, rather than one for each graph.
class ArenaLease {
 public:
  /// `table_bytes` more follow, for the run's bookkeeping. They do not count as live.
  ArenaLease(std::size_t bytes, std::size_t table_bytes);
  ArenaLease(const ArenaLease&) = delete;
  ArenaLease& operator=(const ArenaLease&) = delete;
  ~ArenaLease();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::byte* tables() const { return data_ + bytes_; }

 private:
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace tinyml::detail
