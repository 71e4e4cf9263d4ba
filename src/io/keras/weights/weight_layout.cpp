// The two layouts of weights, and moving variables to and from a file.
#include "io/keras/weights/weight_layout.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "layers/weights/lora_layers.hpp"
#include "support/ascii.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/model/model.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::keras {
namespace {

std::string class_in_snake_case(std::string_view kind) {
  kind = kind.substr(kind.rfind('>') + 1);
  if (kind == "GroupQueryAttention") kind = "GroupedQueryAttention";  // The name of its class in Python.
  std::string result = snake_cased(kind);
  std::erase(result, '/');
  return result;
}

// Keras walks a layer's attributes by name, and a model's list of all its layers is one of them.
std::vector<LayerTree> children_in_walking_order(const LayerTree& tree, const Dialect& dialect) {
  std::vector<LayerTree> children = tree.children;
  if (tree.layer.is<Model>()) {
    for (LayerTree child : tree.children) {
      if (std::exchange(child.attribute, "layers") == "layers") continue;
      child.listed = true;
      children.push_back(std::move(child));
    }
  }
  // A built-in recurrent layer has its cell's activations as attributes too.
  if (is_among(tree.kind, "SimpleRNN GRU LSTM") || tree.kind.starts_with("ConvLSTM")) {
    for (const LayerTree& cell : tree.children)
      children.insert(children.end(), cell.children.begin(), cell.children.end());
  }
  std::stable_sort(children.begin(), children.end(), [&](const LayerTree& a, const LayerTree& b) {
    if (dialect.major < 3) return a.attribute > b.attribute;
    return std::pair(a.attribute.starts_with('_'), a.attribute) < std::pair(b.attribute.starts_with('_'), b.attribute);
  });
  return children;
}

void add_class_groups(const LayerTree& tree, const std::string& path, const Dialect& dialect,
                      std::unordered_set<const Layer*>& seen, std::vector<WeightGroup>& groups) {
  if (!seen.insert(&*tree.layer).second) return;
  const layers::Lora* const lora = enabled_lora(*tree.layer);
  groups.push_back({joined(path, "vars"), tree.layer, tree.layer->own_weights(), lora});
  if (lora != nullptr) {
    std::erase_if(groups.back().weights, [&](const Variable& weight) {
      return weight.id() == lora->lora_a().id() || weight.id() == lora->lora_b().id();
    });
  }
  std::map<std::string, int> counts;
  for (const LayerTree& child : children_in_walking_order(tree, dialect)) {
    // A layer that was met before takes a number in Keras 3 only.
    if (dialect.major < 3 && seen.contains(&*child.layer)) continue;
    std::string place = joined(path, child.attribute);
    if (child.listed) {
      place = joined(place, class_in_snake_case(child.kind));
      if (const int earlier = counts[place]++; earlier > 0) place += fmt::format("_{}", earlier);
    }
    add_class_groups(child, place, dialect, seen, groups);
  }
}

}  // namespace

std::string joined(const std::string& parent, std::string_view child) {
  return parent.empty() || child.empty() ? parent + std::string(child) : fmt::format("{}/{}", parent, child);
}

std::vector<WeightGroup> groups_by_class(const LayerTree& model, const Dialect& dialect) {
  std::vector<WeightGroup> groups;
  std::unordered_set<const Layer*> seen;
  add_class_groups(model, "", dialect, seen, groups);
  return groups;
}

std::vector<WeightGroup> groups_by_name(const LayerTree& model, const Dialect& dialect) {
  std::vector<WeightGroup> groups;
  for (const LayerTree& child : model.children) {
    Variables weights = weights_in_order(child);
    if (dialect.major < 3 || child.layer->trainable()) {
      std::stable_partition(weights.begin(), weights.end(), [](const Variable& weight) { return weight.trainable(); });
    }
    groups.push_back({child.layer->name(), child.layer, std::move(weights)});
  }
  groups.push_back({std::string(own_weights_group), model.layer, model.layer->own_weights()});
  return groups;
}

Placement numbered(const std::string& group, const Variables& variables) {
  Placement placement;
  for (const Variable& variable : variables) {
    placement.push_back({variable, joined(group, std::to_string(placement.size()))});
  }
  return placement;
}

