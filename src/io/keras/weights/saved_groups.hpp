// The groups of weights in a Keras file, and which of them has the name of each layer.
#pragma once
#include "io/keras/weights/weight_layout.hpp"
#include "io/saved_names.hpp"

namespace tinyml::detail::keras {

/// The datasets of one layer in a file.
struct SavedGroup {
  std::string path{};
  std::string layer_name{};
  std::vector<std::string> datasets{};
  /// Set by `mark_tables`.
  bool has_table = false;
};

/// For each of a model's groups, that of the file, or none if the file does not name the layer.
using GroupMatches = std::vector<std::optional<SavedGroup>>;

/// Calls `place` as `match_by_name` calls `match`. In the `nested` layout, a layer's name is looked for within the
/// model that it is in, and then anywhere; cells and other parts are found through their layer.
void match_groups_by_name(const std::vector<WeightGroup>& groups, const std::vector<SavedGroup>& saved, bool nested,
                          const LoadWeightsOptions& options, FunctionRef<void(const GroupMatches&)> place);

}  // namespace tinyml::detail::keras
