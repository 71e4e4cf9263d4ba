// Brings the operands of an elementwise op to one dtype.
#pragma once
#include "ops/elementwise/elementwise_op.hpp"
#include "tinyml/ops/operand.hpp"

namespace tinyml::detail {

/// The dtype in which `a` and `b` meet.
[[nodiscard]] DType common_dtype(const Operand& a, const Operand& b);

/// float32 for bool and integers, and a floating dtype itself.
[[nodiscard]] constexpr DType real_dtype(DType dtype) { return is_floating(dtype) ? dtype : DType::float32; }

/// `x` in its `real_dtype`.
[[nodiscard]] Tensor as_real(const Tensor& x, const CallSite& site);

/// Applies a primitive to `a` and `b`, as tensors of `dtype`.
[[nodiscard]] Tensor elementwise_as(DType dtype, Elementwise::Function function, const Operand& a, const Operand& b,
                                    const CallSite& site);

/// These apply a primitive in the dtype in which its operands meet, or the next one that its row takes.
[[nodiscard]] Tensor promoted(ElementFunction function, const Tensor& x, const CallSite& site);
[[nodiscard]] Tensor promoted(ElementFunction function, const Operand& a, const Operand& b, const CallSite& site);

}  // namespace tinyml::detail
