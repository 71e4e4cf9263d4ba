// Finds a model's weights in a file.
#pragma once
#include "io/keras/saved_file.hpp"
#include "io/keras/weights/weight_layout.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::detail::keras {

/// Throws FileError, naming the entry, if the file has other layers, counts or shapes than the model.
[[nodiscard]] Placement place_weights(const SavedFile& file, const LayerTree& model,
                                      const LoadWeightsOptions& options = {});

}  // namespace tinyml::detail::keras
