// Functions on the bits of integers, as in NumPy. Operands broadcast and are promoted; a floating one throws TypeError.
#pragma once
#include "tinyml/ops/operand.hpp"

namespace tinyml {

/// On bool tensors, these four are the logical functions.
[[nodiscard]] Tensor bitwise_and(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor bitwise_or(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor bitwise_xor(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor bitwise_not(const Tensor& x, const CallSite& site = {});

/// As in NumPy, masks need their brackets: `(x > 0) & (x < 1)`.
[[nodiscard]] inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b, a.location()); }
[[nodiscard]] inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b, a.location()); }
[[nodiscard]] inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b, a.location()); }
[[nodiscard]] inline Tensor operator~(const Operand& x) {
  return bitwise_not(x.as(x.promoted_with(DType::boolean)), x.location());
}

/// A count that is negative, or not less than the dtype's width, shifts all bits out.
[[nodiscard]] Tensor left_shift(const Operand& x, const Operand& count, const CallSite& site = {});
/// Likewise. A signed `x` keeps its sign, so a negative one ends as -1.
[[nodiscard]] Tensor right_shift(const Operand& x, const Operand& count, const CallSite& site = {});

}  // namespace tinyml
