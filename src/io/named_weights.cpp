// Matches the names in a file with a model's variables.
#include "io/named_weights.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "io/keras/saved_form.hpp"
#include "io/op_graph/imported_model.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail {
namespace {

void add_weight_paths(const keras::LayerTree& node, WeightPath& path, std::set<const void*>& seen,
                      std::vector<WeightPath>& paths) {
  const bool imported = node.layer.is<Model>() && op_graph::is_imported(node.layer.as<Model>());
  for (const Variable& variable : node.layer->own_weights()) {
    if (seen.insert(variable.id()).second) paths.push_back({variable, path.layers, imported});
  }
  for (const keras::LayerTree& child : node.children) {
    path.layers.push_back(&child);
    add_weight_paths(child, path, seen, paths);
    path.layers.pop_back();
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
  explicit WeightFinder(const std::vector<StoredWeight>& stored) : taken_(stored.size()) {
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
    for (const Candidate& each : candidates) {
      if (found[each.path] || taken_[each.weight]) continue;
      found[each.path] = each.weight;
      taken_[each.weight] = true;
    }
    return found;
  }

  [[nodiscard]] bool taken(std::size_t index) const { return taken_[index]; }

 private:
  struct Candidate {
    std::ptrdiff_t distance = 0;  // The steps that only one of the two names has.
    std::size_t path = 0;
    std::size_t weight = 0;

    friend auto operator<=>(const Candidate&, const Candidate&) = default;
  };

  void add_candidates(const WeightPath& path, std::size_t path_index, std::vector<Candidate>& candidates) {
    const keras::LayerTree* listed = listed_layer(path);
    const std::string required = as_steps(listed != nullptr ? listed->layer->name() : path.leaf());
    const std::vector<std::string> endings = endings_of(path, listed);
    for (const std::size_t index : by_step_[required.substr(1, required.find('/', 1) - 1)]) {
      const std::string& steps = steps_[index];
      const auto ends_it = [&](const std::string& ending) { return steps.ends_with(ending); };
      if (steps.find(required) == std::string::npos || std::none_of(endings.begin(), endings.end(), ends_it)) continue;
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

  static std::ptrdiff_t names_found(const WeightPath& path, const std::string& steps) {
    std::ptrdiff_t count = 0;
    for (const keras::LayerTree* node : path.layers) {
      // The two layers of a Bidirectional get their names anew each time that it is made.
      const bool directed = keras::is_among(node->attribute, "forward_layer backward_layer");
      const std::string name =
          directed ? "/" + node->attribute.substr(0, node->attribute.find('_') + 1) : as_steps(node->layer->name());
      count += steps.find(name) != std::string::npos ? 1 : 0;
    }
    return count;
  }

  std::vector<std::string> steps_;
  std::map<std::string, std::vector<std::size_t>> by_step_;
  std::vector<bool> taken_;
};

}  // namespace

std::string WeightPath::leaf() const {
  const std::string whole(variable.name());
  return imported ? whole : whole.substr(whole.rfind('/') + 1);
}

std::string WeightPath::name() const {
  std::string text;
  for (const keras::LayerTree* node : layers) text += node->layer->name() + "/";
  return text + leaf();
}

std::vector<WeightPath> weight_paths(const keras::LayerTree& model) {
  WeightPath path;
  std::set<const void*> seen;
  std::vector<WeightPath> paths;
  add_weight_paths(model, path, seen, paths);
  return paths;
}

void assign_named_weights(const keras::LayerTree& model, const std::vector<StoredWeight>& stored,
                          const LoadWeightsOptions& options) {
  const std::vector<WeightPath> paths = weight_paths(model);
  WeightFinder finder(stored);
  keras::Problems problems;
  std::vector<std::pair<Variable, const StoredWeight*>> placed;
  const bool partial = options.by_name || options.skip_mismatch;
  const std::vector<std::optional<std::size_t>> matches = finder.match(paths);
  for (std::size_t at = 0; at < paths.size(); ++at) {
    const WeightPath& path = paths[at];
    const std::optional<std::size_t>& found = matches[at];
    if (!found) {
      if (!partial) problems.add(fmt::format("entry '{}' is missing", path.name()));
    } else if (const StoredWeight& weight = stored[*found]; weight.shape == path.variable.shape()) {
      placed.emplace_back(path.variable, &weight);
    } else if (!options.skip_mismatch) {
      problems.add(fmt::format("entry '{}' has shape {}, but the model needs {}", weight.name, weight.shape,
                               path.variable.shape()));
    }
  }
  for (std::size_t i = 0; i < stored.size() && !partial; ++i) {
    const std::string& name = stored[i].name;
    const bool random_state =
        name.find("seed_generator") != std::string::npos || name.find("StateVar") != std::string::npos;
    if (!finder.taken(i) && !random_state)
      problems.add(fmt::format("entry '{}' belongs to no layer of the model", name));
  }
  if (!problems.empty()) throw FileError("the weights do not fit the model:{}", problems.list());
  for (const auto& [variable, weight] : placed) variable.assign(cast(weight->read(), variable.dtype()));
}

std::string_view bytes_of(const Tensor& contiguous) {
  static_assert(std::endian::native == std::endian::little, "files hold numbers with the lowest byte first");
  return {static_cast<const char*>(contiguous.view().pointer), static_cast<std::size_t>(contiguous.spec().bytes())};
}

}  // namespace tinyml::detail
