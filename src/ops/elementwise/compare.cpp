// Elementwise comparisons, logic and choice.
#include "tinyml/ops/compare.hpp"

#include <limits>

#include "ops/elementwise/promotion.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml {
namespace {

Tensor comparison(detail::ElementFunction function, const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(detail::common_dtype(a, b), function, a, b, site);
}

}  // namespace

Tensor equal(const Operand& a, const Operand& b, const CallSite& site) {
  return comparison(detail::ElementFunction::equal, a, b, site);
}

Tensor not_equal(const Operand& a, const Operand& b, const CallSite& site) {
  return comparison(detail::ElementFunction::not_equal, a, b, site);
}

Tensor less(const Operand& a, const Operand& b, const CallSite& site) {
  return comparison(detail::ElementFunction::less, a, b, site);
}

Tensor less_equal(const Operand& a, const Operand& b, const CallSite& site) {
  return comparison(detail::ElementFunction::less_equal, a, b, site);
}

Tensor greater(const Operand& a, const Operand& b, const CallSite& site) {
  return comparison(detail::ElementFunction::greater, a, b, site);
}

Tensor greater_equal(const Operand& a, const Operand& b, const CallSite& site) {
  return comparison(detail::ElementFunction::greater_equal, a, b, site);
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

Tensor isnan(const Tensor& x, const CallSite& site) {
  return detail::elementwise(detail::ElementFunction::isnan, x, site);
}
Tensor isinf(const Tensor& x, const CallSite& site) {
  return detail::elementwise(detail::ElementFunction::isinf, x, site);
}
Tensor isfinite(const Tensor& x, const CallSite& site) {
  return detail::elementwise(detail::ElementFunction::isfinite, x, site);
}

Tensor logical_and(const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(DType::boolean, detail::ElementFunction::logical_and, a, b, site);
}

Tensor logical_or(const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(DType::boolean, detail::ElementFunction::logical_or, a, b, site);
}

Tensor logical_xor(const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(DType::boolean, detail::ElementFunction::not_equal, a, b, site);
}

Tensor logical_not(const Tensor& x, const CallSite& site) {
  return detail::elementwise(detail::ElementFunction::logical_not, cast(x, DType::boolean, site.unnamed()), site);
}

Tensor where(const Operand& condition, const Operand& a, const Operand& b, const CallSite& site) {
  const CallSite step = site.unnamed();
  const DType dtype = detail::common_dtype(a, b);
  return detail::elementwise(detail::ElementFunction::where,
                             {condition.as(DType::boolean, step), a.as(dtype, step), b.as(dtype, step)}, site);
}

Tensor nan_to_num(const Tensor& x, double nan, const CallSite& site) {
  if (!is_floating(x.dtype())) return x;
  const CallSite step = site.unnamed();
  const double largest =
      x.dtype() == DType::float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  return where(isnan(x, step), nan, clip(x, -largest, largest, step), site);
}

Tensor operator!(const Operand& x) { return logical_not(x.as(DType::boolean, x.location()), x.location()); }

}  // namespace tinyml
