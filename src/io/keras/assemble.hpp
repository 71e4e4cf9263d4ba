// Makes a model from its config.
#pragma once
#include "io/keras/layer_tree.hpp"
#include "io/keras/saved_form.hpp"

namespace tinyml::detail::keras {

/// The built model of an entry from `upgrade_model`, with zeros for weights. It goes on past layers and ops that it
/// cannot make, to add them all to `problems`; while there are any, the result is of no use.
[[nodiscard]] LayerTree assemble_model(const Config& entry, const Dialect& dialect, Problems& problems);

}  // namespace tinyml::detail::keras
