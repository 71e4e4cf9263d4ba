// tinyml bench: the built-in suites, or one model on generated data.
#include "commands.hpp"
#include "models.hpp"
#include "suites/long_sequences.hpp"
#include "suites/peers.hpp"
#include "suites/profiler.hpp"
#include "suites/rnn.hpp"

namespace tinyml::cli {
namespace {

void time_model(bench::State& state, const BenchArguments& arguments) {
  const Model model = open_model(arguments.run.model, arguments.fit);
  if (arguments.fit && !model.compiled()) model.compile({.optimizer = "sgd", .loss = "mse"});
  model.set_run_eagerly(arguments.run.eager);
  const std::int64_t batch_size = batch_size_for(model, arguments.run);
  const Tensors inputs = generated_inputs(model, batch_size, arguments.open_size);

  const bench::TimeOptions options{.iter_volume = batch_size, .iter_unit = "examples"};
  state.set_extra("model", arguments.run.model);
  if (arguments.fit) {
    const Tensors targets = generated_targets(model, inputs);
    state.time([&] { return model.train_on_batch(inputs, targets); }, options);
  } else {
    state.time([&] { return model.predict_all_on_batch(inputs); }, options);
  }
}

}  // namespace

void bench_command(const BenchArguments& arguments) {
  bench::Suite suite;
  if (arguments.run.model.empty()) {
    add_long_sequences_suite(suite);
    add_peers_suite(suite);
    add_profiler_suite(suite);
    add_rnn_suite(suite);
  } else {
    suite.add(arguments.fit ? "model/train" : "model/predict",
              [&](bench::State& state) { time_model(state, arguments); });
  }

  std::vector<std::string> selected;
  try {
    selected = suite.names(arguments.options.benchmarks);
  } catch (const ValueError& error) {
    throw UsageError(fmt::format("--benchmarks: {}", error.message()));
  }
  if (arguments.list) {
    for (const std::string& name : selected) fmt::print("{}\n", name);
  } else {
    suite.run(arguments.options);
  }
}

}  // namespace tinyml::cli
