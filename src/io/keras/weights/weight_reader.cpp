// Matches the groups of a file with a model's layers, and settles how older versions arranged their kernels.
#include "io/keras/weights/weight_reader.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/keras/weights/layer_tables.hpp"
#include "io/keras/weights/saved_groups.hpp"
#include "layers/base/layer_state.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::keras {
namespace {

Tensor keras1_kernel(const Tensor& kernel, std::string_view kind, bool channels_first, const Shape& expected) {
  if (kind == "Conv1D" && kernel.rank() == 4) {
    const bool length_first = kernel.dim(0) == expected[0] && kernel.dim(1) == 1;
    return squeeze(length_first ? kernel : transpose(kernel, {2, 3, 1, 0}), 1);
  }
  if (kind == "Conv2DTranspose") return transpose(kernel, channels_first ? Axes{2, 3, 0, 1} : Axes{0, 1, 3, 2});
  if (!channels_first) return kernel;
  return transpose(kernel, kind == "Conv3D" ? Axes{2, 3, 4, 1, 0} : Axes{2, 3, 1, 0});
}

Tensor spatially_flipped(const Tensor& kernel) {
  Axes spatial;
  for (int axis = 0; axis + 2 < kernel.rank(); ++axis) spatial.push_back(axis);
  return flip(kernel, spatial);
}

using Arrangements = std::map<const void*, std::function<Tensor(const Tensor&)>>;

// By the variable's id.
Arrangements kernel_arrangements(const LayerTree& model, const Dialect& dialect) {
  Arrangements result;
  if (dialect.major > 1 && !dialect.theano) return result;
  for_each_layer(model, [&](const LayerTree& node) {
    const std::string kind = node.layer->class_name();
    if (dialect.theano && kind.starts_with("ConvLSTM")) {
      for (const Variable& weight : node.layer->weights()) {
        if (weight.shape().rank() > 2) result[weight.id()] = spatially_flipped;
      }
    }
    if (!is_among(kind, "Conv1D Conv2D Conv3D Conv2DTranspose Conv3DTranspose") || !node.layer->built()) return;
    const Variable kernel = node.layer->own_weights().at(0);
    const bool channels_first = text_of(node.layer->config(), "data_format") == "channels_first";
    result[kernel.id()] = [=, expected = kernel.shape()](const Tensor& saved) {
      const Tensor value = dialect.major == 1 ? keras1_kernel(saved, kind, channels_first, expected) : saved;
      return dialect.theano ? spatially_flipped(value) : value;
    };
  });
  return result;
}

/// Version 1.0 saved no variable that a layer reads without having added it. Those keep their values.
WeightGroup without_adopted(WeightGroup group) {
  std::vector<LayerHandle> owners = group.layer->nested_layers();
  owners.push_back(group.layer);
  std::set<const void*> adopted;
  for (const LayerHandle& owner : owners) {
    for (const LayerWeight& weight : LayerAccess::state(*owner).weights) {
      if (weight.adopted) adopted.insert(weight.variable.id());
    }
  }
  std::erase_if(group.weights, [&](const Variable& weight) { return adopted.contains(weight.id()); });
  return group;
}

class WeightPlacer {
 public:
  WeightPlacer(const SavedFile& file, const LayerTree& model, const LoadWeightsOptions& options)
      : saved_file_(file),
        file_(file.weights),
        dialect_(file.dialect),
        options_(options),
        arrangements_(kernel_arrangements(model, file.dialect)) {
    // Their places follow from the order of the layers.
    if (!options.by_name)
      tables_ = find_saved_tables(file, model, [&](const auto& path) { return path_in_file(path); });
    if (file.by_class) {
      place_by_class(groups_by_class(model, file.dialect));
    } else {
      place_listed(file.weights_root, groups_by_name(model, file.dialect));
    }
  }

  Placement take() {
    place_tables(tables_);
    // A damaged weight shows only when it is read, and then no table may have changed.
    std::ranges::stable_partition(placement_, [](const Placed& placed) { return !placed.set_table; });
    report_left_layers(left_, !placement_.empty(), options_);
    return std::move(placement_);
  }

 private:
  void place_tables(const SavedTables& tables) {
    for (const auto& [name, reason] : tables.misfits) {
      if (!options_.skip_mismatch) throw FileError("{}", reason);
      left_.push_back(fmt::format("'{}' is left as it is: {}", name, reason));
    }
    placement_.insert(placement_.end(), tables.placement.begin(), tables.placement.end());
  }

  void place_with_tables(const WeightGroup& group, SavedGroup saved) {
    const SavedTables tables = find_tables_in(saved_file_, saved, group.layer);
    place_tables(tables);
    std::erase_if(saved.datasets, [&](const std::string& dataset) { return tables.datasets.contains(dataset); });
    if (!group.weights.empty()) place(group, saved);
  }

