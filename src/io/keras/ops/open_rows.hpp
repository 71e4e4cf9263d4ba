// What the open first size of a symbolic tensor has to do with the size of the batch.
#pragma once
#include <optional>

#include "tinyml/core/tensor.hpp"

namespace tinyml::detail::keras {

/// The first size of `x` over that of the model's inputs: 1 for most tensors, and 5 once five steps are folded into the
/// batch. None if it is no fixed multiple, or if that cannot be told.
[[nodiscard]] std::optional<double> rows_per_sample(const Tensor& x);

}  // namespace tinyml::detail::keras
