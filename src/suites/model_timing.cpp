#include "suites/model_timing.hpp"

#include <algorithm>
#include <array>

#include "suites/common.hpp"
#include "suites/recording_cost.hpp"
#include "tinyml/ops/shape.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::cli {
namespace {

Tensors repeated_batches(const Tensors& batch, std::int64_t count) {
  Tensors arrays;
  for (const Tensor& x : batch) arrays.push_back(tile(x, Shape::filled(x.rank(), 1).with(0, count)));
  return arrays;
}

/// Adds the mean time of the `steps` steps that `work` makes, and returns it.
bench::Seconds add_step_time(bench::State& state, std::int64_t steps, FunctionRef<void()> work) {
  const bench::Stopwatch watch;
  work();
  const bench::Seconds time = watch.elapsed() / steps;
  state.add_time(time, watch.cpu_elapsed() / steps, steps);
  return time;
}

}  // namespace

ModelTiming::ModelTiming(bench::State& state, const ModelMeasures& measures)
    : state_(state), measures_(measures), mebibytes_before_(resident_memory().mebibytes) {}

void ModelTiming::forward_pass(const Model& model, const Tensors& x, std::int64_t batch_size) const {
  const auto call = [&] { bench::do_not_optimize(model.predict_all_on_batch(x)); };
  state_.time(call, {.iter_volume = batch_size, .iter_unit = "examples"});
  add_counters(call);
}

void ModelTiming::training_step(const Model& model, const Tensors& x, const Tensors& y, std::int64_t batch_size) const {
  const auto call = [&] { bench::do_not_optimize(model.train_on_batch(x, y)); };
  state_.time(call, {.iter_volume = batch_size, .iter_unit = "examples"});
  add_counters(call);
  if (measures_.fit_arrays) time_fit_beside_step(model, x, y, batch_size);
}

void ModelTiming::add_counters(FunctionRef<void()> call) const {
  if (measures_.resident_memory && mebibytes_before_ > 0)
    state_.set_counter("resident_rise_mib", resident_memory().peak_mebibytes - mebibytes_before_);
  if (!measures_.float_ops) return;
  Profiler profiler;
  const RecordingCost cost = measure_recording(call, profiler, std::min<std::int64_t>(state_.result().iterations, 300));
  state_.set_counter("recording_percent", 100 * cost.recorded / cost.plain);
  state_.set_counter("float_ops", static_cast<double>(profiler.profile().root.total.float_ops));
  state_.set_counter("peak_float_ops_per_second", measure_machine().float_ops_per_second);
}

/// The two take turns, and each epoch is set against the steps just before it, so that a drift in the machine's speed
/// falls on both.
void ModelTiming::time_fit_beside_step(const Model& model, const Tensors& x, const Tensors& y,
                                       std::int64_t batch_size) const {
  constexpr std::size_t turns = 7;
  // The upper limit keeps the arrays of a quick model near the size of MNIST.
  const auto steps =
      static_cast<std::int64_t>(std::clamp(measures_.fit_time / turns / state_.result().median_time, 2.0, 512.0));
  const Tensors all_x = repeated_batches(x, steps);
  const Tensors all_y = repeated_batches(y, steps);
  const auto fit_epoch = [&] { model.fit(all_x, all_y, {.batch_size = batch_size, .verbose = 0}); };
  const auto bare_steps = [&] {
    for (std::int64_t i = 0; i < steps; ++i) model.train_on_batch(x, y);
  };
  fit_epoch();
  std::array<double, turns> shares{};
  for (double& share : shares) {
    const bench::Seconds bare_time = add_step_time(state_.part("bare"), steps, bare_steps);
    share = bare_time / add_step_time(state_.part("fit"), steps, fit_epoch);
  }
  std::ranges::sort(shares);
  state_.part("fit").set_counter("share_of_bare_rate", shares[turns / 2]);
  state_.part("fit").set_extra("steps_per_epoch", steps);
}

}  // namespace tinyml::cli
