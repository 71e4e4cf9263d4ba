#include "suites/common.hpp"

#include <cmath>

namespace tinyml::cli {

void add_call_rates(bench::State& state) {
  const double seconds = state.result().mean_time.count();
  state.set_counter("exp_per_sec", std::round(1e3 / seconds) / 1e3);
  state.set_counter("us_per_exp", std::round(1e9 * seconds) / 1e3);
}

}  // namespace tinyml::cli
