// Measures how long any model takes to build, compile and fit.
#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "tinyml/bench/state.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::bench {

struct PerformanceOptions {
  /// Called for each repetition, since an optimizer has state: `[] { return optimizers::Adam(); }`.
  std::function<OptimizerHandle()> optimizer{};
  PerOutput<LossHandle> loss{};
  Metrics metrics{};
  std::int64_t epochs = 2;
  std::int64_t batch_size = 32;
  std::int64_t run_iters = 4;                 ///< Repetitions.
  std::string distribution_strategy = "off";  ///< This and the next three are those of StrategyOptions.
  std::int64_t num_devices = 0;
  std::string all_reduce_alg{};
  std::optional<int> num_packs{};
};

/// Each repetition makes a model, compiles it, fits one epoch to warm up, and then fits `epochs` more. The record's
/// time is that of a whole repetition. Its counters are means, in seconds: `build_time`, `compile_time`, `startup_time`
/// (to the end of the measured fit's first batch), `avg_epoch_time`, `exp_per_sec` and `epochs`.
///
/// Throws ValueError, before any work, for missing data, optimizer or loss, a count out of range, or an unknown
/// strategy.
void measure_performance(State& state, const std::function<Model()>& make_model, TensorSpan x, TensorSpan y,
                         const PerformanceOptions& options);

/// The same, outside a suite.
[[nodiscard]] Result measure_performance(const std::function<Model()>& make_model, TensorSpan x, TensorSpan y,
                                         const PerformanceOptions& options);

}  // namespace tinyml::bench
