// load_model and load_weights.
#include "core/variables/transactions.hpp"
#include "io/arrays/safetensors.hpp"
#include "io/callbacks/run_identity.hpp"
#include "io/keras/assemble.hpp"
#include "io/keras/training/own_state.hpp"
#include "io/keras/training/training.hpp"
#include "io/keras/weights/weight_reader.hpp"
#include "io/model_formats.hpp"
#include "io/onnx/onnx.hpp"
#include "io/streams/limited_read.hpp"
#include "io/tfjs/graph/graph_model.hpp"
#include "io/tfjs/layers_model.hpp"
#include "model/model_runtime.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/recurrent.hpp"

namespace tinyml {
namespace {

namespace keras = detail::keras;
namespace tfjs = detail::tfjs;
using detail::ModelFormat;

void within_weights(const keras::SavedFile& file, FunctionRef<void()> work) {
  if (file.weights_place.empty()) return work();
  keras::within(file.weights_place, work);
}

Model read_keras_model(const keras::SavedFile& file, bool compile, const keras::Warn& warn) {
  if (file.model.is_null()) {
    throw FileError(
        "it holds weights but no model (entry 'model_config' is missing); build the model and use load_weights");
  }
  const keras::LayerTree tree =
      keras::assemble_saved({file.model, compile ? file.training : Config(), file.dialect, file.model_place});
  Model model = tree.layer.as<Model>();
  within_weights(file, [&] {
    keras::read_placed(file.weights, keras::place_weights(file, tree));
    if (model.compiled()) keras::read_optimizer_state(file, tree, warn);
    keras::read_own_state(file.weights, tree);
  });
  return model;
}

Model read_any_model(const std::filesystem::path& path, bool compile, const keras::Warn& warn) {
  const ModelFormat format = detail::format_of_file(path);
  if (format == ModelFormat::safetensors)
    throw FileError("it holds weights but no model; build the model and use load_weights");
  if (format == ModelFormat::tfjs) {
    const tfjs::Artifacts artifacts = tfjs::open_artifacts(path);
    return artifacts.is_graph() ? tfjs::read_graph_model(artifacts) : tfjs::read_layers_model(artifacts, compile, warn);
  }
  if (format == ModelFormat::onnx) return detail::onnx::read_model(path);
  return read_keras_model(keras::open_saved_file(path), compile, warn);
}

Model read_model_bytes(std::string_view bytes, bool compile, const keras::Warn& warn) {
  const ModelFormat format = detail::format_of_bytes(bytes);
  if (format == ModelFormat::safetensors) throw FileError("it holds weights but no model");
  if (format == ModelFormat::tfjs) throw FileError("a TensorFlow.js model is several files, so load it by its path");
  if (format == ModelFormat::onnx) return detail::onnx::read_model_bytes(bytes);
  return read_keras_model(keras::open_saved_bytes(bytes), compile, warn);
}

Model load_named(const std::string& name, const LoadModelOptions& options,
                 FunctionRef<Model(const keras::Warn&)> read) {
  const keras::Warn warn = [&](std::string_view text) {
    if (options.warn) options.warn(fmt::format("{}: {}", name, text));
  };
  Model model;
  detail::read_within_limits(name, [&] { model = read(warn); });
  detail::ModelRuntime& runtime = detail::ModelRuntime::of(static_cast<const Network&>(*model));
  runtime.always_cuts = runtime.op_network == nullptr;
  detail::note_loaded_weights(model);
  reset_state(model);  // As in Keras, where a file does not hold them.
  return model;
}

void read_any_weights(const keras::LayerTree& model, const std::filesystem::path& path,
                      const LoadWeightsOptions& options) {
  const ModelFormat format = detail::format_of_file(path);
  if (format == ModelFormat::safetensors)
    return detail::assign_named_weights(model, detail::open_safetensors(path), options);
  if (format == ModelFormat::tfjs)
    return detail::assign_named_weights(model, tfjs::open_artifacts(path).weights, options);
  if (format == ModelFormat::onnx) {
    std::vector<detail::StoredWeight> stored;
    for (const Variable& weight : detail::onnx::read_model(path).weights()) {
      stored.push_back({.name = weight.name(), .shape = weight.shape(), .read = [weight] { return weight.value(); }});
    }
    return detail::assign_named_weights(model, stored, options);
  }
  const keras::SavedFile file = keras::open_saved_file(path);
  within_weights(file, [&] { keras::read_placed(file.weights, keras::place_weights(file, model, options)); });
}

}  // namespace

Model load_model(const std::filesystem::path& path, const LoadModelOptions& options) {
  return load_named(path.string(), options, [&](const keras::Warn& warn) {
    detail::credit_file(path);
    return read_any_model(path, options.compile, warn);
  });
}

Model load_model_from_bytes(std::span<const std::byte> bytes, const LoadModelOptions& options) {
  const std::string name = "the model in memory";
  return load_named(name, options, [&](const keras::Warn& warn) {
    detail::LoadBudget::credit(name, std::ssize(bytes));
    return read_model_bytes({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, options.compile, warn);
  });
}

void load_weights(const Model& model, const std::filesystem::path& path, const LoadWeightsOptions& options) {
  if (!model.built()) throw StateError("load_weights: model '{}' has no weights yet; build it first", model.name());
  const keras::LayerTree tree = keras::tree_of(model);
  // Shapes are checked ahead, but damage to an entry shows only when it is read.
  const Variables weights = model.weights();
  const detail::JointAssignment together;
  const Tensors before(weights.begin(), weights.end());
  try {
    detail::read_file_within_limits(path, [&] { read_any_weights(tree, path, options); });
  } catch (...) {
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i].assign(before[i]);
    throw;
  }
  if (!options.by_name && !options.skip_mismatch) detail::note_loaded_weights(model);
}

}  // namespace tinyml
