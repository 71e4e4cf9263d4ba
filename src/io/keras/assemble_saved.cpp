// The way from a file's configs to a compiled model, and the one error for all that stands in it.
#include "io/keras/assemble.hpp"
#include "io/keras/training/training.hpp"
#include "io/keras/versions/upgrade.hpp"

namespace tinyml::detail::keras {
namespace {

[[noreturn]] void throw_unsupported(const Problems& layers, const Problems& training) {
  std::string text = "the model needs what tinyml does not have:" + layers.list() + training.list();
  if (!layers.empty()) {
    text +=
        "\nTo replace a layer, write it as a class and call tinyml::register_layer<YourLayer>(\"TheClassInTheFile\") "
        "before loading.";
  }
  if (!training.empty()) {
    text +=
        "\nTo replace a loss, a metric or an optimizer, call register_loss, register_metric or register_optimizer, or "
        "load the model without them: load_model(path, {.compile = false}).";
  }
  throw FileError("{}", text);
}

}  // namespace

LayerTree assemble_saved(const SavedConfigs& saved) {
  Problems layer_problems;
  Problems training_problems;
  LayerTree tree;
  std::optional<CompileOptions> training;
  within(saved.place, [&] {
    const Config entry = upgrade_model(saved.model, saved.dialect, layer_problems);
    tree = assemble_model(entry, saved, layer_problems);
    training = read_compile_options(saved.training, entry, saved.dialect, training_problems);
  });
  if (!layer_problems.empty() || !training_problems.empty()) throw_unsupported(layer_problems, training_problems);
  if (training) within("its loss and optimizer", [&] { tree.layer.as<Model>().compile(*training); });
  return tree;
}

}  // namespace tinyml::detail::keras
