// Weights that a file keeps by name, as TensorFlow.js and safetensors do, and the variables that they belong to.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "io/keras/weights/layer_tree.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::detail {

/// A tensor in a file, which is read only when it is needed.
struct StoredWeight {
  std::string name{};
  Shape shape{};
  std::function<Tensor()> read{};
};

/// Whether it is named as the weight of a module of PyTorch.
[[nodiscard]] bool has_torch_name(const StoredWeight& weight);

/// The weights of a model that was read from a file, under their names.
[[nodiscard]] std::vector<StoredWeight> stored_weights_of(const Model& model);

/// A variable and the layers around it, outermost first and without the model itself.
struct WeightPath {
  Variable variable{};
  std::vector<const keras::LayerTree*> layers{};
  bool imported = false;  ///< It is of an imported graph, so all of its name comes from a file.

  /// The variable's name within its layer: "kernel".
  [[nodiscard]] std::string leaf() const;
  /// "encoder/dense/kernel".
  [[nodiscard]] std::string name() const;
};

/// Each variable once. The paths point into `model`.
[[nodiscard]] std::vector<WeightPath> weight_paths(const keras::LayerTree& model);

/// Assigns each variable the weight whose name holds its layer's name and ends in its own. The names of models and
/// cells may be there or not, and '.' stands for '/'. Throws FileError, and changes nothing, listing each variable that
/// has no weight or one of another shape, and each weight that is left over. No option lets a layer get only some of
/// its weights.
void assign_named_weights(const keras::LayerTree& model, const std::vector<StoredWeight>& stored,
                          const LoadWeightsOptions& options = {});

}  // namespace tinyml::detail
