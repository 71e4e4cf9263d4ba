// load_model and load_weights.
#include "io/keras/assemble.hpp"
#include "io/keras/own_state.hpp"
#include "io/keras/training.hpp"
#include "io/keras/upgrade.hpp"
#include "io/keras/weight_reader.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml {
namespace {

namespace keras = detail::keras;

[[noreturn]] void throw_unsupported(const keras::Problems& layers, const keras::Problems& training) {
  std::string text = "the model needs what tinyml does not have:" + layers.list() + training.list();
  if (!layers.empty()) {
    text += "\nTo replace a layer, write it as a class and call tinyml::register_layer<YourLayer>(\"TheClassInTheFile\") "
            "before loading.";
  }
  if (!training.empty()) {
    text += "\nTo replace a loss, a metric or an optimizer, call register_class in its namespace, or load the model "
            "without them: load_model(path, {.compile = false}).";
  }
  throw FileError("{}", text);
}

void within_weights(const keras::SavedFile& file, FunctionRef<void()> work) {
  if (file.weights_place.empty()) return work();
  keras::within(file.weights_place, work);
}

Model read_saved_model(const keras::SavedFile& file, const LoadModelOptions& options, const keras::Warn& warn) {
  if (file.model.is_null()) {
    throw FileError("it holds weights but no model (entry 'model_config' is missing); build the model and use load_weights");
  }
  keras::Problems layer_problems;
  keras::Problems training_problems;
  keras::LayerTree tree;
  std::optional<CompileOptions> training;
  keras::within(file.model_place, [&] {
    const Config entry = keras::upgrade_model(file.model, file.dialect, layer_problems);
    tree = keras::assemble_model(entry, file.dialect, layer_problems);
    if (options.compile) training = keras::read_compile_options(file.training, entry, file.dialect, training_problems);
  });
  if (!layer_problems.empty() || !training_problems.empty()) throw_unsupported(layer_problems, training_problems);

  Model model = tree.layer.as<Model>();
  if (training) keras::within("its loss and optimizer", [&] { model.compile(*training); });
  within_weights(file, [&] {
    keras::read_placed(file.weights, keras::place_weights(file, tree));
    if (training) keras::read_optimizer_state(file, tree, warn);
    keras::read_own_state(file.weights, tree);
  });
  return model;
}

}  // namespace

Model load_model(const std::filesystem::path& path, const LoadModelOptions& options) {
  const keras::Warn warn = [&](std::string_view text) {
    if (options.warn) options.warn(fmt::format("{}: {}", path.string(), text));
  };
  Model model;
  keras::within(path.string(), [&] { model = read_saved_model(keras::open_saved_file(path), options, warn); });
  return model;
}

void load_weights(const Model& model, const std::filesystem::path& path, const LoadWeightsOptions& options) {
  if (!model.built()) throw StateError("load_weights: model '{}' has no weights yet; build it first", model.name());
  keras::within(path.string(), [&] {
    const keras::SavedFile file = keras::open_saved_file(path);
    within_weights(file, [&] { keras::read_placed(file.weights, keras::place_weights(file, keras::tree_of(model), options)); });
  });
}

}  // namespace tinyml
