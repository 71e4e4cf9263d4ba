// TensorFlow.js's layers models, which hold the config of Keras and the weights by name.
#pragma once
#include "io/keras/assemble.hpp"
#include "io/model_formats.hpp"
#include "io/tfjs/artifacts.hpp"

namespace tinyml::detail::tfjs {

[[nodiscard]] Model read_layers_model(const Artifacts& artifacts, const LoadModelOptions& options);

/// Throws ValueError, listing each layer that TensorFlow.js lacks or computes otherwise.
[[nodiscard]] PendingWrite prepare_layers_model(const Model& model, const std::filesystem::path& path,
                                                bool with_training, const keras::Warn& warn);

/// Changes a model's entry, in the form of Keras 2, to what TensorFlow.js reads, and adds the rest to `problems`.
void adapt_to_tfjs(Config& entry, const keras::LayerTree& model, keras::Problems& problems, const keras::Warn& warn);
/// Whether TensorFlow.js has a layer of this name.
[[nodiscard]] bool has_layer_class(std::string_view class_name);

/// The "trainingConfig" that TensorFlow.js writes, as the "training_config" of Keras 2.
[[nodiscard]] Config training_from_tfjs(const Config& saved);
/// The other way. Throws ValueError for a loss or an optimizer that TensorFlow.js lacks.
[[nodiscard]] Config training_for_tfjs(const Model& model);

}  // namespace tinyml::detail::tfjs
