// Suite `profiler`: what recording costs, how well a profile accounts for a run, and how queries scale.
#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "platform/memory.hpp"
#include "suites/suites.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/profiler.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::cli {
namespace {

using TimedWork = FunctionRef<void()>;

double seconds_for(TimedWork work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return bench::Seconds(std::chrono::steady_clock::now() - start).count();
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Medians over rounds that each run the work three times, in alternating order, so that a drifting clock favours none.
struct RecordingCost {
  double plain = 0;      ///< Seconds, with no profiler on the thread.
  double recorded = 0;   ///< More than that in a step, from its beginning to its end.
  double idle = 0;       ///< More than that just after a step, which should be noise.
  double accounted = 0;  ///< The share of a step's wall time that its tree holds.
};

RecordingCost measure_recording(TimedWork work, Profiler& profiler, std::int64_t rounds) {
  std::vector<double> plain, recorded, idle, walls, accounted;
  for (std::int64_t round = 0; round < rounds; ++round) {
    if (round % 2 == 0) plain.push_back(seconds_for(work));
    walls.push_back(seconds_for([&] {
      const Profiler::Step step = profiler.record();
      work();
    }));
    const double after = seconds_for(work);
    if (round % 2 == 1) plain.push_back(seconds_for(work));
    recorded.push_back(walls.back() - plain.back());
    idle.push_back(after - plain.back());
  }
  for (std::int64_t step = 0; step < std::min<std::int64_t>(rounds, 25); ++step) {
    const ProfileTree tree = profiler.profile(View::scope, {.step = step, .max_depth = 1});
    accounted.push_back(bench::Seconds(tree.root.total.exec_time).count() / walls[static_cast<std::size_t>(step)]);
  }
  return {median_of(plain), median_of(recorded), median_of(idle), median_of(accounted)};
}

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

  model.set_run_eagerly(true);
  run();
  Profiler eager;
  const RecordingCost eager_cost = measure_recording(run, eager, rounds / 4 + 3);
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

void time_aggregate_steps(bench::State& state) {
  const Tensor x = ones({4});
  Profiler profiler = Profiler::aggregate();
  const auto step = [&] {
    const Profiler::Step recording = profiler.record();
    return x * x + x;
  };
  for (int warm_up = 0; warm_up < 10'000; ++warm_up) bench::do_not_optimize(step());
  if (const std::optional<std::int64_t> before = detail::heap_bytes()) {
    for (int each = 0; each < 1'000'000; ++each) bench::do_not_optimize(step());
    state.set_counter("bytes_grown_in_a_million_steps", static_cast<double>(*detail::heap_bytes() - *before));
  }
  state.time(step);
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
  suite.add("profiler/aggregate", time_aggregate_steps);
  for (const std::int64_t nodes : {10'000, 100'000}) {
    suite.add(fmt::format("profiler/query/{}", nodes), [nodes](bench::State& state) { time_queries(state, nodes); });
  }
}

}  // namespace tinyml::cli
