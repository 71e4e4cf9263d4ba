// The allocator, the thread pool and the process-wide settings.
#include <atomic>
#include <catch2/catch.hpp>
#include <thread>

#include "support/check_op.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::testing {

TEST_CASE("freed memory is counted, reused, and given back on request", "[core]") {
  constexpr std::int64_t bytes = 1 << 20;
  const auto use_block = [] { return TensorBuilder({bytes}, DType::uint8).build(); };
  release_cached_memory();
  reset_peak_memory();
  const MemoryStats start = memory_stats();
  static_cast<void>(use_block());
  const MemoryStats freed = memory_stats();
  CHECK(freed.live_bytes == start.live_bytes);
  CHECK(freed.peak_bytes == start.live_bytes + bytes);
  static_cast<void>(use_block());
  CHECK(memory_stats().heap_allocations == freed.heap_allocations);
  release_cached_memory();
  CHECK(memory_stats().cached_bytes == 0);
}

TEST_CASE("shards cover a range once, at the multiples asked for", "[core]") {
  const auto [count, shards, multiple] =
      GENERATE(table<std::int64_t, int, std::int64_t>({{0, 2, 1}, {1, 3, 8}, {100, 3, 8}, {7, 7, 1}}));
  std::int64_t next = 0;
  for (int shard = 0; shard < shards; ++shard) {
    const IndexRange range = detail::shard_range(count, shard, shards, multiple);
    CHECK(range.begin == next);
    CHECK((range.end % multiple == 0 || range.end == count));
    next = range.end;
  }
  CHECK(next == count);
}

TEST_CASE("the pool runs each shard once, for nested and concurrent callers", "[core]") {
  const RuntimeGuard guard;
  set_num_threads(3);
  std::atomic<int> sum = 0;
  const auto work = [&] {
    for (int round = 0; round < 100; ++round) {
      Workers(3).run(5, [&](int outer) { Workers(3).run(2, [&](int inner) { sum += outer + inner; }); });
    }
  };
  std::thread other(work);
  work();
  other.join();
  CHECK(sum == 2 * 100 * (2 * 10 + 5));
}

TEST_CASE("an exception in any shard reaches the caller, and the pool goes on", "[core]") {
  const RuntimeGuard guard;
  set_num_threads(3);
  const int failing = GENERATE(0, 1, 2);
  const auto task = [&](int shard) {
    if (shard == failing) throw ValueError("shard {}", shard);
  };
  CHECK_ERROR(Workers(3).run(3, task), ValueError, fmt::format("shard {}", failing));
}

TEST_CASE("settings outside their domain are refused", "[core]") {
  CHECK_ERROR(set_num_threads(-1), ValueError, "-1");
  CHECK_ERROR(set_instruction_set("mmx"), ValueError, "mmx", instruction_sets().front());
}

}  // namespace tinyml::testing
