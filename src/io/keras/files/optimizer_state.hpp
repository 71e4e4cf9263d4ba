// The optimizer's variables in an HDF5 file.
#pragma once
#include "io/keras/files/saved_file.hpp"
#include "io/keras/weights/weight_layout.hpp"

namespace tinyml::detail::keras {

/// Restores the optimizer of a compiled model. As in Keras, state that was made for other weights than are trainable
/// now is left out with a warning.
void read_optimizer_state(const SavedFile& file, const LayerTree& model, const Warn& warn);

/// Adds the optimizer's variables in the order that the dialect expects.
void add_optimizer_state(Hdf5Contents& contents, const LayerTree& model, const Dialect& dialect);

}  // namespace tinyml::detail::keras
