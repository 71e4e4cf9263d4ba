// Finds a model's weights in a file.
#pragma once
#include "io/keras/files/saved_file.hpp"
#include "io/keras/weights/weight_layout.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::detail::keras {

/// Throws FileError, naming the entry, if the file has other layers, counts or shapes than the model.
[[nodiscard]] Placement place_weights(const SavedFile& file, const LayerTree& model,
                                      const LoadWeightsOptions& options = {});

/// Matches `weights` with datasets in which recurrent cells have Keras 1's tensor for each gate, or cuDNN's layout.
/// Empty if the datasets are not of that kind.
[[nodiscard]] Placement place_converted_cells(const Hdf5File& file, const WeightGroup& group,
                                              const std::vector<std::string>& datasets, const Dialect& dialect);

}  // namespace tinyml::detail::keras
