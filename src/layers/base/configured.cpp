// The helpers of `detail/configured.hpp`.
#include "tinyml/layers/detail/configured.hpp"

#include <algorithm>

#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {

Config with_entries(Config config, const Config& entries) {
  for (const Config::Entry& entry : entries.as_object()) config.set(entry.key, entry.value);
  return config;
}

void describe_axes(OptionVisitor& option, std::string_view key, Axes& axes) {
  if (option.writing() && axes.rank() == 1) {
    option(key, axes[0]);
  } else {
    option(key, axes);
  }
}

Axes sorted_axes(const Axes& axes, int rank) {
  Axes sorted = normalize_axes("axis", axes, rank);
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

Tensor along_axes(const Tensor& values, const Axes& axes, int rank) {
  if (axes.empty()) return values;
  const Axes sorted = sorted_axes(axes, rank);
  Shape shape = Shape::filled(rank - static_cast<int>(sorted[0]), 1);
  for (int i = 0; i < sorted.rank(); ++i) shape[static_cast<int>(sorted[i] - sorted[0])] = values.dim(i);
  return shape == values.shape() ? values : reshape(values, shape);
}

}  // namespace tinyml::detail
