// The layers that predict in a way of their own in one version of Keras, where only a built model shows whether it
// matters.
#pragma once
#include "io/keras/saved_form.hpp"
#include "io/keras/weights/layer_tree.hpp"

namespace tinyml::detail::keras {

/// Makes the layers of a model that was just assembled predict as that version's do, or throws ValueError.
void predict_as_version(const LayerTree& model, const Dialect& dialect);

/// Completes the entry of a built-in layer. Throws ValueError if the version cannot predict as the layer does.
void describe_inference(Config& entry, const LayerHandle& layer, const Dialect& dialect, const Warn& warn);

}  // namespace tinyml::detail::keras
