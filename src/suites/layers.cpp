// Suite `layers`: fit and predict on the models that TensorFlow.js is benchmarked with.
#include <chrono>
#include <functional>

#include "suites/suites.hpp"
#include "tinyml/tinyml.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::cli {
namespace {

struct LayersModel {
  std::string name;
  std::function<Model()> make;
  std::int64_t batch_size = 128;
  std::string loss{};         ///< Without one, it is not fitted.
  std::string description{};  ///< By default, its layers.
  bool as_graph = false;
  std::function<Model()> make_exported{};  ///< For a model that TensorFlow.js cannot load as it is.
};

Model dense_network(const Shape& hidden) {
  const Tensor input = Input({.shape = {100}});
  Tensor x = input;
  for (const std::int64_t units : hidden) x = layers::Dense({.units = units, .activation = Activation::relu})(x);
  return {input, layers::Dense({.units = 1})(x)};
}

Model convolutional_network(std::int64_t filters) {
  const auto convolution = [&] { return layers::Conv2D({.filters = filters, .kernel_size = 3}); };
  const auto apart = [](Activation activation) { return layers::Activation({.activation = activation}); };
  return Sequential(
      SequentialOptions{.layers = {convolution(), apart(Activation::relu), convolution(), apart(Activation::relu),
                                   layers::MaxPooling2D(), layers::Flatten(), layers::Dense({.units = 128}),
                                   apart(Activation::relu), layers::Dense({.units = 10}), apart(Activation::softmax)},
                        .input = Input({.shape = {28, 28, 1}})});
}

Model recurrent_network(const LayerHandle& layer) { return Sequential(Input({.shape = {20, 20}}), layer); }

std::vector<LayersModel> layers_models() {
  std::vector<LayersModel> models;
  const auto add_with_graph = [&](LayersModel model) {
    models.push_back(model);
    model.name += "_GraphModel";
    model.loss.clear();
    model.as_graph = true;
    models.push_back(model);
  };
  add_with_graph({"dense-tiny", [] { return dense_network({200}); }, 128, "mean_squared_error"});
  add_with_graph({"dense-large", [] { return dense_network({4000, 1000, 500}); }, 128, "mean_squared_error"});
  for (const std::int64_t filters : {1, 2, 4, 8, 16, 24, 26, 28, 30, 32}) {
    models.push_back({fmt::format("convolutional-{}filters", filters), [=] { return convolutional_network(filters); },
                      128, "categorical_crossentropy"});
  }
  models.push_back({"rnn-SimpleRNN", [] { return recurrent_network(layers::SimpleRNN({.units = 20})); }});
  models.push_back(
      {.name = "rnn-GRU",
       .make = [] { return recurrent_network(layers::GRU({.units = 20})); },
       .description = "GRU, timed with reset_after and exported without it|None|None",
       .make_exported = [] { return recurrent_network(layers::GRU({.units = 20, .reset_after = false})); }});
  models.push_back({"rnn-LSTM", [] { return recurrent_network(layers::LSTM({.units = 20})); }});
  for (const int percent : {25, 50, 75, 100}) {
    const std::string name = fmt::format("mobilenet_v2_{:03}", percent);
    add_with_graph({name, [=] { return zoo::make(name); }, 8, "", name});
  }
  models.push_back(
      {"attention", [] { return zoo::make("attention"); }, 32, "", "An LSTM encoder and decoder with attention"});
  return models;
}

Tensors uniform_batches(const TensorSpecs& specs, std::int64_t batch_size) {
  Tensors batches;
  for (const TensorSpec& spec : specs) batches.push_back(random::uniform(spec.shape.with(0, batch_size)));
  return batches;
}

std::string description_of(const LayersModel& entry, const Model& model) {
  if (!entry.description.empty()) return entry.description;
  std::string text;
  for (const LayerHandle& layer : model.layers()) {
    if (layer->class_name() != "InputLayer") text += (text.empty() ? "" : ";") + layer->class_name();
  }
  return text + (entry.loss.empty() ? "|None|None" : "|SGD|" + entry.loss);
}

/// Notes a timed task in its record and in benchmarks.json.
void finish_task(bench::State& record, TfjsExport& exported, const LayersModel& entry, const Model& model,
                 std::string_view function, std::int64_t warmup) {
  const bench::Result result = record.result();
  const auto now =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  Config task = Config::object({{"taskType", "model"},
                                {"modelFormat", entry.as_graph ? "GraphModel" : "LayersModel"},
                                {"modelName", entry.name},
                                {"modelDescription", description_of(entry, model)},
                                {"functionName", function},
                                {"endingTimestampMs", now.count()},
                                {"batchSize", entry.batch_size},
                                {"numWarmUpIterations", warmup},
                                {"numBenchmarkedIterations", result.iterations},
                                {"averageTimeMs", 1e3 * result.mean_time.count()}});
  if (function != "predict") task.set("optimizer", "SGD").set("loss", entry.loss);
  for (const auto& [key, value] : task.as_object()) record.set_extra(key, value);
  record.set_extra("parameter_count", model.count_params());
  if (function == "predict") {
    std::vector<Config> times;
    for (const bench::Seconds time : result.times) times.emplace_back(1e3 * time.count());
    task.set("timesMs", std::move(times));
  }
  exported.add_task(entry.name, std::move(task));
}

/// An epoch is one step, and one call has all the epochs. Its start and its end count towards the first and the last.
void time_epochs(bench::State& record, FitOptions options, const std::function<void(const FitOptions&)>& fit) {
  options.verbose = 0;
  fit(options);
  bench::Stopwatch watch;
  const auto lap = [&] {
    record.add_time(watch.elapsed(), watch.cpu_elapsed());
    watch = {};
  };
  FitOptions timed = options;
  timed.epochs = record.quick() ? 2 : 10;
  timed.callbacks = {callbacks::LambdaCallback({.on_epoch_begin = [&](std::int64_t epoch) {
    if (epoch > 0) lap();
  }})};
  watch = {};
  fit(timed);
  lap();
  record.profile([&] { fit(options); });
}

void time_layers_model(bench::State& state, const LayersModel& entry, TfjsExport& exported) {
  set_seed(0);
  const Model model = entry.make();
  const Tensors x = uniform_batches(model.input_specs(), entry.batch_size);
  if (!entry.loss.empty()) model.compile({.optimizer = "sgd", .loss = entry.loss});
  if (exported.wanted())
    exported.write_model(entry.name, entry.make_exported ? entry.make_exported() : model, entry.as_graph, x);

  if (!entry.loss.empty()) {
    const Tensors y = uniform_batches(model.output_specs(), entry.batch_size);
    time_epochs(state.part("fit"), {.batch_size = entry.batch_size},
                [&](const FitOptions& options) { model.fit(x, y, options); });
    finish_task(state.part("fit"), exported, entry, model, "fit", 1);
    const Dataset batches = Dataset::from_tensor_slices(x, y).batch(entry.batch_size);
    time_epochs(state.part("fit_dataset"), {}, [&](const FitOptions& options) { model.fit(batches, options); });
    finish_task(state.part("fit_dataset"), exported, entry, model, "fitDataset", 1);
  }

  const bench::TimeOptions options{
      .warmup = state.quick() ? 1 : 20, .iterations = state.quick() ? 3 : 30, .all_times = true};
  if (entry.as_graph) {
    state.part("predict").time([&] { return model.predict_all_on_batch(x); }, options);
  } else {
    state.part("predict").time([&] { return model.predict_all(x); }, options);
  }
  finish_task(state.part("predict"), exported, entry, model, "predict", options.warmup);
}

}  // namespace

void add_layers_suite(bench::Suite& suite, TfjsExport& exported) {
  for (const LayersModel& entry : layers_models()) {
    suite.add("layers/" + entry.name,
              [entry, &exported](bench::State& state) { time_layers_model(state, entry, exported); });
  }
}

}  // namespace tinyml::cli
