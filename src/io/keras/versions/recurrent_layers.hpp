// How the versions of Keras differ in their recurrent layers and their masks.
#pragma once
#include "io/keras/weights/weight_layout.hpp"

namespace tinyml::detail::keras {

/// From any version's class and options to Keras 3's. It leaves other layers alone, as do the functions below.
void upgrade_recurrent(Config& entry, const Dialect& dialect);

/// Moves the options that Keras lacks to the extras.
void describe_mask_rules(Config& entry, const Dialect& dialect);

/// Puts the initial state of the entry's last call where the version has it.
void describe_recurrent_call(Config& entry, const LayerHandle& layer, const Dialect& dialect);

/// Matches `weights` with datasets in which recurrent cells have Keras 1's tensor for each gate, or cuDNN's layout.
/// Empty if the datasets are not of that kind.
[[nodiscard]] Placement place_converted_cells(const Hdf5File& file, const WeightGroup& group,
                                              const std::vector<std::string>& datasets, const Dialect& dialect);

}  // namespace tinyml::detail::keras
