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

/// The tree of a layer that is no graph, in which each of `known` stands for the sublayer that it is the tree of.
[[nodiscard]] LayerTree tree_with(const LayerHandle& layer, const std::vector<LayerTree>& known);

/// Whether it is a Sequential or a functional model.
[[nodiscard]] bool is_graph_of_layers(const LayerHandle& layer);

/// The layers directly among the options of a layer, whether it tracks them or not. None if it cannot be saved.
[[nodiscard]] std::vector<LayerHandle> layers_in_options(const LayerHandle& layer);

/// Whether a layer that is no graph is none of the library's.
[[nodiscard]] bool is_users_layer(const LayerHandle& layer);

/// Each node, parents first.
void for_each_layer(const LayerTree& tree, FunctionRef<void(const LayerTree&)> visit);

/// These list each variable once.
[[nodiscard]] Variables weights_in_order(const LayerTree& tree);
[[nodiscard]] Variables trainable_in_order(const LayerTree& tree);
[[nodiscard]] Variables state_in_order(const LayerTree& tree);

}  // namespace tinyml::detail::keras
