// How a kernel spreads its work over the process's thread pool.
#pragma once
#include <cstdint>

#include "tinyml/core/function_ref.hpp"

namespace tinyml {

/// The indices [begin, end).
struct IndexRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] constexpr std::int64_t size() const { return end - begin; }
};

namespace detail {

/// Part `shard` of [0, count) cut into `shards` nearly equal parts, at multiples of `multiple`.
[[nodiscard]] constexpr IndexRange shard_range(std::int64_t count, int shard, int shards, std::int64_t multiple = 1) {
  const std::int64_t units = (count + multiple - 1) / multiple;
  const std::int64_t begin = units * shard / shards * multiple;
  const std::int64_t end = units * (shard + 1) / shards * multiple;
  return {begin < count ? begin : count, end < count ? end : count};
}

}  // namespace detail

/// A kernel's right to cut its work into up to `count()` shards. The cut depends only on that count, never on which
/// threads are free, so results are repeatable; scratch memory and partial sums are indexed by shard.
class Workers {
 public:
  explicit constexpr Workers(int count = 1) : count_(count) {}

  [[nodiscard]] constexpr int count() const { return count_; }

  /// How many shards are worth it for work that takes about `nanoseconds` on one core and has `items` separable parts.
  [[nodiscard]] constexpr int shards_for(double nanoseconds, std::int64_t items) const {
    // Handing a shard to a spinning worker and waiting for it costs about a microsecond.
    constexpr double least_shard_nanoseconds = 2500;
    const double worthwhile = nanoseconds / least_shard_nanoseconds;
    const int most = items < count_ ? static_cast<int>(items) : count_;
    const int shards = worthwhile < most ? static_cast<int>(worthwhile) : most;
    return shards < 1 ? 1 : shards;
  }

  /// Calls `task(shard)` for each shard in [0, shards) and waits for all. If tasks throw, one exception is rethrown.
  /// They run on the caller alone when the pool is busy, so a task must never wait for another.
  void run(int shards, FunctionRef<void(int)> task) const;

  /// Calls `task` on parts of [0, count), cut at multiples of `multiple`. Small work runs inline.
  void for_ranges(std::int64_t count, double nanoseconds_per_item, FunctionRef<void(IndexRange)> task,
                  std::int64_t multiple = 1) const {
    const int shards = shards_for(static_cast<double>(count) * nanoseconds_per_item, (count + multiple - 1) / multiple);
    run(shards, [&](int shard) { task(detail::shard_range(count, shard, shards, multiple)); });
  }

 private:
  int count_;
};

}  // namespace tinyml
