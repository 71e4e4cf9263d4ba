// The timing loop.
#include "tinyml/bench/state.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bench/formats.hpp"
#include "platform/clock.hpp"
#include "tinyml/core/allocator.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::bench {
namespace {

constexpr std::int64_t least_calls = 5;
// Reading the clock takes some 30 ns, which is under 0.5% of a sample this long.
constexpr std::chrono::microseconds least_sample{8};

/// `read` is the `as_` function of Config for the kind that is wanted.
template <typename Value>
Value swept_value(const std::string& benchmark, const Config& arguments, std::string_view name,
                  Value (Config::*read)() const) {
  const Config* value = arguments.find(name);
  if (value == nullptr)
    throw ValueError("benchmark '{}' has no parameter '{}'; its arguments are {}", benchmark, name, arguments);
  try {
    return (value->*read)();
  } catch (const ValueError& error) {
    throw ValueError("benchmark '{}': parameter '{}': {}; read it with {}", benchmark, name, error.message(),
                     value->is_string()                    ? "text_argument"
                     : value->kind() == Config::Kind::real ? "real_argument"
                                                           : "argument");
  }
}

}  // namespace

Stopwatch::Stopwatch() : cpu_start_(detail::process_cpu_time()), start_(std::chrono::steady_clock::now()) {}

Seconds Stopwatch::cpu_elapsed() const { return detail::process_cpu_time() - cpu_start_; }

State::State(std::string name, Settings settings)
    : settings_(std::move(settings)), result_{.name = std::move(name), .extras = settings_.arguments} {
  if (settings_.quick) set_extra("quick", true);
}

std::int64_t State::argument(std::string_view name) const {
  return swept_value(result_.name, settings_.arguments, name, &Config::as_integer);
}

double State::real_argument(std::string_view name) const {
  return swept_value(result_.name, settings_.arguments, name, &Config::as_real);
}

const std::string& State::text_argument(std::string_view name) const {
  return swept_value(result_.name, settings_.arguments, name, &Config::as_string);
}

void State::measure(FunctionRef<void(std::int64_t)> repeat, const TimeOptions& options) {
  if (result_.iterations > 0) throw StateError("benchmark '{}' called time() twice", result_.name);
  if (options.iter_volume < 0 || options.warmup < 0 || options.iterations < 0) {
    throw ValueError("benchmark '{}': iter_volume, warmup and iterations must be 0 or more, got {}, {} and {}",
                     result_.name, options.iter_volume, options.warmup, options.iterations);
  }
  Seconds setup_cpu_time{};
  const auto set_up = [&] {
    if (!options.setup) return;
    const Stopwatch watch;
    options.setup();
    setup_cpu_time += watch.cpu_elapsed();
  };
  for (std::int64_t i = 0; i < options.warmup; ++i) {
    set_up();
    repeat(1);
  }

  const bool fixed = options.iterations > 0;
  // A long set-up for short work would otherwise never fill the least time.
  const Seconds most_time = 10 * settings_.min_time;
  std::int64_t& calls = result_.iterations;
  std::int64_t group = 1;
  setup_cpu_time = {};
  const Stopwatch whole;
  while (fixed ? calls < options.iterations
               : calls < least_calls || (total_ < settings_.min_time && whole.elapsed() < most_time)) {
    if (fixed) group = std::min(group, options.iterations - calls);
    set_up();
    const auto start = std::chrono::steady_clock::now();
    repeat(group);
    const Seconds elapsed = std::chrono::steady_clock::now() - start;
    result_.times.push_back(elapsed / group);
    total_ += elapsed;
    calls += group;
    if (elapsed < least_sample && !options.setup && !options.all_times) group *= 2;
  }
  cpu_total_ = whole.cpu_elapsed() - setup_cpu_time;
  result_.peak_bytes = memory_stats().peak_bytes;
  if (settings_.profile) set_up();
  profile([&] { repeat(1); });

  if (options.all_times) {
    std::vector<Config> seconds;
    seconds.reserve(result_.times.size());
    for (const Seconds time : result_.times) seconds.emplace_back(time.count());
    set_extra("all_times", std::move(seconds));
    set_counter("total_time", total_.count());
  }
  if (options.iter_volume == 0) return;
  set_extra("iter_volume", options.iter_volume);
  if (!options.iter_unit.empty()) set_extra("iter_unit", options.iter_unit);
  if (total_ > Seconds::zero())
    set_counter("items_per_second", static_cast<double>(options.iter_volume) / (total_ / calls).count());
}

void State::add_time(Seconds time, Seconds cpu_time, std::int64_t calls) {
  const auto is_valid = [](Seconds seconds) { return std::isfinite(seconds.count()) && seconds >= Seconds::zero(); };
  if (!is_valid(time) || !is_valid(cpu_time) || calls < 1) {
    throw ValueError("benchmark '{}': expected times of 0 or more and a positive count, got {} s, {} s and {}",
                     result_.name, time.count(), cpu_time.count(), calls);
  }
  result_.times.push_back(time);
  result_.iterations += calls;
  result_.peak_bytes = memory_stats().peak_bytes;
  total_ += time * calls;
  cpu_total_ += cpu_time * calls;
}

void State::adopt(const Result& result) {
  if (result.failed()) throw StateError("{}", result.error);
  const std::string name = result_.name;
  result_ = result;
  result_.name = name;
  total_ = result.mean_time * result.iterations;
  cpu_total_ = result.cpu_time * result.iterations;
}

void State::profile(FunctionRef<void()> work) {
  if (!settings_.profile) return;
  Profiler profiler;
  {
    const auto step = profiler.record();
    work();
  }
  result_.profile = fmt::format("{}", profiler.profile(View::op, {.order_by = ProfileColumn::micros}));
}

State& State::part(std::string_view name) {
  std::string whole = fmt::format("{}/{}", result_.name, name);
  const auto found =
      std::find_if(parts_.begin(), parts_.end(), [&](const State& each) { return each.result_.name == whole; });
  return found != parts_.end() ? *found : parts_.emplace_back(std::move(whole), settings_);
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

Result State::result() const {
  if (result_.iterations == 0) throw StateError("benchmark '{}' never called time()", result_.name);
  Result result = result_;
  result.median_time = result.quantile(0.5);
  result.mean_time = total_ / result.iterations;
  result.cpu_time = cpu_total_ / result.iterations;
  return result;
}

std::vector<Result> State::results() const {
  std::vector<Result> all;
  if (result_.iterations > 0 || parts_.empty()) all.push_back(result());
  for (const State& each : parts_) {
    for (Result& inner : each.results()) all.push_back(std::move(inner));
  }
  return all;
}

}  // namespace tinyml::bench
