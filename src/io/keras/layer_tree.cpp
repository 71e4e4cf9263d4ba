// Walks over a LayerTree.
#include "io/keras/layer_tree.hpp"

#include <unordered_set>

#include "io/keras/saved_form.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml::detail::keras {
namespace {

Variables gather_variables(const LayerTree& tree, FunctionRef<Variables(const LayerHandle&)> variables_of) {
  Variables result;
  std::unordered_set<const void*> seen;
  for_each_layer(tree, [&](const LayerTree& node) {
    for (const Variable& variable : variables_of(node.layer)) {
      if (seen.insert(variable.id()).second) result.push_back(variable);
    }
  });
  return result;
}

bool is_graph_of_layers(const LayerHandle& layer) {
  return layer.is<Sequential>() || (layer.is<Model>() && layer.as<Model>().has_topology());
}

}  // namespace

LayerTree tree_of(const LayerHandle& layer) {
  if (is_graph_of_layers(layer)) {
    LayerTree tree{layer, layer.is<Sequential>() ? "Sequential" : "Functional"};
    for (const LayerHandle& child : layer.as<Model>().layers()) tree.children.push_back(tree_of(child));
    return tree;
  }
  LayerTree tree{layer, layer->class_name()};
  for (const Sublayer& child : layer->sublayers()) {
    LayerTree& added = tree.children.emplace_back(tree_of(child.layer));
    added.attribute = child.attribute;
    added.listed = child.listed;
  }
  return tree;
}

bool is_users_layer(const LayerHandle& layer) {
  return !text_of(layers::serialize(*layer), "module").starts_with("keras");
}

void for_each_layer(const LayerTree& tree, FunctionRef<void(const LayerTree&)> visit) {
  visit(tree);
  for (const LayerTree& child : tree.children) for_each_layer(child, visit);
}

Variables weights_in_order(const LayerTree& tree) {
  return gather_variables(tree, [](const LayerHandle& layer) { return layer->own_weights(); });
}

Variables trainable_in_order(const LayerTree& tree) {
  Variables weights = weights_in_order(tree);
  std::erase_if(weights, [&](const Variable& weight) { return !tree.layer->trainable() || !weight.trainable(); });
  return weights;
}

Variables state_in_order(const LayerTree& tree) {
  return gather_variables(tree, [](const LayerHandle& layer) {
    return is_graph_of_layers(layer) ? Variables() : layer->state_variables();
  });
}

}  // namespace tinyml::detail::keras
