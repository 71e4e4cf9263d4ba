// TensorFlow.js's files, as `load_model` and `save_model` see them.
#include "io/tfjs/graph/graph_model.hpp"
#include "io/tfjs/layers_model.hpp"
#include "model/model_runtime.hpp"

extern "C" void tinyml_link_tfjs() {}  // The linker is asked for this symbol, and so takes this file.

namespace tinyml::detail {

const ModelCodec* linked_tfjs() {
  constexpr auto read = [](const auto& path, const auto& options) {
    const tfjs::Artifacts artifacts = tfjs::open_artifacts(path);
    Model model =
        artifacts.is_graph() ? tfjs::read_graph_model(artifacts) : tfjs::read_layers_model(artifacts, options);
    ModelRuntime::of(model).metadata = artifacts.metadata();
    return model;
  };
  constexpr auto read_weights = [](const auto& model, const auto& path, const auto& options) {
    assign_named_weights(model, tfjs::open_artifacts(path).weights, options);
  };
  static constexpr ModelCodec codec{.read = read, .read_weights = read_weights, .part_names = tfjs::shard_names};
  return &codec;
}

const ModelWriter* linked_tfjs_writer() {
  constexpr auto prepare_write = [](const Model& model, const auto& path, const auto& options) {
    if (options.as_graph || !model.has_topology()) return tfjs::prepare_graph_model(model, path);
    return tfjs::prepare_layers_model(model, path, options.include_optimizer && model.compiled(), options.warn);
  };
  static constexpr ModelWriter writer{.prepare_write = prepare_write};
  return &writer;
}

}  // namespace tinyml::detail
