#include "tinyml/bench/performance.hpp"

#include <algorithm>
#include <limits>
#include <optional>

namespace tinyml::bench {
namespace {

class FitClock final : public Callback {
 public:
  void on_epoch_begin(std::int64_t /*epoch*/) override { epoch_start_ = watch.elapsed(); }
  void on_epoch_end(std::int64_t /*epoch*/, Logs& /*logs*/) override { in_epochs += watch.elapsed() - epoch_start_; }
  void on_train_batch_end(std::int64_t /*batch*/, const Logs& /*logs*/) override {
    if (!startup) startup = watch.elapsed();
  }

  Stopwatch watch;
  Seconds in_epochs{};
  std::optional<Seconds> startup;

 private:
  Seconds epoch_start_{};
};

Strategy strategy_to_measure(const PerformanceOptions& options) {
  return Strategy(StrategyOptions{
      .name = options.distribution_strategy,
      .num_devices = static_cast<int>(std::min<std::int64_t>(options.num_devices, std::numeric_limits<int>::max())),
      .all_reduce_alg = options.all_reduce_alg,
      .num_packs = options.num_packs});
}

void check_performance_options(bool has_model, TensorSpan x, TensorSpan y, const PerformanceOptions& options) {
  const auto require = [](bool given, std::string_view what) {
    if (!given) throw ValueError("measure_performance: {} is missing", what);
  };
  const auto all_defined = [](TensorSpan data) {
    return !data.empty() && std::all_of(data.begin(), data.end(), [](const Tensor& each) { return each.defined(); });
  };
  require(has_model, "the function that makes the model");
  require(all_defined(x), "the input data");
  require(all_defined(y), "the target data");
  require(static_cast<bool>(options.optimizer), "the optimizer");
  require(options.loss.size() > 0, "the loss");
  if (options.epochs < 1 || options.batch_size < 1 || options.run_iters < 1 || options.num_devices < 0) {
    throw ValueError(
        "measure_performance: expected positive epochs, batch_size and run_iters, and num_devices of 0 or more, got "
        "{}, {}, {} and {}",
        options.epochs, options.batch_size, options.run_iters, options.num_devices);
  }
}

}  // namespace

void measure_performance(State& state, const std::function<Model()>& make_model, TensorSpan x, TensorSpan y,
                         const PerformanceOptions& options) {
  check_performance_options(static_cast<bool>(make_model), x, y, options);
  const Strategy strategy = strategy_to_measure(options);
  state.set_extra("distribution_strategy", strategy.name());
  state.set_extra("num_gpus", 0);
  state.set_extra("num_replicas", strategy.num_replicas());

  Seconds building{};
  Seconds compiling{};
  Seconds starting{};
  Seconds in_epochs{};
  double examples_per_second = 0;
  for (std::int64_t run = 1; run <= options.run_iters; ++run) {
    const Stopwatch whole;
    const Model model = make_model();
    const Seconds built = whole.elapsed();
    model.compile(
        {.optimizer = options.optimizer(), .loss = options.loss, .metrics = options.metrics, .strategy = strategy});
    building += built;
    compiling += whole.elapsed() - built;
    const FitOptions one_epoch{.batch_size = options.batch_size, .verbose = 0};
    model.fit(x, y, one_epoch);

    FitClock clock;
    model.fit(x, y, {.batch_size = options.batch_size, .epochs = options.epochs, .verbose = 0, .callbacks = {clock}});
    examples_per_second += static_cast<double>(options.epochs * x.front().dim(0)) / clock.watch.elapsed().count();
    state.add_time(whole.elapsed(), whole.cpu_elapsed());
    starting += clock.startup.value_or(Seconds{});
    in_epochs += clock.in_epochs;
    if (run == options.run_iters) state.profile([&] { model.fit(x, y, one_epoch); });
  }

  const auto runs = static_cast<double>(options.run_iters);
  state.set_counter("build_time", building.count() / runs);
  state.set_counter("compile_time", compiling.count() / runs);
  state.set_counter("startup_time", starting.count() / runs);
  state.set_counter("avg_epoch_time", in_epochs.count() / runs / static_cast<double>(options.epochs));
  state.set_counter("exp_per_sec", examples_per_second / runs);
  state.set_counter("epochs", static_cast<double>(options.epochs));
}

Result measure_performance(const std::function<Model()>& make_model, TensorSpan x, TensorSpan y,
                           const PerformanceOptions& options) {
  State state("measure_performance");
  measure_performance(state, make_model, x, y, options);
  return state.result();
}

}  // namespace tinyml::bench
