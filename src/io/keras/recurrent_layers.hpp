// How the versions of Keras differ in their recurrent layers and their masks.
#pragma once
#include "io/keras/weight_layout.hpp"

namespace tinyml::detail::keras {

/// From any version's class and options to Keras 3's. It leaves other layers alone, as do the functions below.
void upgrade_recurrent(Config& entry, const Dialect& dialect);

/// Whether our layers take this named tensor of a saved call.
[[nodiscard]] bool is_sequence_argument(const LayerHandle& layer, std::string_view key, const Config& value);

/// Moves the options that Keras lacks to the extras, at any depth of `entry`.
void describe_mask_rules(Config& entry, const Dialect& dialect);
/// Whether the layer, or any inside it, makes a mask.
[[nodiscard]] bool makes_masks(const LayerHandle& layer);
/// Keras 3 adds ops for the masks that a functional model's calls do not list, and fails if a layer has the name that
/// it gives one. This renames those layers, but for the model's outputs.
void avoid_mask_op_names(std::vector<Config>& entries, const Config& outputs);
/// For a model that makes masks: warns if they would go another way through it in this version of Keras.
void warn_of_mask_rules(const LayerHandle& model, const Dialect& dialect, const Warn& warn);

/// Puts the initial state of the entry's last call where the version has it.
void describe_recurrent_call(Config& entry, const LayerHandle& layer, const Dialect& dialect);

/// Matches `weights` with datasets in which recurrent cells have Keras 1's tensor for each gate, or cuDNN's layout.
/// Empty if the datasets are not of that kind.
[[nodiscard]] Placement place_converted_cells(const Hdf5File& file, const WeightGroup& group,
                                              const std::vector<std::string>& datasets, const Dialect& dialect);

}  // namespace tinyml::detail::keras
