// One record of a benchmark run.
#pragma once
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/core/config.hpp"

namespace tinyml::bench {

using Seconds = std::chrono::duration<double>;

/// Times are those of one call.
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
  /// Every timing, in order. Calls too short for the clock have one for each small group.
  std::vector<Seconds> times{};
  /// The most bytes that tensors and graphs held at once, from the start of the benchmark to the end of this timing.
  std::int64_t peak_bytes = 0;
  std::string profile{};       ///< Of one further call, if the run asked for it.
  std::string error{};         ///< Why the benchmark failed. It then has no times.
  bool has_peak_bytes = true;  ///< False for a record of Google Benchmark's own, which does not measure it.

  [[nodiscard]] bool failed() const { return !error.empty(); }
  /// The time that this share of `times` stays under: 0 gives the least, and 1 the greatest.
  [[nodiscard]] Seconds quantile(double share) const;
  /// Half the range of the middle half of the times, over the median.
  [[nodiscard]] double spread() const;
  /// Throws ValueError if there is none of this name.
  [[nodiscard]] double counter(std::string_view counter_name) const;
};

}  // namespace tinyml::bench
