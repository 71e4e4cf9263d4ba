// Elementwise arithmetic: promotion, then one primitive.
#include "tinyml/ops/arithmetic.hpp"

#include "ops/elementwise/promotion.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml {
namespace {

Tensor on_numbers(detail::ElementFunction function, const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(detail::numeric_dtype(detail::common_dtype(a, b)), function, a, b, site);
}

Tensor on_reals(detail::ElementFunction function, const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(detail::real_dtype(detail::common_dtype(a, b)), function, a, b, site);
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype, const CallSite& site) {
  return x.dtype() == dtype ? x : apply(detail::Elementwise{detail::ElementFunction::cast, dtype}, x, site);
}

// On two bools, as in NumPy, a sum is "or" and a product is "and".

Tensor add(const Operand& a, const Operand& b, const CallSite& site) {
  using F = detail::ElementFunction;
  const DType dtype = detail::common_dtype(a, b);
  return detail::elementwise_as(dtype, dtype == DType::boolean ? F::logical_or : F::add, a, b, site);
}

Tensor multiply(const Operand& a, const Operand& b, const CallSite& site) {
  using F = detail::ElementFunction;
  const DType dtype = detail::common_dtype(a, b);
  return detail::elementwise_as(dtype, dtype == DType::boolean ? F::logical_and : F::multiply, a, b, site);
}

Tensor subtract(const Operand& a, const Operand& b, const CallSite& site) {
  return on_numbers(detail::ElementFunction::subtract, a, b, site);
}

Tensor divide(const Operand& a, const Operand& b, const CallSite& site) {
  return on_reals(detail::ElementFunction::divide, a, b, site);
}

Tensor divide_no_nan(const Operand& a, const Operand& b, const CallSite& site) {
  return on_reals(detail::ElementFunction::divide_no_nan, a, b, site);
}

Tensor floor_divide(const Operand& a, const Operand& b, const CallSite& site) {
  return on_numbers(detail::ElementFunction::floor_divide, a, b, site);
}

Tensor mod(const Operand& a, const Operand& b, const CallSite& site) {
  return on_numbers(detail::ElementFunction::mod, a, b, site);
}

Tensor power(const Operand& base, const Operand& exponent, const CallSite& site) {
  return on_numbers(detail::ElementFunction::power, base, exponent, site);
}

Tensor squared_difference(const Operand& a, const Operand& b, const CallSite& site) {
  return on_numbers(detail::ElementFunction::squared_difference, a, b, site);
}

Tensor negative(const Tensor& x, const CallSite& site) {
  return detail::elementwise(detail::ElementFunction::negative,
                             cast(x, detail::numeric_dtype(x.dtype()), site.unnamed()), site);
}

Tensor maximum(const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(detail::common_dtype(a, b), detail::ElementFunction::maximum, a, b, site);
}

Tensor minimum(const Operand& a, const Operand& b, const CallSite& site) {
  return detail::elementwise_as(detail::common_dtype(a, b), detail::ElementFunction::minimum, a, b, site);
}

Tensor clip(const Operand& x, const Operand& low, const Operand& high, const CallSite& site) {
  return minimum(maximum(x, low, site.unnamed()), high, site);
}

Tensor operator-(const Operand& x) { return negative(x.as(x.promoted_with(DType::boolean)), x.location()); }

}  // namespace tinyml
