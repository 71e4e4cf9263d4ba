// The way from a file's configs to a compiled model, and the one error for all that stands in it.
#include "io/keras/assemble.hpp"
#include "io/keras/training/training.hpp"
#include "io/keras/versions/upgrade.hpp"

namespace tinyml::detail::keras {
namespace {

[[noreturn]] void throw_unsupported(const Problems& layers) {
  throw FileError(
      "the model needs what tinyml does not have:{}\nTo replace a layer, write it as a class and call "
      "tinyml::register_layer<YourLayer>(\"TheClassInTheFile\") before loading.",
      layers.list());
}

}  // namespace

LayerTree assemble_saved(const SavedConfigs& saved) {
  Problems layer_problems;
  LayerTree tree;
  within(saved.place, [&] {
    const Config entry = upgrade_model(saved.model, saved.dialect, layer_problems);
    tree = assemble_model(entry, saved, layer_problems);
    if (layer_problems.empty()) compile_as_saved(tree.layer.as<Model>(), saved.training, entry, saved.dialect);
  });
  if (!layer_problems.empty()) throw_unsupported(layer_problems);
  return tree;
}

}  // namespace tinyml::detail::keras
