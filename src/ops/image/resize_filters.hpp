// The weights with which one axis is resized, for each of TensorFlow's interpolations.
#pragma once
#include <cstdint>
#include <vector>

#include "tinyml/ops/image.hpp"

namespace tinyml::detail {

/// One term of a weighted sum.
struct ResampleTap {
  std::int64_t index = 0;
  double weight = 0;
};

/// A sparse matrix [outputs, inputs]: row `i` is the taps [starts[i], starts[i + 1]).
struct ResizeFilter {
  std::int64_t inputs = 0;
  std::vector<std::int64_t> starts{0};
  std::vector<ResampleTap> taps{};

  [[nodiscard]] std::int64_t outputs() const { return static_cast<std::int64_t>(starts.size()) - 1; }
  [[nodiscard]] ResizeFilter transposed() const;
};

/// Both sizes must be positive.
[[nodiscard]] ResizeFilter resize_filter(std::int64_t inputs, std::int64_t outputs, const ResizeOptions& options);

}  // namespace tinyml::detail
