// How the versions of Keras save the layers that encode features, and those that only its applications have.
#pragma once
#include "io/keras/saved_form.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

/// From a file's entry of any class to ours. Throws ValueError for a vocabulary that is not in the model's file.
void upgrade_feature_layer(Config& entry, const Dialect& dialect);

/// From the entry of any built-in layer to the version's. Throws ValueError for what that cannot hold.
void describe_feature_layer(Config& entry, const Layer& layer, const Dialect& dialect);

}  // namespace tinyml::detail::keras
