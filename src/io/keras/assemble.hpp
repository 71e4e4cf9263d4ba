// Makes a model from its config.
#pragma once
#include "io/keras/saved_form.hpp"
#include "io/keras/weights/layer_tree.hpp"

namespace tinyml::detail::keras {

/// The built model of an entry from `upgrade_model`, with zeros for weights. It goes on past layers and ops that it
/// cannot make, to add them all to `problems`; while there are any, the result is of no use.
[[nodiscard]] LayerTree assemble_model(const Config& entry, const Dialect& dialect, Problems& problems);

/// What a file says of its model.
struct SavedConfigs {
  Config model{};
  Config training{};  ///< The arguments of `compile`, or null.
  Dialect dialect{};
  std::string place{};  ///< Where they are in the file, for errors.
};

/// The built and compiled model, with zeros for weights. Throws one FileError that lists all layers that we lack.
[[nodiscard]] LayerTree assemble_saved(const SavedConfigs& saved);

}  // namespace tinyml::detail::keras
