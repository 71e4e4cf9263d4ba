// Measures the two roofs of a roofline plot: multiply-adds in registers, and reading from main memory.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "backends/cpu/kernels/simd/peak.hpp"
#include "profiler/advice/checkers.hpp"
#include "profiler/records/profile_data.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/workers.hpp"
#include "tinyml/profiler/profile_tree.hpp"

namespace tinyml {
namespace {

/// The best rate of several trials, in each of which every thread does `work` and says how much that was.
double best_rate(int trials, FunctionRef<std::int64_t(int shard)> work) {
  const Workers workers(num_threads());
  double best = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::atomic<std::int64_t> done = 0;
    const auto start = std::chrono::steady_clock::now();
    workers.run(workers.count(), [&](int shard) { done += work(shard); });
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(done) / elapsed.count());
  }
  return best;
}

}  // namespace

MachinePeak measure_machine() {
  MachinePeak peak{.threads = num_threads(), .instruction_set = instruction_set()};
  peak.float_ops_per_second = best_rate(20, [](int /*shard*/) { return kernels::multiply_add_burst(1'000'000); });
  // Larger than the caches that one process is likely to get.
  const std::vector<float> memory(std::size_t{32} << 20U, 1.0f);
  peak.bytes_per_second = best_rate(5, [&](int shard) {
    const IndexRange range = detail::shard_range(std::ssize(memory), shard, peak.threads, 1024);
    return kernels::read_burst(memory.data() + range.begin, range.size());
  });
  return peak;
}

MachinePeak detail::machine_for(const Profiler& profiler) {
  if (const ProfileData::Access records(profiler);
      records->machine.threads != 0 || records->from_file || records->steps.empty())
    return records->machine;
  static std::mutex mutex;
  static MachinePeak& measured = *new MachinePeak();  // Never destroyed: static destructors may use it.
  const std::scoped_lock lock(mutex);
  if (measured.threads != num_threads() || measured.instruction_set != instruction_set()) measured = measure_machine();
  return measured;
}

}  // namespace tinyml
