// Keras's files, as `load_model` and `save_model` see them.
#include "io/keras/assemble.hpp"
#include "io/keras/files/file_writer.hpp"
#include "io/keras/files/optimizer_state.hpp"
#include "io/keras/files/own_state.hpp"
#include "io/keras/weights/sharded_weights.hpp"
#include "io/keras/weights/weight_reader.hpp"
#include "model/model_runtime.hpp"

extern "C" void tinyml_link_keras() {}  // The linker is asked for this symbol, and so takes this file.

namespace tinyml::detail {
namespace {

void within_weights(const keras::SavedFile& file, FunctionRef<void()> work) {
  if (file.weights_place.empty()) return work();
  keras::within(file.weights_place, work);
}

ModelMetadata keras_metadata(const keras::SavedFile& file) {
  const std::string version = keras::text_of(file.metadata, "keras_version");
  return {.format = "Keras",
          .producer = file.dialect.by_tinyml ? "tinyml"
                      : version.empty()      ? ""
                                             : "Keras " + version,
          .properties = file.metadata.is_object() ? file.metadata : Config::object()};
}

Model read_keras_model(const keras::SavedFile& file, const LoadModelOptions& options) {
  if (file.model.is_null()) {
    throw FileError(
        "it holds weights but no model (entry 'model_config' is missing); build the model and use load_weights");
  }
  const keras::LayerTree tree = keras::assemble_saved(
      {file.model, options.compile ? file.training : Config(), file.dialect, file.model_place, options.lambdas});
  Model model = tree.layer.as<Model>();
  within_weights(file, [&] {
    keras::read_placed(file.weights, keras::place_weights(file, tree));
    keras::read_own_state(file.weights, tree);  // It can add LoRA's factors, which the optimizer has slots for.
    if (model.compiled()) keras::read_optimizer_state(file, tree, options.warn);
  });
  ModelRuntime::of(model).metadata = keras_metadata(file);
  return model;
}

void read_keras_weights(const keras::LayerTree& model, const std::filesystem::path& path,
                        const LoadWeightsOptions& options) {
  const keras::SavedFile file = keras::open_saved_file(path);
  within_weights(file, [&] { keras::read_placed(file.weights, keras::place_weights(file, model, options)); });
}

constexpr ModelCodec keras_codec{
    .read = [](const auto& path,
               const auto& options) { return read_keras_model(keras::open_saved_file(path), options); },
    .read_bytes = [](auto bytes,
                     const auto& options) { return read_keras_model(keras::open_saved_bytes(bytes), options); },
    .read_weights = read_keras_weights,
    .part_names = keras::shard_files};
constexpr ModelWriter keras_writer{.prepare_write = keras::prepare_write,
                                   .write_weights = keras::write_weights,
                                   .write_shards = keras::write_sharded_weights};

}  // namespace

const ModelCodec* linked_keras() { return &keras_codec; }
const ModelWriter* linked_keras_writer() { return &keras_writer; }

}  // namespace tinyml::detail
