// Brings the operands of an elementwise op to one dtype.
#pragma once
#include "ops/elementwise/elementwise_op.hpp"
#include "tinyml/ops/operand.hpp"

namespace tinyml::detail {

/// The dtype in which `a` and `b` meet.
[[nodiscard]] DType common_dtype(const Operand& a, const Operand& b);

/// int32 for bool, and any other dtype itself.
[[nodiscard]] constexpr DType numeric_dtype(DType dtype) { return dtype == DType::boolean ? DType::int32 : dtype; }
/// float32 for bool and integers, and a floating dtype itself.
[[nodiscard]] constexpr DType real_dtype(DType dtype) { return promote(dtype, DType::float32); }

/// `x` in its `real_dtype`.
[[nodiscard]] Tensor as_real(const Tensor& x, const CallSite& site);

/// Applies a primitive to `a` and `b`, as tensors of `dtype`.
[[nodiscard]] Tensor elementwise_as(DType dtype, Elementwise::Function function, const Operand& a, const Operand& b,
                                    const CallSite& site);

}  // namespace tinyml::detail
