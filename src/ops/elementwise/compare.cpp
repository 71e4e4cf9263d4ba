// Elementwise comparisons, logic and choice.
#include "tinyml/ops/compare.hpp"

#include <limits>

#include "ops/elementwise/promotion.hpp"
#include "ops/elementwise/shortcuts.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml {

using F = detail::ElementFunction;

Tensor equal(const Operand& a, const Operand& b, const CallSite& site) { return promoted(F::equal, a, b, site); }

Tensor not_equal(const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(F::not_equal, a, b, site);
}

Tensor less(const Operand& a, const Operand& b, const CallSite& site) { return promoted(F::less, a, b, site); }

Tensor less_equal(const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(F::less_equal, a, b, site);
}

Tensor greater(const Operand& a, const Operand& b, const CallSite& site) { return promoted(F::greater, a, b, site); }

Tensor greater_equal(const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(F::greater_equal, a, b, site);
}

Tensor isclose(const Operand& a, const Operand& b, const IsCloseOptions& options, const CallSite& site) {
  const CallSite step = site.unnamed();
  const DType dtype = detail::real_dtype(detail::common_dtype(a, b));
  const Tensor x = a.as(dtype, step);
  const Tensor y = b.as(dtype, step);
  const Tensor allowed = add(multiply(abs(y, step), options.rtol, step), options.atol, step);
  const Tensor within = less_equal(abs(subtract(x, y, step), step), allowed, step);
  Tensor same = equal(x, y, step);
  if (options.equal_nan) same = logical_or(same, logical_and(isnan(x, step), isnan(y, step), step), step);
  return logical_or(logical_and(within, isfinite(y, step), step), same, site);
}

Tensor isnan(const Tensor& x, const CallSite& site) { return promoted(F::isnan, x, site); }
Tensor isinf(const Tensor& x, const CallSite& site) { return promoted(F::isinf, x, site); }
Tensor isfinite(const Tensor& x, const CallSite& site) { return promoted(F::isfinite, x, site); }

Tensor logical_and(const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(F::logical_and, a, b, site);
}

Tensor logical_or(const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(F::logical_or, a, b, site);
}

Tensor logical_xor(const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(DType::boolean, F::not_equal, a, b, site);
}

Tensor logical_not(const Tensor& x, const CallSite& site) { return promoted(F::logical_not, x, site); }

Tensor where(const Operand& condition, const Operand& a, const Operand& b, const CallSite& site) {
  const CallSite step = site.unnamed();
  const DType dtype = detail::common_dtype(a, b);
  return detail::elementwise(F::where, {condition.as(DType::boolean, step), a.as(dtype, step), b.as(dtype, step)},
                             site);
}

Tensor nan_to_num(const Tensor& x, double nan, const CallSite& site) {
  if (!is_floating(x.dtype())) return x;
  const double largest =
      visit_dtype(x.dtype(), []<typename T>() { return static_cast<double>(std::numeric_limits<T>::max()); });
  return shortcut_or(F::nan_to_num, detail::nan_to_num_steps, {x, nan, largest}, site);
}

Tensor operator!(const Operand& x) { return logical_not(x.as(DType::boolean, x.location()), x.location()); }

}  // namespace tinyml
