// Elementwise arithmetic: promotion, then one primitive.
#include "tinyml/ops/arithmetic.hpp"

#include "ops/elementwise/promotion.hpp"
#include "ops/elementwise/shortcuts.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml {

using F = detail::ElementFunction;

Tensor cast(const Tensor& x, DType dtype, const CallSite& site) {
  return x.dtype() == dtype ? x : apply(detail::Elementwise{F::cast, dtype}, x, site);
}

// On two bools, as in NumPy, a sum is "or" and a product is "and".

Tensor add(const Operand& a, const Operand& b, const CallSite& site) {
  const DType dtype = detail::common_dtype(a, b);
  return detail::elementwise_as(dtype, dtype == DType::boolean ? F::logical_or : F::add, a, b, site);
}

Tensor multiply(const Operand& a, const Operand& b, const CallSite& site) {
  const DType dtype = detail::common_dtype(a, b);
  return detail::elementwise_as(dtype, dtype == DType::boolean ? F::logical_and : F::multiply, a, b, site);
}

Tensor subtract(const Operand& a, const Operand& b, const CallSite& site) { return promoted(F::subtract, a, b, site); }

Tensor divide(const Operand& a, const Operand& b, const CallSite& site) { return promoted(F::divide, a, b, site); }

Tensor divide_no_nan(const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(F::divide_no_nan, a, b, site);
}

Tensor floor_divide(const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(F::floor_divide, a, b, site);
}

Tensor mod(const Operand& a, const Operand& b, const CallSite& site) { return promoted(F::mod, a, b, site); }

Tensor power(const Operand& base, const Operand& exponent, const CallSite& site) {
  return promoted(F::power, base, exponent, site);
}

Tensor squared_difference(const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(F::squared_difference, a, b, site);
}

Tensor negative(const Tensor& x, const CallSite& site) { return promoted(F::negative, x, site); }

Tensor maximum(const Operand& a, const Operand& b, const CallSite& site) { return promoted(F::maximum, a, b, site); }

Tensor minimum(const Operand& a, const Operand& b, const CallSite& site) { return promoted(F::minimum, a, b, site); }

Tensor clip(const Operand& x, const Operand& low, const Operand& high, const CallSite& site) {
  return shortcut_or(F::clip, detail::clip_steps, {x, low, high}, site);
}

Tensor operator-(const Operand& x) { return negative(x.as(x.promoted_with(DType::boolean)), x.location()); }

}  // namespace tinyml
