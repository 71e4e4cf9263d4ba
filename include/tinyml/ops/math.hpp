// Elementwise mathematical functions, with NumPy's names. Outside its domain a function gives NaN and does not throw.
#pragma once
#include "tinyml/ops/operand.hpp"

namespace tinyml {

// These keep the dtype.

/// The gradient at 0 is 0.
[[nodiscard]] Tensor abs(const Tensor& x, const CallSite& site = {});
/// -1, 0 or 1.
[[nodiscard]] Tensor sign(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor square(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor floor(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor ceil(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor trunc(const Tensor& x, const CallSite& site = {});
/// Halves go to the even neighbour.
[[nodiscard]] Tensor round(const Tensor& x, const CallSite& site = {});

// These give float32 for integers and bool.

[[nodiscard]] Tensor sqrt(const Tensor& x, const CallSite& site = {});
/// 1 / sqrt(x).
[[nodiscard]] Tensor rsqrt(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor reciprocal(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor exp(const Tensor& x, const CallSite& site = {});
/// exp(x) - 1, accurate near 0.
[[nodiscard]] Tensor expm1(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor log(const Tensor& x, const CallSite& site = {});
/// log(1 + x), accurate near 0.
[[nodiscard]] Tensor log1p(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor log2(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor log10(const Tensor& x, const CallSite& site = {});
/// log(exp(a) + exp(b)), without overflow.
[[nodiscard]] Tensor logaddexp(const Operand& a, const Operand& b, const CallSite& site = {});

[[nodiscard]] Tensor sin(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor cos(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor tan(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor arcsin(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor arccos(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor arctan(const Tensor& x, const CallSite& site = {});
/// The angle of the point (x, y), in [-pi, pi].
[[nodiscard]] Tensor arctan2(const Operand& y, const Operand& x, const CallSite& site = {});

[[nodiscard]] Tensor sinh(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor cosh(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor tanh(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor arcsinh(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor arccosh(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor arctanh(const Tensor& x, const CallSite& site = {});

[[nodiscard]] Tensor erf(const Tensor& x, const CallSite& site = {});
[[nodiscard]] Tensor erfinv(const Tensor& x, const CallSite& site = {});

}  // namespace tinyml
