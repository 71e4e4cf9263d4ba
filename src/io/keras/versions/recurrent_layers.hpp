// How the versions of Keras differ in their recurrent layers and their masks.
#pragma once
#include "io/keras/saved_form.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

/// From any version's class and options to Keras 3's. It leaves other layers alone, as do the functions below.
void upgrade_recurrent(Config& entry, const Dialect& dialect);

/// Moves the options that Keras lacks to the extras.
void describe_mask_rules(Config& entry, const Dialect& dialect);

/// Puts the initial state of the entry's last call where the version has it.
void describe_recurrent_call(Config& entry, const LayerHandle& layer, const Dialect& dialect);

}  // namespace tinyml::detail::keras
