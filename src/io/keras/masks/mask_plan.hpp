// Makes a file's masks reach the same layers in Keras as they do here. It follows every mask through the model by our
// rules and by those of the file's version. Where the two part, the graph gets nodes that spell the mask out or take it
// off; where none can, the save is refused.
#pragma once
#include <map>
#include <set>
#include <string>

#include "io/keras/saved_form.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::keras {

struct MaskPlan {
  bool has_masks = false;
  bool masks_outputs = false;
  /// The attention layers that predict alike in the tool, but train otherwise.
  std::set<std::string> trained_otherwise{};
  /// What to write in place of the graphs of these models. Unless it is empty, the file needs the rules of its version.
  std::map<const Layer*, Topology> graphs{};
};

/// Adds to `problems` a layer that would compute something else in the file's tool.
[[nodiscard]] MaskPlan plan_masks(const Model& model, const Dialect& dialect, Problems& problems);

}  // namespace tinyml::detail::keras
