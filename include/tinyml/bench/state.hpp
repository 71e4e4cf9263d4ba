// What a benchmark is given to time its work with, and what it reports.
#pragma once
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tinyml/core/config.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::bench {

using Seconds = std::chrono::duration<double>;

/// Makes the compiler believe that `value` is read, so that it cannot drop the work that made it.
template <typename T>
void do_not_optimize(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

struct TimeOptions {
  std::int64_t iter_volume = 0;  ///< How many items one call handles; above 0, the throughput is reported.
  std::string iter_unit{};       ///< What the items are: "examples".
  std::int64_t warmup = 3;       ///< Untimed calls first.
  /// Exactly so many timed calls. With 0, calls go on until the run's least time has passed, and number at least five.
  std::int64_t iterations = 0;
  /// Times each call alone, and reports the seconds of each as the extra `all_times`, and their sum as `total_time`.
  bool all_times = false;
};

/// One record of a run. Times are those of one call.
struct Result {
  struct Counter {
    std::string name{};
    double value = 0;
  };

  std::string name{};
  std::int64_t iterations = 0;
  Seconds median_time{};
  Seconds mean_time{};
  Seconds cpu_time{};  ///< The mean, summed over all threads of the process.
  std::vector<Counter> counters{};
  Config extras = Config::object();
};

/// A benchmark builds its model and data, and then calls `time` once.
class State {
 public:
  State(std::string name, Seconds min_time);

  /// Calls `work` again and again. Whatever it returns is kept from the optimizer. Calls too short for the clock are
  /// timed in small groups. Throws StateError if it was called before, and ValueError for a negative option.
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

  /// Adds or replaces a named number. Throws ValueError if it is not finite, or for a name that the report uses.
  void set_counter(std::string_view name, double value);
  /// Adds or replaces a note that goes into the JSON report, such as a batch size.
  void set_extra(std::string_view name, Config value);

  /// Throws StateError until `time` has been called.
  [[nodiscard]] const Result& result() const;

 private:
  void measure(FunctionRef<void(std::int64_t)> repeat, const TimeOptions& options);

  Seconds min_time_;
  Result result_;
};

}  // namespace tinyml::bench
