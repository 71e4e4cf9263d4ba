// Matches the names in a file with a model's variables.
#include "io/named_weights.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/keras/saved_form.hpp"
#include "io/op_graph/imported_model.hpp"
#include "io/saved_names.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail {
namespace {

void add_weight_paths(const keras::LayerTree& node, std::vector<const keras::LayerTree*>& layers,
                      std::set<const void*>& seen, std::vector<WeightPath>& paths) {
  const bool imported = node.layer.is<Model>() && op_graph::is_imported(node.layer.as<Model>());
  for (const Variable& variable : node.layer->own_weights()) {
    if (seen.insert(variable.id()).second) paths.push_back({variable, layers, imported});
  }
  for (const keras::LayerTree& child : node.children) {
    layers.push_back(&child);
    add_weight_paths(child, layers, seen, paths);
    layers.pop_back();
  }
}

// "a.b/c:0" gives "/a/b/c/", so that whole steps can be searched for.
std::string as_steps(std::string name) {
  if (name.ends_with(":0")) name.resize(name.size() - 2);
  std::replace(name.begin(), name.end(), '.', '/');
  return "/" + name + "/";
}

// The innermost layer that a model lists. A file may leave out the names above it and below it.
const keras::LayerTree* listed_layer(const WeightPath& path) {
  const keras::LayerTree* listed = path.layers.empty() ? nullptr : path.layers.front();
  for (std::size_t i = 1; i < path.layers.size(); ++i) {
    if (path.layers[i - 1]->layer.is<Model>()) listed = path.layers[i];
  }
  return listed;
}

class WeightFinder {
 public:
  WeightFinder(const std::vector<StoredWeight>& stored, SavedNames names)
      : names_(std::move(names)), taken_(stored.size()) {
    for (const StoredWeight& weight : stored) {
      const std::string& steps = steps_.emplace_back(as_steps(weight.name));
      for (std::size_t start = 1, end = 0; start < steps.size(); start = end + 1) {
        end = steps.find('/', start);
        by_step_[steps.substr(start, end - start)].push_back(steps_.size() - 1);
      }
    }
  }

  // For each path, the index of its weight. The closest pairs are made first: "dense/kernel" is the weight of the
  // layer of that name, rather than of a "dense" in a nested model.
  std::vector<std::optional<std::size_t>> match(const std::vector<WeightPath>& paths) {
    std::vector<Candidate> candidates;
    for (std::size_t i = 0; i < paths.size(); ++i) add_candidates(paths[i], i, candidates);
    std::sort(candidates.begin(), candidates.end());
    std::vector<std::optional<std::size_t>> found(paths.size());
    std::vector<std::ptrdiff_t> distances(paths.size());
    for (const Candidate& each : candidates) {
      if (found[each.path] || taken_[each.weight]) continue;
      found[each.path] = each.weight;
      distances[each.path] = each.distance;
      taken_[each.weight] = true;
    }
    rivals_.resize(paths.size());
    for (const Candidate& each : candidates) {
      if (found[each.path] && !rivals_[each.path] && !taken_[each.weight] && each.distance == distances[each.path])
        rivals_[each.path] = each.weight;
    }
    return found;
  }

  [[nodiscard]] bool taken(std::size_t index) const { return taken_[index]; }

  /// A weight that is left over, and fits the path as well as the one that it got.
  [[nodiscard]] std::optional<std::size_t> rival(std::size_t path) const { return rivals_[path]; }

  /// The weights that are left over, and have the layer's name in theirs.
  [[nodiscard]] std::vector<std::size_t> left_over_in(const Layer& layer) {
    std::vector<std::size_t> left = holding(as_steps(names_.of(layer)));
    std::erase_if(left, [&](std::size_t index) { return taken(index); });
    return left;
  }

 private:
  struct Candidate {
    std::ptrdiff_t distance = 0;  // The steps that only one of the two names has.
    std::size_t path = 0;
    std::size_t weight = 0;

    friend auto operator<=>(const Candidate&, const Candidate&) = default;
  };

  std::vector<std::size_t> holding(const std::string& steps) {
    std::vector<std::size_t> indices = by_step_[steps.substr(1, steps.find('/', 1) - 1)];
    std::erase_if(indices, [&](std::size_t index) { return steps_[index].find(steps) == std::string::npos; });
    return indices;
  }

