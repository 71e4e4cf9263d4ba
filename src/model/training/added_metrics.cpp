#include "model/training/added_metrics.hpp"

#include <algorithm>

#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {

std::vector<std::string> added_metric_names(const Layer& model) {
  std::vector<std::string> names;
  for (const LayerHandle& layer : model.nested_layers()) {
    const auto* source = dynamic_cast<const MetricSource*>(&*layer);
    if (source != nullptr && std::ranges::count(names, source->metric_name()) == 0)
      names.push_back(source->metric_name());
  }
  return names;
}

void AddedMetrics::report(const std::string& name, const Tensor& values) {
  if (current != nullptr) current->reported_.emplace_back(name, reshape(values, {values.size()}));
}

Tensors AddedMetrics::values_of(const std::string& name) {
  if (current == nullptr) return {};
  Tensors found;
  for (const auto& [key, values] : current->reported_) {
    if (key == name) found.push_back(values);
  }
  return found;
}

}  // namespace tinyml::detail