  void place(const WeightGroup& group, const SavedGroup& saved) {
    if (saved.datasets.size() < group.weights.size()) {
      const WeightGroup added = without_adopted(group);
      if (added.weights.size() == saved.datasets.size()) return place(added, saved);
    }
    try {
      Placement found = place_converted_cells(file_, group, saved.datasets, dialect_);
      if (found.empty() && saved.datasets.size() != group.weights.size()) {
        throw FileError("entry '{}' has {} weights, but layer '{}' has {}", saved.path, saved.datasets.size(),
                        group.layer->name(), group.weights.size());
      }
      while (found.size() < group.weights.size())
        found.push_back({group.weights[found.size()], saved.datasets[found.size()]});
      for (Placed& placed : found) {
        if (!placed.arrange) placed.arrange = arrangements_[placed.variable.id()];
        require_fit(file_, placed);
      }
      placement_.insert(placement_.end(), found.begin(), found.end());
      // The saved weight has the factors' product in it. The first factor stays, or neither could get a gradient.
      if (group.lora != nullptr) {
        const Variable& b = group.lora->lora_b();
        placement_.push_back({.variable = b, .initial = zeros(b.shape(), b.dtype())});
      }
    } catch (const FileError& error) {
      if (!options_.skip_mismatch) throw;
      leave(group, error.message());
    }
  }

  void leave(const WeightGroup& group, std::string_view reason) {
    if (!group.weights.empty() || group.has_table)
      left_.push_back(fmt::format("'{}' is left as it is: {}", group.layer->name(), reason));
  }

  // Keras 2.13 had another name for the list of layers, and Keras 2 on Windows joined the steps by backslashes.
  [[nodiscard]] std::string path_in_file(const std::string& path) const {
    std::string renamed = "/" + path;
    for (std::size_t at = 0; (at = renamed.find("/layers/", at)) != std::string::npos;) {
      renamed.replace(at + 1, 6, "_layer_checkpoint_dependencies");
    }
    // Older versions save the projections of MultiHeadAttention under their private names.
    const auto with_private_name = [](std::string candidate) {
      if (candidate.ends_with("_dense/vars")) candidate.insert(candidate.rfind('/', candidate.size() - 6) + 1, "_");
      return candidate;
    };
    for (std::string candidate :
         {path, renamed.substr(1), with_private_name(path), with_private_name(renamed.substr(1))}) {
      if (file_.contains(candidate)) return candidate;
      const std::size_t last = candidate.rfind('/');
      if (last == std::string::npos) break;
      std::replace(candidate.begin(), candidate.begin() + static_cast<std::ptrdiff_t>(last), '/', '\\');
      if (file_.contains(candidate)) return candidate;
    }
    return path;
  }

  [[nodiscard]] SavedGroup numbered_group(const std::string& path) const {
    SavedGroup saved{path};
    std::size_t count = 0;
    if (file_.contains(path)) {
      for (const std::string& name : file_.children(path))
        count += tables_.datasets.contains(joined(path, name)) ? 0 : 1;
    }
    for (std::size_t i = 0; i < count; ++i) saved.datasets.push_back(joined(path, std::to_string(i)));
    return saved;
  }

  // Every group of variables but the optimizer's and the metrics'.
  void find_numbered_groups(const std::string& path, std::vector<SavedGroup>& groups) const {
    for (const std::string& name : file_.children(path)) {
      const std::string child = joined(path, name);
      if (name == "vars") {
        groups.emplace_back(numbered_group(child)).layer_name = file_.text(child, "name").value_or("");
      } else if (file_.is_group(child) && name != "optimizer") {
        find_numbered_groups(child, groups);
      }
    }
  }

  void place_by_name(const std::vector<WeightGroup>& groups, const std::vector<SavedGroup>& saved, bool nested) {
    const auto placed = std::ssize(placement_);
    const std::size_t left = left_.size();
    match_groups_by_name(groups, saved, nested, options_, [&](const GroupMatches& matches) {
      placement_.erase(placement_.begin() + placed, placement_.end());  // Of an attempt that failed.
      left_.resize(left);
      for (std::size_t i = 0; i < groups.size(); ++i) {
        if (const std::optional<SavedGroup>& match = matches[i]) {
          groups[i].has_table ? place_with_tables(groups[i], *match) : place(groups[i], *match);
        } else {
          leave(groups[i], "the file does not name it");
        }
      }
    });
  }

  [[nodiscard]] static bool is_activation_path(const std::string& path) {
    return path.ends_with("/activation/vars") || path.ends_with("/recurrent_activation/vars");
  }

  // Version 1.0 saved an activation under the name of its layer. Empty if the file has no such weights.
  [[nodiscard]] std::string path_in_version_1(const std::string& path, const std::string& name) const {
    const std::string owner = path.substr(0, path.rfind('/', path.size() - 6));
    for (const std::string& parent : {owner, joined(owner, "cell")}) {
      std::string candidate = joined(parent, joined(name, "vars"));
      if (!numbered_group(candidate).datasets.empty()) return candidate;
    }
    return {};
  }