  void add_candidates(const WeightPath& path, std::size_t path_index, std::vector<Candidate>& candidates) {
    const keras::LayerTree* listed = listed_layer(path);
    const std::string required = as_steps(listed != nullptr ? names_.of(*listed->layer) : path.leaf());
    const std::vector<std::string> endings = endings_of(path, listed);
    for (const std::size_t index : holding(required)) {
      const std::string& steps = steps_[index];
      const auto ends_it = [&](const std::string& ending) { return steps.ends_with(ending); };
      if (std::none_of(endings.begin(), endings.end(), ends_it)) continue;
      const std::ptrdiff_t distance =
          std::count(steps.begin(), steps.end(), '/') + std::ssize(path.layers) - 2 * names_found(path, steps);
      candidates.push_back({distance, path_index, index});
    }
  }

  static std::vector<std::string> endings_of(const WeightPath& path, const keras::LayerTree* listed) {
    std::vector<std::string> endings{as_steps(path.leaf())};
    if (listed == nullptr) return endings;
    if (path.layers.back()->layer->class_name().starts_with("DepthwiseConv") && path.leaf().ends_with("kernel")) {
      endings = {"/kernel/", "/depthwise_kernel/"};
    }
    // What is converted from a .keras file has the weights' positions in place of their names.
    const Variables all = keras::weights_in_order(*listed);
    const auto same = [&](const Variable& each) { return each.id() == path.variable.id(); };
    endings.push_back(fmt::format("/{}/", std::find_if(all.begin(), all.end(), same) - all.begin()));
    return endings;
  }

  [[nodiscard]] std::ptrdiff_t names_found(const WeightPath& path, const std::string& steps) const {
    std::ptrdiff_t count = 0;
    for (const keras::LayerTree* node : path.layers) {
      // The two layers of a Bidirectional get their names anew each time that it is made.
      const bool directed = keras::is_among(node->attribute, "forward_layer backward_layer");
      const std::string name =
          directed ? "/" + node->attribute.substr(0, node->attribute.find('_') + 1) : as_steps(names_.of(*node->layer));
      count += steps.find(name) != std::string::npos ? 1 : 0;
    }
    return count;
  }

  SavedNames names_;
  std::vector<std::string> steps_;
  std::map<std::string, std::vector<std::size_t>> by_step_;
  std::vector<bool> taken_;
  std::vector<std::optional<std::size_t>> rivals_;
};

bool is_random_state(const std::string& name) {
  return name.find("seed_generator") != std::string::npos || name.find("StateVar") != std::string::npos;
}

std::string without_last_step(const std::string& name) { return name.substr(0, name.find_last_of("./") + 1); }

/// Decides for each layer whether it gets all its weights, is left as it is, or stands in the way of the load.
class NamedPlacement {
 public:
  NamedPlacement(const std::vector<WeightPath>& paths, const std::vector<StoredWeight>& stored, const SavedNames& names,
                 const LoadWeightsOptions& options)
      : paths_(paths), stored_(stored), options_(options), finder_(stored, names), matches_(finder_.match(paths)) {
    for (std::size_t i = 0; i < stored.size(); ++i) {
      if (finder_.taken(i) || is_random_state(stored[i].name)) continue;
      left_over_.emplace(without_last_step(stored[i].name), i);
      if (!options.by_name && !options.skip_mismatch)
        problems_.add(fmt::format("entry '{}' belongs to no layer of the model", stored[i].name));
    }
    for (std::size_t at = 0; at < paths.size(); ++at) {
      if (matches_[at]) found_.insert(listed_layer(paths[at]));
    }
    // The weights of a layer follow each other. Those of an imported graph each stand alone.
    const auto of_one_layer = [](const WeightPath& a, const WeightPath& b) {
      return !a.imported && !a.layers.empty() && a.layers == b.layers;
    };
    for (std::size_t start = 0, end = 1; start < paths.size(); start = end++) {
      while (end < paths.size() && of_one_layer(paths[start], paths[end])) ++end;
      place_layer(start, end);
    }
    if (!problems_.empty()) throw FileError("the weights do not fit the model{}:{}", advice(), problems_.list());
  }

  void assign() const {
    report_left_layers(left_, !placed_.empty(), options_);
    for (const std::size_t at : placed_) {
      const Variable& variable = paths_[at].variable;
      variable.assign(cast(stored_[matches_[at].value()].read(), variable.dtype()));
    }
  }

