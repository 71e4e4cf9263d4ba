// Elementwise mathematical functions.
#include "tinyml/ops/math.hpp"

#include "ops/elementwise/promotion.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml {

using F = detail::ElementFunction;

namespace {

/// For a function that leaves 0 and 1 as they are.
Tensor of_number(F function, const Tensor& x, const CallSite& site) {
  return x.dtype() == DType::boolean ? x : detail::elementwise(function, x, site);
}

Tensor rounded(F function, const Tensor& x, const CallSite& site) {
  return is_floating(x.dtype()) ? detail::elementwise(function, x, site) : x;
}

}  // namespace

Tensor abs(const Tensor& x, const CallSite& site) { return of_number(F::abs, x, site); }
Tensor sign(const Tensor& x, const CallSite& site) { return of_number(F::sign, x, site); }
Tensor square(const Tensor& x, const CallSite& site) { return of_number(F::square, x, site); }

Tensor floor(const Tensor& x, const CallSite& site) { return rounded(F::floor, x, site); }
Tensor ceil(const Tensor& x, const CallSite& site) { return rounded(F::ceil, x, site); }
Tensor trunc(const Tensor& x, const CallSite& site) { return rounded(F::trunc, x, site); }
Tensor round(const Tensor& x, const CallSite& site) { return rounded(F::round, x, site); }

Tensor sqrt(const Tensor& x, const CallSite& site) { return promoted(F::sqrt, x, site); }
Tensor rsqrt(const Tensor& x, const CallSite& site) { return promoted(F::rsqrt, x, site); }
Tensor reciprocal(const Tensor& x, const CallSite& site) { return promoted(F::reciprocal, x, site); }
Tensor exp(const Tensor& x, const CallSite& site) { return promoted(F::exp, x, site); }
Tensor expm1(const Tensor& x, const CallSite& site) { return promoted(F::expm1, x, site); }
Tensor log(const Tensor& x, const CallSite& site) { return promoted(F::log, x, site); }
Tensor log1p(const Tensor& x, const CallSite& site) { return promoted(F::log1p, x, site); }

Tensor log2(const Tensor& x, const CallSite& site) { return promoted(F::log2, x, site); }
Tensor log10(const Tensor& x, const CallSite& site) { return promoted(F::log10, x, site); }

Tensor logaddexp(const Operand& a, const Operand& b, const CallSite& site) {
  const CallSite step = site.unnamed();
  const DType dtype = detail::real_dtype(detail::common_dtype(a, b));
  const Tensor x = a.as(dtype, step);
  const Tensor y = b.as(dtype, step);
  // At a tie, both choices must agree on which operand is the larger, so that each gets half of the gradient.
  const Tensor larger = maximum(x, y, step);
  const Tensor gap = subtract(minimum(y, x, step), larger, step);
  return add(larger, log1p(exp(where(isinf(larger, step), 0, gap, step), step), step), site);
}

Tensor sin(const Tensor& x, const CallSite& site) { return promoted(F::sin, x, site); }
Tensor cos(const Tensor& x, const CallSite& site) { return promoted(F::cos, x, site); }
Tensor tan(const Tensor& x, const CallSite& site) { return promoted(F::tan, x, site); }
Tensor arcsin(const Tensor& x, const CallSite& site) { return promoted(F::arcsin, x, site); }
Tensor arccos(const Tensor& x, const CallSite& site) { return promoted(F::arccos, x, site); }
Tensor arctan(const Tensor& x, const CallSite& site) { return promoted(F::arctan, x, site); }

Tensor arctan2(const Operand& y, const Operand& x, const CallSite& site) { return promoted(F::arctan2, y, x, site); }

Tensor sinh(const Tensor& x, const CallSite& site) { return promoted(F::sinh, x, site); }
Tensor cosh(const Tensor& x, const CallSite& site) { return promoted(F::cosh, x, site); }
Tensor tanh(const Tensor& x, const CallSite& site) { return promoted(F::tanh, x, site); }
Tensor arcsinh(const Tensor& x, const CallSite& site) { return promoted(F::arcsinh, x, site); }
Tensor arccosh(const Tensor& x, const CallSite& site) { return promoted(F::arccosh, x, site); }
Tensor arctanh(const Tensor& x, const CallSite& site) { return promoted(F::arctanh, x, site); }

Tensor erf(const Tensor& x, const CallSite& site) { return promoted(F::erf, x, site); }
Tensor erfinv(const Tensor& x, const CallSite& site) { return promoted(F::erfinv, x, site); }

}  // namespace tinyml
