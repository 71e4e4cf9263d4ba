#include "io/keras/ends.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "model/graph_network.hpp"
#include "model/unique_names.hpp"
#include "tinyml/layers/options.hpp"

namespace tinyml::detail::keras {
namespace {

using PlacedLeafVisit = FunctionRef<void(Config& leaf, const std::vector<Config>& path)>;

// A step of `path` is a key or a place in a list.
void for_each_leaf(Config& value, std::vector<Config>& path, PlacedLeafVisit visit) {
  const auto descend = [&](Config step, Config& inner) {
    path.push_back(std::move(step));
    for_each_leaf(inner, path, visit);
    path.pop_back();
  };
  if (value.is_list()) {
    for (std::size_t i = 0; i < value.as_list().size(); ++i) descend(i, value.as_list()[i]);
  } else if (value.is_object() && text_of(value, "class_name").empty()) {
    std::map<std::string_view, Config*> sorted;
    for (Config::Entry& entry : mutable_entries(value)) sorted.emplace(entry.key, &entry.value);
    for (const auto& [key, inner] : sorted) descend(key, *inner);
  } else {
    visit(value, path);
  }
}

bool is_nested_structure(Config structure) {
  bool nested = false;
  std::vector<Config> start;
  for_each_leaf(structure, start, [&](Config&, const std::vector<Config>& path) { nested |= path.size() > 1; });
  return nested;
}

SavedEnds& saved_ends_of(const Model& model) { return dynamic_cast<GraphNetwork&>(*model).saved_ends(); }

std::vector<std::string> keys_of_ends(const Model& model, std::string_view role) {
  const ModelOptions options = model.model_options();
  return role == "input" ? options.input_keys : options.output_keys;
}

// Keras 3 names the loss of a nested output by its path, with the name of its layer for a last step into a list.
std::vector<std::string> nested_loss_names(Config structure, std::vector<std::string> names) {
  std::vector<Config> start;
  for_each_leaf(structure, start, [&](Config& leaf, const std::vector<Config>& path) {
    std::string& name = names.at(static_cast<std::size_t>(leaf.as_integer()));
    if (path.back().is_string()) name = path.back().as_string();
    for (auto step = path.rbegin() + 1; step != path.rend(); ++step)
      name = fmt::format("{}/{}", step->is_string() ? step->as_string() : to_string(*step), name);
  });
  return names;
}

}  // namespace

std::vector<Config*> leaves_of(Config& structure) {
  std::vector<Config*> leaves;
  std::vector<Config> start;
  for_each_leaf(structure, start, [&](Config& leaf, const std::vector<Config>&) { leaves.push_back(&leaf); });
  return leaves;
}

std::vector<std::size_t> flat_order(Config structure) {
  return transformed(leaves_of(structure),
                     [](const Config* leaf) { return static_cast<std::size_t>(leaf->as_integer()); });
}

Config packed_as(const Config& structure, const std::vector<Config>& values) {
  Config packed = structure;
  for (Config* leaf : leaves_of(packed)) *leaf = values.at(static_cast<std::size_t>(leaf->as_integer()));
  return packed;
}

Ends read_ends(const Config& entry, std::string_view role) {
  Ends ends{.structure = entry.at("config").at(fmt::format("{}_layers", role))};
  const std::vector<Config*> leaves = leaves_of(ends.structure);
  std::vector<std::size_t> order(leaves.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  if (const Config& saved = extra_of(entry, fmt::format("{}_order", role)); !saved.is_null()) {
    const std::vector<std::size_t> count = std::exchange(order, flat_order(saved));
    std::vector<std::size_t> sorted = order;
    std::ranges::sort(sorted);
    if (sorted != count) throw ValueError("{} is no order for its {} {}s", saved, count.size(), role);
  }
  ends.references.resize(leaves.size());
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (!is_reference(*leaves[i])) throw ValueError("expected [layer, call, output], got {}", *leaves[i]);
    ends.references[order[i]] = std::exchange(*leaves[i], order[i]);
  }
  if (const Config& keys = extra_of(entry, fmt::format("{}_keys", role)); !keys.is_null()) {
    ends.keys = OptionCodec<std::vector<std::string>>::read(keys);
  } else if (ends.structure.is_object() && ends.structure.as_object().size() == leaves.size() &&
             !is_nested_structure(ends.structure)) {
    ends.keys.resize(leaves.size());
    for (const auto& [key, place] : ends.structure.as_object())
      ends.keys[static_cast<std::size_t>(place.as_integer())] = key;
  }
  return ends;
}

std::vector<std::string> output_layer_names(const Ends& outputs, const Dialect& dialect) {
  std::vector<std::string> names(outputs.references.size());
  UniqueNames unique;  // Keras 2 numbers the outputs that come from one layer.
  for (const std::size_t output : flat_order(outputs.structure)) {
    const std::string layer = Reference::from_config(outputs.references[output]).layer;
    names[output] = dialect.major < 3 ? unique.take(layer) : layer;
  }
  return names;
}

void restore_saved_ends(const Model& model, const Config& entry, const Dialect& dialect) {
  SavedEnds& saved = saved_ends_of(model);
  const Ends inputs = read_ends(entry, "input");
  const Ends outputs = read_ends(entry, "output");
  if (is_nested_structure(inputs.structure)) saved.inputs = inputs.structure;
  if (is_nested_structure(outputs.structure)) saved.outputs = outputs.structure;
  if (dialect.major >= 3 && !saved.outputs.is_null()) {
    saved.loss_names = nested_loss_names(outputs.structure, model.output_names());
  } else if (dialect.major < 3 && !outputs.keys.empty() && extra_of(entry, "logs_by_key") != true) {
    saved.loss_names = saved.metric_names = output_layer_names(outputs, dialect);
  }
}

Config structure_of_ends(const Model& model, std::string_view role, bool outermost) {
  if (outermost && model.has_topology()) {
    const Config& saved = role == "input" ? saved_ends_of(model).inputs : saved_ends_of(model).outputs;
    if (!saved.is_null()) return saved;
  }
  const std::vector<std::string> keys = keys_of_ends(model, role);
  // The calls of an inner model are in our order, and Keras would sort the keys.
  if (!keys.empty() && (outermost || std::ranges::is_sorted(keys))) {
    Config object = Config::object();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (object.find(keys[i]) != nullptr) throw ValueError("two of its {}s have the key '{}'", role, keys[i]);
      if (keys[i] == "class_name") throw ValueError("Keras cannot read the key '{}'", keys[i]);
      object.set(keys[i], i);
    }
    return object;
  }
  Config list = Config::list();
  const std::size_t count = role == "input" ? model.input_specs().size() : model.output_specs().size();
  for (std::size_t i = 0; i < count; ++i) list.as_list().emplace_back(i);
  return count == 1 ? Config(0) : list;
}

void describe_ends(Config& entry, const Model& model, bool outermost, const Dialect& dialect) {
  for (const std::string_view role : {"input", "output"}) {
    const std::vector<std::size_t> order = flat_order(structure_of_ends(model, role, outermost));
    const std::vector<std::string> keys = keys_of_ends(model, role);
    if (!std::ranges::is_sorted(order))
      set_extra(entry, fmt::format("{}_order", role), std::vector<Config>(order.begin(), order.end()));
    if (!std::ranges::is_sorted(keys))
      set_extra(entry, fmt::format("{}_keys", role), std::vector<Config>(keys.begin(), keys.end()));
  }
  if (dialect.major < 3 && !keys_of_ends(model, "output").empty() && saved_ends_of(model).loss_names.empty())
    set_extra(entry, "logs_by_key", true);
}

Config ordered_arguments(const LayerHandle& layer, const Config& args) {
  if (!layer.is<Model>() || !layer->built() || args.as_list().empty()) return args;
  std::vector<Config> ordered;
  for (const std::string& name : layer.as<Model>().input_names()) {
    const Config& given = value_of(args.as_list().front(), name);
    if (!is_reference(given)) return args;
    ordered.push_back(given);
  }
  return ordered;
}

}  // namespace tinyml::detail::keras
