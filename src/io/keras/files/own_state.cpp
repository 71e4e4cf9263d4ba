// Writes and reads the group of our own variables.
#include "io/keras/files/own_state.hpp"

#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {
namespace {

std::string own_group(std::string_view name = {}) { return joined(std::string(extras_key), name); }

Variables own_training_state(const Model& model) {
  Variables variables{model.training_state().back()};
  const Variables& shared = model.optimizer().shared_state();
  variables.insert(variables.end(), shared.begin(), shared.end());
  return variables;
}

}  // namespace

void add_own_state(Hdf5Contents& contents, const LayerTree& model, bool with_training) {
  contents.attributes.push_back({own_group(), "version", std::to_string(extras_version)});
  contents.add(numbered(own_group("layers"), state_in_order(model)));
  const Model whole = model.layer.as<Model>();
  if (with_training && whole.optimizer().built())
    contents.add(numbered(own_group("training"), own_training_state(whole)));
}

void read_own_state(const Hdf5File& file, const LayerTree& model) {
  if (!file.contains(own_group())) return;
  const std::string version = file.text(own_group(), "version").value_or("none");
  if (version != std::to_string(extras_version)) {
    throw FileError("entry '{}' has version {}, and this tinyml reads version {}", own_group(), version,
                    extras_version);
  }
  read_placed(file, numbered(own_group("layers"), state_in_order(model)));
  const Model whole = model.layer.as<Model>();
  if (whole.compiled() && file.contains(own_group("training"))) {
    read_placed(file, numbered(own_group("training"), own_training_state(whole)));
  }
}

}  // namespace tinyml::detail::keras
