// Repeats the calls of a saved model on symbolic tensors.
#pragma once
#include <vector>

#include "io/keras/saved_form.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {

/// The functional model of an entry from `upgrade_model`. `layers` has a handle for each of its layers, which is
/// undefined for an op. `side_layer`, if defined, is called on the first input, as an AddLoss would be.
[[nodiscard]] Model wire_model(const Config& entry, const std::vector<LayerHandle>& layers,
                               const LayerHandle& side_layer, const Dialect& dialect);

/// The symbolic tensor of an InputLayer. Throws FileError if it declares a size beyond the limits.
[[nodiscard]] Tensor declared_input(const LayerHandle& layer);

/// Whether the entry was added only so that Keras computes as we do.
[[nodiscard]] bool is_stand_in(const Config& entry);

}  // namespace tinyml::detail::keras
