// A model's layers in the order and under the class names that a file has for them, which is what places its weights.
#pragma once
#include <string>
#include <vector>

#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

struct LayerTree {
  LayerHandle layer{};
  std::string kind{};  ///< The class.
  std::vector<LayerTree> children{};
  std::string attribute = "layers";  ///< As in Sublayer.
  bool listed = true;
};

/// With the order and the classes that the layer has now.
[[nodiscard]] LayerTree tree_of(const LayerHandle& layer);

/// Whether a layer, which must be of a registered class, is none of the library's.
[[nodiscard]] bool is_users_layer(const LayerHandle& layer);

/// Each node, parents first.
void for_each_layer(const LayerTree& tree, FunctionRef<void(const LayerTree&)> visit);

/// These list each variable once.
[[nodiscard]] Variables weights_in_order(const LayerTree& tree);
[[nodiscard]] Variables trainable_in_order(const LayerTree& tree);
[[nodiscard]] Variables state_in_order(const LayerTree& tree);

}  // namespace tinyml::detail::keras
