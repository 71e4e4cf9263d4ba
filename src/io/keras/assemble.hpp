// Makes a model from its config.
#pragma once
#include "io/keras/saved_form.hpp"
#include "io/keras/weights/layer_tree.hpp"
#include "tinyml/io/lambda_function.hpp"

namespace tinyml::detail::keras {

/// What a file says of its model.
struct SavedConfigs {
  Config model{};
  Config training{};  ///< The arguments of `compile`, or null.
  Dialect dialect{};
  std::string place{};  ///< Where they are in the file, for errors.
  LambdaFunctions lambdas{};
  bool has_weights = true;  ///< They are read next, so the model is made with zeros.
};

/// The built model of `saved`, whose entry is from `upgrade_model`. It goes on past layers and ops that it cannot make,
/// to add them all to `problems`; while there are any, the result is of no use.
[[nodiscard]] LayerTree assemble_model(const Config& entry, const SavedConfigs& saved, Problems& problems);

/// The built and compiled model. Throws one FileError that lists all layers that we lack.
[[nodiscard]] LayerTree assemble_saved(const SavedConfigs& saved);

}  // namespace tinyml::detail::keras