  // Initial values may stand only for weights that the file lacks, not for ones that it has elsewhere.
  void require_activations_placed() const {
    if (std::ranges::none_of(placement_, [](const Placed& placed) { return placed.initial.defined(); })) return;
    std::set<std::string_view> used;
    for (const Placed& placed : placement_) used.insert(placed.dataset);
    std::vector<SavedGroup> saved;
    find_numbered_groups("", saved);
    for (const SavedGroup& group : saved) {
      if (is_activation_path(group.path) && !group.datasets.empty() && !used.contains(group.datasets.front()))
        throw FileError("entry '{}' has the weights of an activation that the model has elsewhere", group.path);
    }
  }

  // Keras 3 builds a layer that serves as an activation only when the model first runs.
  void place_initial_values(const WeightGroup& group) {
    const LayerHandle fresh = layers::deserialize(layers::serialize(*group.layer));
    static_cast<void>(fresh->output_specs(LayerAccess::state(*group.layer).build_specs));
    const Variables initial = fresh->own_weights();
    for (std::size_t i = 0; i < group.weights.size(); ++i)
      placement_.push_back({.variable = group.weights[i], .initial = initial.at(i).value()});
  }

  void place_by_class(std::vector<WeightGroup> groups) {
    if (options_.by_name) {
      std::vector<SavedGroup> saved;
      find_numbered_groups("", saved);
      if (std::ranges::all_of(saved, [](const SavedGroup& each) { return each.layer_name.empty(); }))
        throw FileError("the file does not record the names of its layers");
      mark_tables(saved_file_, saved, groups);
      return place_by_name(groups, saved, true);
    }
    for (const WeightGroup& group : groups) {
      std::string path = path_in_file(group.path);
      if (is_activation_path(path) && !group.weights.empty() && numbered_group(path).datasets.empty()) {
        path = path_in_version_1(path, group.layer->name());
        if (path.empty() && dialect_.major >= 3) {
          place_initial_values(group);
          continue;
        }
        if (path.empty()) path = group.path;
      }
      if (!group.weights.empty() && !file_.contains(path) && !options_.skip_mismatch &&
          !without_adopted(group).weights.empty()) {
        throw FileError("entry '{}', with the weights of layer '{}', is missing", path, group.layer->name());
      }
      place(group, numbered_group(path));
    }
    if (!options_.skip_mismatch) require_activations_placed();
  }

  [[nodiscard]] SavedGroup listed_group(const std::string& root, const std::string& layer_name) const {
    SavedGroup saved{joined(root, layer_name), layer_name};
    for (const std::string& name : read_name_list(file_, saved.path, "weight_names")) {
      if (tables_.datasets.contains(joined(saved.path, name))) continue;
      // For a while, Keras 2 counted the state of random numbers as a weight.
      if (name.find("StateVar") == std::string::npos) saved.datasets.push_back(joined(saved.path, name));
    }
    return saved;
  }

  [[nodiscard]] std::vector<SavedGroup> listed_groups(const std::string& root) const {
    std::vector<SavedGroup> saved;
    for (const std::string& name : read_name_list(file_, root, "layer_names")) {
      if (SavedGroup group = listed_group(root, name); !group.datasets.empty()) saved.push_back(std::move(group));
    }
    return saved;
  }

  [[nodiscard]] static std::vector<WeightGroup> worth_listing(std::vector<WeightGroup> groups, std::size_t saved) {
    std::erase_if(groups, [](const WeightGroup& group) { return !group.has_table && group.weights.empty(); });
    if (saved < groups.size()) {
      std::erase_if(
          groups, [](const WeightGroup& group) { return !group.has_table && without_adopted(group).weights.empty(); });
    }
    return groups;
  }

  void place_listed(const std::string& root, std::vector<WeightGroup> all) {
    if (!all.back().weights.empty()) place(all.back(), listed_group(root, all.back().path));
    all.pop_back();
    std::vector<SavedGroup> saved = listed_groups(root);
    const std::vector<WeightGroup> groups = worth_listing(all, saved.size());
    // With a layer more or less, positions would pair the wrong ones.
    if (options_.by_name || (options_.skip_mismatch && saved.size() != groups.size())) {
      tables_ = {};
      saved = listed_groups(root);
      mark_tables(saved_file_, saved, all);
      return place_by_name(worth_listing(all, saved.size()), saved, false);
    }
    if (saved.size() != groups.size()) {
      throw FileError("entry '{}' lists {} layers with weights, but the model has {}", joined(root, "layer_names"),
                      saved.size(), groups.size());
    }
    for (std::size_t i = 0; i < groups.size(); ++i) place(groups[i], saved[i]);
  }

  const SavedFile& saved_file_;
  const Hdf5File& file_;
  Dialect dialect_;
  LoadWeightsOptions options_;
  Arrangements arrangements_;
  SavedTables tables_;
  Placement placement_;
  std::vector<std::string> left_;
};

}  // namespace

Placement place_weights(const SavedFile& file, const LayerTree& model, const LoadWeightsOptions& options) {
  return WeightPlacer(file, model, options).take();
}

}  // namespace tinyml::detail::keras
