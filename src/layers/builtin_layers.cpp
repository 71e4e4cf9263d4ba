// The library's layers under Keras's class names.
#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/dropout.hpp"
#include "tinyml/layers/flatten.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/layers/registry.hpp"

namespace tinyml::detail {

std::vector<LayerClass> builtin_layers() {
  return {
      layer_class<layers::ActivationLayer>("Activation"), layer_class<layers::DenseLayer>("Dense"),
      layer_class<layers::DropoutLayer>("Dropout"),       layer_class<layers::FlattenLayer>("Flatten"),
      layer_class<layers::InputLayer>("InputLayer"),
  };
}

}  // namespace tinyml::detail
