// The variables that we keep in a file and Keras does not, so that training goes on with the same bits: the layers'
// random state, the seed of the shuffles, and the optimizer's scalars. They are in a group that Keras ignores.
#pragma once
#include "io/keras/weights/weight_layout.hpp"

namespace tinyml::detail::keras {

void add_own_state(Hdf5Contents& contents, const LayerTree& model, bool with_training);

/// Does nothing for a file that Keras wrote.
void read_own_state(const Hdf5File& file, const LayerTree& model);

}  // namespace tinyml::detail::keras
