// What a Keras file says of a model's inputs and outputs beyond their order and their keys.
#pragma once
#include <string>
#include <vector>

#include "tinyml/core/config.hpp"

namespace tinyml::detail {

struct SavedEnds {
  /// Lists and objects within each other, whose leaves are the numbers of the model's inputs or outputs. Null for a
  /// flat list or object.
  Config inputs{};
  Config outputs{};
  /// What the logs call each output in the names of its loss and of its metrics. Empty for its own name.
  std::vector<std::string> loss_names{};
  std::vector<std::string> metric_names{};
};

}  // namespace tinyml::detail
