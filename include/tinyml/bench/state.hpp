// What a benchmark is given to time its work with.
#pragma once
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tinyml/bench/result.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/platform/compiler.hpp"

namespace tinyml::bench {

/// Makes the compiler believe that `value` is read, so that it cannot drop the work that made it.
template <typename T>
void do_not_optimize(const T& value) {
  detail::pretend_to_read(&value);
}

/// Both clocks, from the moment that it is made.
class Stopwatch {
 public:
  Stopwatch();

  [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }
  /// Summed over all threads of the process.
  [[nodiscard]] Seconds cpu_elapsed() const;

 private:
  Seconds cpu_start_;
  std::chrono::steady_clock::time_point start_;
};

struct TimeOptions {
  std::int64_t iter_volume = 0;  ///< How many items one call handles; above 0, the throughput is reported.
  std::string iter_unit{};       ///< What the items are: "examples".
  std::int64_t warmup = 3;       ///< Untimed calls first.
  /// Exactly so many timed calls. With 0, calls go on until the run's least time has passed, and number at least five.
  std::int64_t iterations = 0;
  /// Times each call alone, and reports the seconds of each as the extra `all_times`, and their sum as `total_time`.
  bool all_times = false;
  std::function<void()> setup{};  ///< Runs before each call, outside the clock.
};

/// What a run asks of each benchmark.
struct Settings {
  Seconds min_time{0.5};
  bool quick = false;
  bool profile = false;
  Config arguments = Config::object();  ///< This benchmark's place in a sweep.
};

/// A benchmark builds its model and data, and then calls `time` once: on this state, or on each of its parts.
class State {
 public:
  explicit State(std::string name, Settings settings = {});

  /// Whether the run is only a check, so that the benchmark should cut its data and iterations.
  [[nodiscard]] bool quick() const { return settings_.quick; }
  /// The value of a parameter of `Suite::sweep`. Each throws ValueError for another name, or another kind of value:
  /// `argument` takes any whole number, and `real_argument` any number.
  [[nodiscard]] std::int64_t argument(std::string_view name) const;
  [[nodiscard]] double real_argument(std::string_view name) const;
  [[nodiscard]] const std::string& text_argument(std::string_view name) const;

  /// Calls `work` again and again. Whatever it returns is kept from the optimizer. Calls too short for the clock are
  /// timed in small groups. Throws StateError if the record has times already, and ValueError for a negative option.
  template <typename Work>
  void time(Work&& work, const TimeOptions& options = {}) {
    const auto repeat = [&](std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) {
        if constexpr (std::is_void_v<decltype(work())>) {
          work();
          do_not_optimize(count);
        } else {
          do_not_optimize(work());
        }
      }
    };
    measure(repeat, options);
  }

  /// In place of `time`, for a benchmark that reads a Stopwatch itself: adds the time of one call, or the mean of
  /// several. Throws ValueError unless the times are finite and not negative, and the count is positive.
  void add_time(Seconds time, Seconds cpu_time, std::int64_t calls = 1);
  /// In place of `time`: takes over what another process measured. Throws StateError, with its message, if that failed.
  void adopt(const Result& result);
  /// With `add_time`: runs `work` under the profiler if the run asks for profiles, and otherwise not at all.
  void profile(FunctionRef<void()> work);

  /// A further record of this benchmark, named "<benchmark>/<name>". The same name gives the same part.
  State& part(std::string_view name);

  /// Adds or replaces a named number. Throws ValueError if it is not finite, or for a name that the report uses.
  void set_counter(std::string_view name, double value);
  /// Adds or replaces a note that goes into the JSON report, such as a batch size.
  void set_extra(std::string_view name, Config value);

  /// Throws StateError until the record has a time.
  [[nodiscard]] Result result() const;
  /// Its own record, unless it has only parts, and then theirs.
  [[nodiscard]] std::vector<Result> results() const;

 private:
  void measure(FunctionRef<void(std::int64_t)> repeat, const TimeOptions& options);

  Settings settings_;
  Result result_;
  Seconds total_{};
  Seconds cpu_total_{};
  std::list<State> parts_;
};

}  // namespace tinyml::bench