void require_fit(const Hdf5File& file, const Placed& placed) {
  if (placed.initial.defined() || placed.set_table) return;
  for (const std::string& dataset : placed.continued_in)
    require_fit(file, {placed.variable, dataset, {}, {}, placed.saved_shape});
  const Shape shape = file.shape(placed.dataset);
  if (placed.saved_shape) {
    if (shape == *placed.saved_shape) return;
    throw FileError("entry '{}' has shape {}, but '{}' needs {}", placed.dataset, shape, placed.variable.name(),
                    *placed.saved_shape);
  }
  if (placed.arrange ? shape.elements() == placed.variable.size() : shape == placed.variable.shape()) return;
  throw FileError("entry '{}' has shape {}, but '{}' has shape {}", placed.dataset, shape, placed.variable.name(),
                  placed.variable.shape());
}

void read_placed(const Hdf5File& file, const Placement& placement) {
  for (const Placed& placed : placement) require_fit(file, placed);
  for (const Placed& placed : placement) {
    if (placed.set_table) {
      placed.set_table();
      continue;
    }
    Tensor value = placed.initial.defined() ? placed.initial : file.read(placed.dataset, placed.variable.dtype());
    for (const std::string& dataset : placed.continued_in)
      value = concatenate({value, file.read(dataset, value.dtype())}, -1);
    within(fmt::format("entry '{}'", placed.dataset),
           [&] { placed.variable.assign(placed.arrange ? placed.arrange(value).contiguous() : value); });
  }
}

void Hdf5Contents::add(const Placement& placement) {
  for (const Placed& placed : placement) datasets.emplace_back(placed.dataset, placed.variable.value());
}

void Hdf5Contents::add_numbered(const WeightGroup& group) {
  const std::size_t first = datasets.size();
  add(numbered(group.path, group.weights));
  if (group.lora != nullptr) datasets[first].second = group.lora->merged_weight();
}

void Hdf5Contents::write(const std::filesystem::path& path, std::map<std::int64_t, Tensor>* left_out) const {
  constexpr std::int64_t bytes_per_object = 4096;  // More than its header and the groups on its path need.
  std::int64_t room = 4 * bytes_per_object;
  for (const Attribute& each : attributes) room += bytes_per_object + 2 * std::ssize(to_string(each.value));
  for (const auto& [name, value] : datasets) room += bytes_per_object + value.spec().bytes();

  Hdf5File file = Hdf5File::create(path, room);
  for (const auto& [group, name, value] : attributes) {
    if (value.is_string()) {
      file.set_text(group, name, value.as_string());
    } else {
      file.set_texts(group, name, OptionCodec<std::vector<std::string>>::read(value));
    }
  }
  for (const auto& [name, value] : datasets) {
    if (left_out != nullptr && value.size() > 0) {
      left_out->emplace(file.reserve(name, value.spec()), value.contiguous());
    } else {
      file.write(name, value);
    }
  }
  file.close();
}

void Hdf5Contents::replace(const std::filesystem::path& path) const {
  require_regular_target(path);
  AtomicFile file(path.string());
  within(path.string(), [&] { write(file.temporary_path()); });
  file.commit();
}

void require_regular_target(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::exists(path, error) && !std::filesystem::is_regular_file(path, error)) {
    throw FileError("cannot write '{}': it is not a regular file", path.string());
  }
}

std::vector<std::string> read_name_list(const Hdf5File& file, const std::string& group, const std::string& name) {
  if (std::optional<std::vector<std::string>> whole = file.texts(group, name)) return std::move(*whole);
  std::vector<std::string> values;
  int parts = 0;
  while (const std::optional<std::vector<std::string>> part = file.texts(group, name + std::to_string(parts))) {
    values.insert(values.end(), part->begin(), part->end());
    ++parts;
  }
  if (parts == 0) throw FileError("entry '{}' is missing", joined(group, name));
  return values;
}

void add_name_list(Hdf5Contents& contents, const std::string& group, const std::string& name,
                   const std::vector<std::string>& values) {
  constexpr std::ptrdiff_t most = 4000;  // An attribute holds 64 KiB, and each string takes 16 bytes of that.
  const std::ptrdiff_t count = std::ssize(values);
  for (std::ptrdiff_t start = 0; start == 0 || start < count; start += most) {
    const std::vector<Config> part(values.begin() + start, values.begin() + std::min(start + most, count));
    contents.attributes.push_back({group, count > most ? name + std::to_string(start / most) : name, part});
  }
}

}  // namespace tinyml::detail::keras
