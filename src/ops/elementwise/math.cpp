// Elementwise mathematical functions.
#include "tinyml/ops/math.hpp"

#include <numbers>

#include "ops/elementwise/promotion.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml {
namespace {

/// For a function that leaves 0 and 1 as they are.
Tensor of_number(detail::ElementFunction function, const Tensor& x, const CallSite& site) {
  return x.dtype() == DType::boolean ? x : detail::elementwise(function, x, site);
}

Tensor rounded(detail::ElementFunction function, const Tensor& x, const CallSite& site) {
  return is_floating(x.dtype()) ? detail::elementwise(function, x, site) : x;
}

Tensor of_real(detail::ElementFunction function, const Tensor& x, const CallSite& site) {
  return detail::elementwise(function, detail::as_real(x, site), site);
}

}  // namespace

Tensor abs(const Tensor& x, const CallSite& site) { return of_number(detail::ElementFunction::abs, x, site); }
Tensor sign(const Tensor& x, const CallSite& site) { return of_number(detail::ElementFunction::sign, x, site); }
Tensor square(const Tensor& x, const CallSite& site) { return of_number(detail::ElementFunction::square, x, site); }

Tensor floor(const Tensor& x, const CallSite& site) { return rounded(detail::ElementFunction::floor, x, site); }
Tensor ceil(const Tensor& x, const CallSite& site) { return rounded(detail::ElementFunction::ceil, x, site); }
Tensor trunc(const Tensor& x, const CallSite& site) { return rounded(detail::ElementFunction::trunc, x, site); }
Tensor round(const Tensor& x, const CallSite& site) { return rounded(detail::ElementFunction::round, x, site); }

Tensor sqrt(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::sqrt, x, site); }
Tensor rsqrt(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::rsqrt, x, site); }
Tensor reciprocal(const Tensor& x, const CallSite& site) {
  return of_real(detail::ElementFunction::reciprocal, x, site);
}
Tensor exp(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::exp, x, site); }
Tensor expm1(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::expm1, x, site); }
Tensor log(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::log, x, site); }
Tensor log1p(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::log1p, x, site); }

Tensor log2(const Tensor& x, const CallSite& site) { return divide(log(x, site.unnamed()), std::numbers::ln2, site); }
Tensor log10(const Tensor& x, const CallSite& site) { return divide(log(x, site.unnamed()), std::numbers::ln10, site); }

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

Tensor sin(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::sin, x, site); }
Tensor cos(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::cos, x, site); }
Tensor tan(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::tan, x, site); }
Tensor arcsin(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::arcsin, x, site); }
Tensor arccos(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::arccos, x, site); }
Tensor arctan(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::arctan, x, site); }

Tensor arctan2(const Operand& y, const Operand& x, const CallSite& site) {
  return detail::elementwise_as(detail::real_dtype(detail::common_dtype(y, x)), detail::ElementFunction::arctan2, y, x,
                                site);
}

Tensor sinh(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::sinh, x, site); }
Tensor cosh(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::cosh, x, site); }
Tensor tanh(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::tanh, x, site); }
Tensor arcsinh(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::arcsinh, x, site); }
Tensor arccosh(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::arccosh, x, site); }
Tensor arctanh(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::arctanh, x, site); }

Tensor erf(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::erf, x, site); }
Tensor erfinv(const Tensor& x, const CallSite& site) { return of_real(detail::ElementFunction::erfinv, x, site); }

}  // namespace tinyml
