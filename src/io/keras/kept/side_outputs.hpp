// Keras 2's AddLoss and AddMetric, which a functional model calls although none of its outputs needs them.
#pragma once
#include <string>
#include <vector>

#include "io/keras/saved_form.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

[[nodiscard]] bool is_side_output(const Config& entry);

/// Removes from a functional model's config the entries that we lack and that only such layers need, with all that
/// depends on them. Returns the labels of the former.
[[nodiscard]] std::vector<std::string> remove_lacking_side_layers(Config& config,
                                                                  FunctionRef<bool(const Config& entry)> is_lacking);

/// Stands for what was removed: it makes training, evaluating and saving throw an error with these labels.
[[nodiscard]] LayerHandle make_lacking_side_output(const std::vector<std::string>& labels);

}  // namespace tinyml::detail::keras
