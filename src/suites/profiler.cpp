// Suite `profiler`: what recording costs, how well a profile accounts for a run, and how queries scale.
#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "platform/memory.hpp"
#include "suites/recording_cost.hpp"
#include "suites/suites.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/runner_profiler.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/profiler.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::cli {
namespace {

/// Convolution, dense and recurrent layers whose time is no more than the nanosecond that each fused node has.
double layers_without_time(const Model& model, const ProfileTree& tree) {
  double count = 0;
  for (const LayerHandle& layer : model.layers()) {
    const std::string kind(layer->class_name());
    if (kind.find("Conv") == std::string::npos && kind != "Dense" && kind != "Bidirectional") continue;
    const ProfileValues& total = tree.at(layer->name()).total;
    if (total.exec_time.count() <= total.definition_count) ++count;
  }
  return count;
}

void time_recorded_model(bench::State& state, const Model& model, std::int64_t batch_size, bool trains) {
  const TensorSpec input = model.input_specs()[0];
  const Shape shape = input.shape.with(0, batch_size);
  const Tensor x = is_floating(input.dtype) ? random::uniform(shape) : random::integers(shape, 0, 1000);
  const Tensor y = random::uniform(model.output_specs()[0].shape.with(0, batch_size));
  const auto run = [&] {
    if (trains) {
      model.train_on_batch(x, y);
    } else {
      bench::do_not_optimize(model.predict_all_on_batch(x));
    }
  };
  state.time(run);
  Profiler profiler;
  const std::int64_t rounds = std::clamp<std::int64_t>(state.result().iterations, 15, 400);
  const RecordingCost cost = measure_recording(run, profiler, rounds);
  state.set_counter("recording_percent", 100 * cost.recorded / cost.plain);
  state.set_counter("idle_percent", 100 * cost.idle / cost.plain);
  state.set_counter("accounted_percent", 100 * cost.accounted);
  state.set_counter("layers_without_time", layers_without_time(model, profiler.profile()));
  Profiler folding = Profiler::aggregate();
  const RecordingCost folding_cost = measure_recording(run, folding, rounds);
  state.set_counter("folding_percent", 100 * folding_cost.recorded / folding_cost.plain);

  model.set_run_eagerly(true);
  run();
  Profiler eager;
  const RecordingCost eager_cost = measure_recording(run, eager, rounds / 2 + 3);
  state.set_counter("eager_recording_percent", 100 * eager_cost.recorded / eager_cost.plain);
  state.set_counter("eager_accounted_percent", 100 * eager_cost.accounted);
  reset_peak_memory();
  {
    const Profiler::Step step = eager.record();
    run();
  }
  const ProfileTree tree = eager.profile(View::scope, {.step = eager.steps().back()});
  state.set_counter("eager_peak_error_bytes", static_cast<double>(tree.memory_peak.bytes - memory_stats().peak_bytes));
}

void time_recorded_ops(bench::State& state) {
  constexpr int ops = 1000;
  const Tensor x = ones({4});
  const auto run = [&] {
    const NameScope scope("layer");
    for (int i = 0; i < ops; ++i) bench::do_not_optimize(x + x);
  };
  state.time(run, {.iter_volume = ops, .iter_unit = "ops"});
  Profiler profiler;
  const RecordingCost cost = measure_recording(run, profiler, 200);
  state.set_counter("recording_ns_per_op", 1e9 * cost.recorded / ops);
  state.set_counter("idle_ns_per_op", 1e9 * cost.idle / ops);
}

void time_endless_steps(bench::State& state) {
  const Tensor x = ones({4});
  Profiler profiler;
  const auto step = [&] {
    const Profiler::Step recording = profiler.record();
    return x * x + x;
  };
  if (const std::optional<std::int64_t> before = detail::heap_bytes()) {
    for (int each = 0; each < 10'000'000; ++each) bench::do_not_optimize(step());
    state.set_counter("bytes_after_ten_million_steps", static_cast<double>(*detail::heap_bytes() - *before));
    state.set_counter("folded_steps", static_cast<double>(profiler.profile().folded_steps));
    for (int each = 0; each < 100'000; ++each) bench::do_not_optimize(step());
    state.set_counter("bytes_after_a_query_and_more_steps", static_cast<double>(*detail::heap_bytes() - *before));
  }
  state.time(step);
}

/// Twenty layers that are so small that the clock's cost stands out.
void time_profiled_runner(bench::State& state) {
  constexpr int steps = 20;
  constexpr int runs = 1000;
  const Sequential model(Input({.shape = {32}}));
  for (int layer = 0; layer < steps; ++layer) model.add(layers::Dense({.units = 32, .activation = Activation::relu}));
  Runner plain(model, {1, 32});
  Runner timed = plain.clone();
  const RunnerProfiler profiler(timed, {.deadline = std::chrono::milliseconds(1)});
  const std::vector<float> in(32, 1.0f);
  std::vector<float> out(32);
  const auto seconds_of = [&](Runner& runner) {
    return seconds_for([&] {
      for (int run = 0; run < runs; ++run) bench::do_not_optimize(runner.run(in, out));
    });
  };
  state.time([&] { return timed.run(in, out); });
  std::vector<double> added(101);
  for (double& each : added) each = seconds_of(timed) - seconds_of(plain);
  state.set_counter("recording_ns_per_step", 1e9 * median_of(added) / runs / steps);
}

/// All four views of one step of a chain of ops, in scopes of ten.
void time_queries(bench::State& state, std::int64_t nodes) {
  const auto name_of = [](std::int64_t i) { return fmt::format("block_{}/layer_{}/op_{}", i / 1000, i / 10, i); };
  RecordedRun recorded;
  for (std::int64_t i = 0; i < nodes; ++i) {
    const NodeInfo node{.name = name_of(i),
                        .op_type = fmt::format("Type{}", i % 20),
                        .inputs = {name_of(i - 1)},
                        .frames = {{"model.cpp", "call", static_cast<int>(i / 10)}},
                        .float_ops = i};
    recorded.executions.push_back(
        {.node = std::make_shared<const NodeInfo>(node), .duration = std::chrono::nanoseconds(i * 7919 % 10007)});
  }
  Profiler profiler;
  profiler.add_step(0, recorded);
  const ProfileOptions options{
      .max_depth = nodes + 1, .hide_name_regexes = {".*op_\\d*7"}, .order_by = ProfileColumn::micros};
  state.time(
      [&] {
        for (const View view : {View::scope, View::graph, View::op, View::code})
          bench::do_not_optimize(profiler.profile(view, options));
      },
      {.iter_volume = nodes, .iter_unit = "nodes", .warmup = 1, .iterations = 3});
}

}  // namespace

void add_profiler_suite(bench::Suite& suite) {
  suite.add("profiler/mnist_conv",
            [](bench::State& state) { time_recorded_model(state, peers_mnist_conv(), 128, true); });
  suite.add("profiler/mobilenet_v2",
            [](bench::State& state) { time_recorded_model(state, zoo::MobileNetV2(), 1, false); });
  suite.add("profiler/bidirectional_lstm",
            [](bench::State& state) { time_recorded_model(state, peers_bidirectional_lstm(), 32, true); });
  suite.add("profiler/eager_op", time_recorded_ops);
  suite.add("profiler/left_on", time_endless_steps);
  suite.add("profiler/runner", time_profiled_runner);
  for (const std::int64_t nodes : {10'000, 100'000}) {
    suite.add(fmt::format("profiler/query/{}", nodes), [nodes](bench::State& state) { time_queries(state, nodes); });
  }
}

}  // namespace tinyml::cli
