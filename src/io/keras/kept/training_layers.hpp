// Keras's own layers that act only in training: augmentations that tinyml lacks, and Keras 2's AddLoss and AddMetric.
#pragma once
#include <memory>
#include <string>
#include <vector>

#include "io/keras/saved_form.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

/// Whether some version of Keras has such a layer under this class name.
[[nodiscard]] bool has_training_layer_name(std::string_view kind);

/// Makes these layers for one file.
class TrainingLayers {
 public:
  /// Undefined unless the entry is known to be one of them. A class of the user's never is, whatever its name.
  [[nodiscard]] LayerHandle make(const Config& entry, const Dialect& dialect);

 private:
  // The labels of the augmentations, so that the error of the first can name all.
  std::shared_ptr<std::vector<std::string>> lacking_ = std::make_shared<std::vector<std::string>>();
};

}  // namespace tinyml::detail::keras
