// Suite `components`: one small network in three styles, called, fitted, evaluated and run.
#include <array>

#include "suites/common.hpp"
#include "suites/suites.hpp"
#include "tinyml/profiler.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::cli {
namespace {

constexpr std::array<std::string_view, 3> component_styles{"subclassed", "functional", "sequential"};

std::vector<LayerHandle> component_layers(const Initializer& kernels) {
  std::vector<LayerHandle> stack;
  for (const std::int64_t units : {64, 128, 256, 256, 10})
    stack.push_back(layers::Dense({.units = units, .kernel_initializer = kernels}));
  return stack;
}

Tensor through_layers(Tensor x, const std::vector<LayerHandle>& stack) {
  for (const LayerHandle& layer : stack) x = layer(x);
  return x;
}

class SubclassedNetwork final : public Network {
 public:
  struct Options {
    Initializer kernels{};
  };
  explicit SubclassedNetwork(const Options& options)
      : Network("subclassed"), stack_(component_layers(options.kernels)) {
    for (const LayerHandle& layer : stack_) track_in_list("stack", layer);
  }

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return through_layers(x, stack_); }

  std::vector<LayerHandle> stack_;
};

Model component_model(std::string_view style, const Initializer& kernels) {
  if (style == "subclassed") return make<SubclassedNetwork>({kernels});
  const Tensor input = Input({.shape = {10}});
  if (style == "functional") return {input, through_layers(input, component_layers(kernels))};
  return Sequential(SequentialOptions{.layers = component_layers(kernels), .input = input});
}

void time_component_call(bench::State& state, std::string_view style) {
  set_seed(0);
  const Tensor x = random::uniform({10, 10});
  const Model model = component_model(style, initializers::Ones{});
  for (const std::string_view other : component_styles) {
    if (any(component_model(other, initializers::Ones{})(x) != model(x)).item<bool>()) {
      throw StateError("the {} and {} models give different outputs", style, other);
    }
  }
  state.time([&] { return model(x); }, {.warmup = 1, .iterations = state.quick() ? 300 : 30000});
  state.set_extra("parameter_count", model.count_params());
  add_call_rates(state);
}

struct ComponentVariant {
  std::string_view task;  // "fit", "evaluate", "predict" or "fit_graph_mode".
  bool eager = false;
  bool profiled = false;
};

void time_component_steps(bench::State& state, std::string_view style, const ComponentVariant& variant) {
  set_seed(0);
  const Model model = component_model(style, initializers::GlorotUniform{});
  model.compile({.optimizer = "sgd", .loss = "mse", .run_eagerly = variant.eager});
  const Example batch{{random::uniform({10, 10}, {.minval = -1})}, {random::uniform({10, 10}, {.minval = -1})}};
  const Dataset batches = Dataset::from_function(Dataset::infinite, [&](std::int64_t /*index*/) { return batch; });

  const auto run = [&](std::int64_t steps) {
    if (variant.task == "fit") {
      model.fit(batches, {.verbose = 0, .steps_per_epoch = steps});
    } else if (variant.task == "evaluate") {
      model.evaluate(batches, {.verbose = 0, .steps = steps});
    } else if (variant.task == "predict") {
      bench::do_not_optimize(model.predict(batches, {.steps = steps}));
    } else {
      for (std::int64_t step = 0; step < steps; ++step) model.train_on_batch(batch.inputs, batch.targets);
    }
  };
  const auto call = [&] {
    const std::int64_t steps = state.quick() ? 20 : 1000;
    if (!variant.profiled) return run(steps);
    Profiler profiler;
    const auto recording = profiler.record();
    run(steps);
  };
  run(1);
  state.time(call, {.warmup = 1, .iterations = 1});
  add_call_rates(state);
}

}  // namespace

void add_components_suite(bench::Suite& suite) {
  for (const std::string_view style : component_styles) {
    const auto add = [&](const ComponentVariant& variant) {
      suite.add(fmt::format("components/{}/{}{}{}", style, variant.task, variant.eager ? "_run_model_eagerly" : "",
                            variant.profiled ? "_with_profiler" : ""),
                [=](bench::State& state) { time_component_steps(state, style, variant); });
    };
    suite.add(fmt::format("components/{}/call", style),
              [=](bench::State& state) { time_component_call(state, style); });
    for (const std::string_view task : {"fit", "evaluate", "predict"}) {
      add({.task = task});
      add({.task = task, .eager = true});
    }
    add({.task = "fit_graph_mode"});
    if (style != "functional") continue;
    add({.task = "fit_graph_mode", .profiled = true});
    add({.task = "fit", .eager = true, .profiled = true});
  }
}

}  // namespace tinyml::cli
