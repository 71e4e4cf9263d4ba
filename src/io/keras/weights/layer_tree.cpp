// Walks over a LayerTree.
#include "io/keras/weights/layer_tree.hpp"

#include <map>
#include <unordered_set>

#include "io/keras/saved_form.hpp"
#include "layers/base/nested_layers.hpp"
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

// An activation is tracked under its own name when it is first called. Keras has it under the name of the option.
std::string attribute_in_keras(const LayerHandle& layer, const Sublayer& child) {
  if (child.listed || child.attribute != child.layer->name() || !is_builtin_layer(*layer)) return child.attribute;
  const Config entry = serialize_with(*layer, [&](const LayerHandle& inner) { return Config(inner == child.layer); });
  for (const char* key : {"activation", "recurrent_activation"}) {
    if (value_of(entry.at("config"), key) == true) return key;
  }
  return child.attribute;
}

}  // namespace

bool is_graph_of_layers(const LayerHandle& layer) {
  return layer.is<Sequential>() || (layer.is<Model>() && layer.as<Model>().has_topology());
}

LayerTree tree_of(const LayerHandle& layer) {
  if (!is_graph_of_layers(layer)) return tree_with(layer, {});
  return {layer, layer.is<Sequential>() ? "Sequential" : "Functional",
          transformed(layer.as<Model>().layers(), tree_of)};
}

LayerTree tree_with(const LayerHandle& layer, const std::vector<LayerTree>& known) {
  std::map<const Layer*, const LayerTree*> by_layer;
  for (const LayerTree& each : known) by_layer.emplace(&*each.layer, &each);
  LayerTree tree{layer, layer->class_name()};
  for (const Sublayer& child : layer->sublayers()) {
    const auto found = by_layer.find(&*child.layer);
    LayerTree& added = tree.children.emplace_back(found != by_layer.end() ? *found->second : tree_of(child.layer));
    added.attribute = attribute_in_keras(layer, child);
    added.listed = child.listed;
  }
  // A cell's activations are tracked in the order of their first calls.
  if (tree.children.size() == 2 && tree.children.front().attribute == "recurrent_activation")
    std::swap(tree.children.front(), tree.children.back());
  return tree;
}

std::vector<LayerHandle> layers_in_options(const LayerHandle& layer) {
  std::vector<LayerHandle> found;
  if (!is_layer_registered(layer->class_name())) return found;
  try {
    static_cast<void>(serialize_with(*layer, [&](const LayerHandle& inner) {
      found.push_back(inner);
      return Config();
    }));
  } catch (const ValueError&) {
    return {};
  }
  return found;
}

bool is_users_layer(const LayerHandle& layer) { return !is_builtin_layer(*layer); }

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
