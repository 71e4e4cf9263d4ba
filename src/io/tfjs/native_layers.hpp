// Where the layers of a model that TensorFlow.js saved itself differ from Keras's of the same name.
#pragma once
#include "tinyml/core/config.hpp"

namespace tinyml::detail::tfjs {

/// The model's config, in the form of Keras 2, with the options under which our layers compute as its own do. Throws
/// ValueError, naming the layer, if there are none.
[[nodiscard]] Config from_native_layers(const Config& model);

}  // namespace tinyml::detail::tfjs
