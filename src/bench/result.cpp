#include "tinyml/bench/result.hpp"

#include <algorithm>

#include "tinyml/core/error.hpp"

namespace tinyml::bench {

Seconds Result::quantile(double share) const {
  if (!(share >= 0 && share <= 1)) throw ValueError("quantile: expected a share from 0 to 1, got {}", share);
  if (times.empty()) return median_time;
  std::vector<Seconds> sorted = times;
  std::sort(sorted.begin(), sorted.end());
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return sorted[below] +
         (sorted[std::min(below + 1, sorted.size() - 1)] - sorted[below]) * (place - static_cast<double>(below));
}

double Result::spread() const {
  return median_time > Seconds::zero() ? (quantile(0.75) - quantile(0.25)) / (2 * median_time) : 0;
}

double Result::counter(std::string_view counter_name) const {
  for (const Counter& each : counters) {
    if (each.name == counter_name) return each.value;
  }
  throw ValueError("benchmark '{}' has no counter '{}'", name, counter_name);
}

}  // namespace tinyml::bench
