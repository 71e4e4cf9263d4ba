// Lines up sample weights and masks with the values that they weigh.
#pragma once
#include <string_view>

#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

/// `weights` without a spare last axis of size 1. Throws ShapeError unless its axes are the leading ones of `values`,
/// where a size of 1 stands for any.
[[nodiscard]] Tensor check_weights(std::string_view who, const Tensor& weights, const Shape& values);

/// `weights` with axes of size 1 appended, up to this rank.
[[nodiscard]] Tensor pad_weights(const Tensor& weights, int rank);

/// The product of two sets of weights or masks that both start at the first axis. Either may be undefined.
[[nodiscard]] Tensor combine_weights(const Tensor& a, const Tensor& b);

}  // namespace tinyml::detail
