// The timing loop.
#include "tinyml/bench/state.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <utility>

#include "bench/report.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t least_calls = 5;
// Reading the clock takes some 30 ns, which is under 0.5% of a sample this long.
constexpr std::chrono::microseconds least_sample{8};

Seconds process_cpu_time() {
  std::timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Seconds median_of(std::vector<Seconds> samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace

State::State(std::string name, Seconds min_time) : min_time_(min_time), result_{.name = std::move(name)} {}

void State::measure(FunctionRef<void(std::int64_t)> repeat, const TimeOptions& options) {
  if (result_.iterations > 0) throw StateError("benchmark '{}' called time() twice", result_.name);
  if (options.iter_volume < 0 || options.warmup < 0 || options.iterations < 0) {
    throw ValueError("benchmark '{}': iter_volume, warmup and iterations must be 0 or more, got {}, {} and {}",
                     result_.name, options.iter_volume, options.warmup, options.iterations);
  }
  repeat(options.warmup);

  const bool fixed = options.iterations > 0;
  std::vector<Seconds> samples;
  Seconds total{};
  std::int64_t calls = 0;
  std::int64_t group = 1;
  const Seconds cpu_start = process_cpu_time();
  while (fixed ? calls < options.iterations : calls < least_calls || total < min_time_) {
    if (fixed) group = std::min(group, options.iterations - calls);
    const Clock::time_point start = Clock::now();
    repeat(group);
    const Seconds elapsed = Clock::now() - start;
    samples.push_back(elapsed / group);
    total += elapsed;
    calls += group;
    if (elapsed < least_sample && !options.all_times) group *= 2;
  }
  result_.cpu_time = (process_cpu_time() - cpu_start) / calls;
  result_.iterations = calls;
  result_.mean_time = total / calls;
  if (options.all_times) {
    std::vector<Config> seconds;
    seconds.reserve(samples.size());
    for (const Seconds sample : samples) seconds.emplace_back(sample.count());
    set_extra("all_times", std::move(seconds));
    set_counter("total_time", total.count());
  }
  result_.median_time = median_of(std::move(samples));

  if (options.iter_volume == 0) return;
  set_extra("iter_volume", options.iter_volume);
  if (!options.iter_unit.empty()) set_extra("iter_unit", options.iter_unit);
  if (total > Seconds::zero()) {
    set_counter("items_per_second", static_cast<double>(options.iter_volume) / result_.mean_time.count());
  }
}

void State::set_counter(std::string_view name, double value) {
  if (is_record_key(name)) {
    throw ValueError("benchmark '{}': the report uses '{}', so a counter needs another name", result_.name, name);
  }
  if (!std::isfinite(value)) {
    throw ValueError("benchmark '{}': counter '{}' must be finite, got {}", result_.name, name, value);
  }
  std::erase_if(result_.counters, [&](const Result::Counter& counter) { return counter.name == name; });
  result_.counters.push_back({std::string(name), value});
}

void State::set_extra(std::string_view name, Config value) { result_.extras.set(name, std::move(value)); }

const Result& State::result() const {
  if (result_.iterations == 0) throw StateError("benchmark '{}' never called time()", result_.name);
  return result_;
}

}  // namespace tinyml::bench
