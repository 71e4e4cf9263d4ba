// The matrix product.
#pragma once
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// [..., m, k] x [..., k, n] -> [..., m, n], as in NumPy: leading axes broadcast, and a vector counts as a row on the
/// left and as a column on the right. A transposed view costs no copy. Throws ShapeError if the inner sizes differ.
[[nodiscard]] Tensor matmul(const Tensor& a, const Tensor& b, const CallSite& site = {});

}  // namespace tinyml
