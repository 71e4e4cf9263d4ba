// What a model's file calls the axes of its inputs.
#pragma once
#include <string>
#include <vector>

#include "tinyml/model/model.hpp"

namespace tinyml::detail {

/// For each input of a built model, a name for each axis: ONNX's symbolic dimension, or empty where there is none.
[[nodiscard]] std::vector<std::vector<std::string>> stated_axis_names(const Model& model);

}  // namespace tinyml::detail
