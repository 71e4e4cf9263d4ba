// Elementwise comparisons, logic and choice. Operands broadcast and promote as in `arithmetic.hpp`. All but `where`
// and `nan_to_num` return bool tensors, through which no gradient passes.
#pragma once
#include "tinyml/ops/operand.hpp"

namespace tinyml {

/// NaN is unequal to everything, and neither less nor greater.
[[nodiscard]] Tensor equal(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor not_equal(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor less(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor less_equal(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor greater(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor greater_equal(const Operand& a, const Operand& b, const CallSite& site = {});

struct IsCloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

/// Whether |a - b| <= atol + rtol * |b|. An infinity is close only to itself.
[[nodiscard]] Tensor isclose(const Operand& a, const Operand& b, const IsCloseOptions& options = {},
                             const CallSite& site = {});
/// Whether that holds for all elements. It reads them, so it throws TraceError for a traced tensor.
[[nodiscard]] bool allclose(const Operand& a, const Operand& b, const IsCloseOptions& options = {});

[[nodiscard]] Tensor isnan(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor isinf(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor isfinite(const Tensor& x, const CallSite& site = {});

/// These take any dtype: anything but zero is true.
[[nodiscard]] Tensor logical_and(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor logical_or(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor logical_xor(const Operand& a, const Operand& b, const CallSite& site = {});
[[nodiscard]] Tensor logical_not(const Tensor& x, const CallSite& site = {});

/// `a` where `condition` is not zero, and `b` elsewhere; all three broadcast. Two real numbers give float32.
[[nodiscard]] Tensor where(const Operand& condition, const Operand& a, const Operand& b, const CallSite& site = {});

/// `x` with `nan` in place of NaN, and the dtype's largest finite numbers in place of the infinities.
[[nodiscard]] Tensor nan_to_num(const Tensor& x, double nan = 0, const CallSite& site = {});

[[nodiscard]] inline Tensor operator==(const Operand& a, const Operand& b) { return equal(a, b, a.location()); }
[[nodiscard]] inline Tensor operator!=(const Operand& a, const Operand& b) { return not_equal(a, b, a.location()); }
[[nodiscard]] inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b, a.location()); }
[[nodiscard]] inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b, a.location()); }
[[nodiscard]] inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b, a.location()); }
[[nodiscard]] inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b, a.location()); }

/// Both sides are always evaluated.
[[nodiscard]] inline Tensor operator&&(const Operand& a, const Operand& b) { return logical_and(a, b, a.location()); }
[[nodiscard]] inline Tensor operator||(const Operand& a, const Operand& b) { return logical_or(a, b, a.location()); }
[[nodiscard]] Tensor operator!(const Operand& x);

}  // namespace tinyml
