// tinyml bench: the built-in suites, or one model on generated data.
#include "commands.hpp"
#include "models.hpp"
#include "suites/peers.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml::cli {
namespace {

Tensors generated_inputs(const Model& model, std::int64_t batch_size, std::int64_t open_size) {
  Tensors inputs;
  for (const TensorSpec& spec : model.input_specs()) {
    Shape shape = spec.shape.with(0, batch_size);
    for (std::int64_t& size : shape) size = size == open_dim ? open_size : size;
    // 0 is the only id that every table has.
    inputs.push_back(is_floating(spec.dtype) ? random::uniform(shape, {.dtype = spec.dtype})
                                             : zeros(shape, spec.dtype));
  }
  return inputs;
}

Tensors generated_targets(const Model& model, const Tensors& inputs) {
  const PerOutput<LossHandle>& losses = model.compile_options().loss;
  Tensors targets;
  for (const Tensor& output : model.predict_all_on_batch(inputs)) {
    const std::size_t index = losses.size() == 1 ? 0 : targets.size();
    const bool labels =
        index < losses.size() && losses[index].defined() && losses[index]->class_name().starts_with("Sparse");
    targets.push_back(labels ? zeros(output.shape().slice(0, -1), DType::int32) : random::uniform(output.shape()));
  }
  return targets;
}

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
    add_peers_suite(suite);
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
