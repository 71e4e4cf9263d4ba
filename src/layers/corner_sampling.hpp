// Resizing with the first pixels of input and output at one place, as TensorFlow 1 and TensorFlow.js have it.
#pragma once

#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

struct CornerSampling {
  bool align_corners = false;  ///< The last pixels coincide too.
  bool nearest = false;        ///< Otherwise linear.
  /// That of the positions, which decides the nearest pixel at a tie.
  DType precision = DType::float64;
};

/// Resizes the axes 1 and 2 of real images. Throws ValueError for a size below 1 or above 2^23.
[[nodiscard]] Tensor resize_from_corner(const Tensor& images, const Shape& size, const CornerSampling& sampling);

}  // namespace tinyml::detail
