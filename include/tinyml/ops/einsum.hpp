// Contractions over named axes. They are made of `transpose`, `matmul` and `sum`, and so run on those kernels.
#pragma once
#include <string_view>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// Einstein summation, as in NumPy: `einsum("bij,bjk->bik", {a, b})`. It takes `...`, a letter repeated in one operand
/// (a diagonal), and equations without `->`; axes of size 1 broadcast. Operands are contracted from left to right.
/// Throws ValueError for a bad equation, and ShapeError if the operands do not fit it.
[[nodiscard]] Tensor einsum(std::string_view equation, TensorSpan operands, const CallSite& site = {});

/// Sums products over `a_axes` of `a` paired with `b_axes` of `b`. The result has a's other axes, then b's.
[[nodiscard]] Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes,
                               const CallSite& site = {});
/// The same, over the last `count` axes of `a` and the first `count` of `b`.
[[nodiscard]] Tensor tensordot(const Tensor& a, const Tensor& b, int count = 2);

}  // namespace tinyml