 private:
  void place_layer(std::size_t start, std::size_t end) {
    std::vector<std::string> faults;
    for (std::size_t at = start; at < end; ++at) add_faults(at, faults);
    const keras::LayerTree* listed = listed_layer(paths_[start]);
    if (faults.empty()) {
      for (std::size_t at = start; at < end; ++at) placed_.push_back(at);
      return;
    }
    const bool in_file = listed == nullptr || paths_[start].imported
                             ? matches_[start].has_value()
                             : found_.contains(listed) || !finder_.left_over_in(*listed->layer).empty();
    if (options_.skip_mismatch || (options_.by_name && !in_file)) {
      const std::string name = paths_[start].name();
      left_.push_back(fmt::format("'{}' is left as it is: {}", name.substr(0, name.rfind('/')), faults.front()));
      return;
    }
    for (std::string& fault : faults) problems_.add(std::move(fault));
  }

  void add_faults(std::size_t at, std::vector<std::string>& faults) const {
    const WeightPath& path = paths_[at];
    const std::optional<std::size_t>& match = matches_[at];
    if (!match) return faults.push_back(fmt::format("entry '{}' is missing", path.name()));
    const StoredWeight& weight = stored_[*match];
    if (weight.shape != path.variable.shape()) {
      faults.push_back(fmt::format("entry '{}' has shape {}, but the model needs {}", weight.name, weight.shape,
                                   path.variable.shape()));
    }
    if (const std::optional<std::size_t> rival = finder_.rival(at))
      faults.push_back(fmt::format("'{}' may be entry '{}' or '{}'", path.name(), weight.name, stored_[*rival].name));
    const auto surplus = left_over_.find(without_last_step(weight.name));
    if (surplus != left_over_.end() && !path.layers.empty() && !path.imported)
      faults.push_back(fmt::format("entry '{}' belongs to no layer of the model", stored_[surplus->second].name));
  }

  [[nodiscard]] std::string_view advice() const {
    const bool of_pytorch =
        std::ranges::any_of(left_over_, [&](const auto& each) { return has_torch_name(stored_[each.second]); });
    return of_pytorch ? " (they have PyTorch's names and layouts; load them with load_torch_weights)" : "";
  }

  const std::vector<WeightPath>& paths_;
  const std::vector<StoredWeight>& stored_;
  const LoadWeightsOptions& options_;
  WeightFinder finder_;
  std::vector<std::optional<std::size_t>> matches_;
  std::map<std::string, std::size_t> left_over_;  // One for each layer in the file.
  std::set<const keras::LayerTree*> found_;       // The listed layers of which it has some weight.
  std::vector<std::size_t> placed_;
  std::vector<std::string> left_;
  keras::Problems problems_;
};

}  // namespace

bool has_torch_name(const StoredWeight& weight) {
  const std::string_view key = std::string_view(weight.name).substr(weight.name.rfind('.') + 1);
  return key == "weight" || key.starts_with("weight_ih");
}

std::string WeightPath::leaf() const {
  const std::string whole(variable.name());
  return imported ? whole : whole.substr(whole.rfind('/') + 1);
}

std::string WeightPath::name() const {
  std::string text;
  for (const keras::LayerTree* node : layers) text += node->layer->name() + "/";
  return text + leaf();
}

std::vector<StoredWeight> stored_weights_of(const Model& model) {
  std::vector<StoredWeight> stored;
  for (const Variable& weight : model.weights())
    stored.push_back({.name = weight.name(), .shape = weight.shape(), .read = [weight] { return weight.value(); }});
  return stored;
}

std::vector<WeightPath> weight_paths(const keras::LayerTree& model) {
  std::vector<const keras::LayerTree*> layers;
  std::set<const void*> seen;
  std::vector<WeightPath> paths;
  add_weight_paths(model, layers, seen, paths);
  return paths;
}

void assign_named_weights(const keras::LayerTree& model, const std::vector<StoredWeight>& stored,
                          const LoadWeightsOptions& options) {
  const std::vector<WeightPath> paths = weight_paths(model);
  std::vector<NamedLayer> layers;
  for (const WeightPath& path : paths) {
    for (const keras::LayerTree* node : path.layers) layers.push_back({&*node->layer, node == listed_layer(path)});
  }
  std::vector<std::string> steps;
  for (const StoredWeight& weight : stored) {
    const std::string name = as_steps(without_last_step(weight.name));
    for (std::size_t start = 1, end = 0; start < name.size() && !is_random_state(weight.name); start = end + 1) {
      end = name.find('/', start);
      steps.push_back(name.substr(start, end - start));
    }
  }
  std::optional<NamedPlacement> placement;
  match_by_name(layers, steps, options,
                [&](const SavedNames& names) { placement.emplace(paths, stored, names, options); });
  placement.value().assign();
}

}  // namespace tinyml::detail
