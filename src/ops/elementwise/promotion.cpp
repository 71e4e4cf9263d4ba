// Brings the operands of an elementwise op to one dtype.
#include "ops/elementwise/promotion.hpp"

#include <utility>

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml {

DType Operand::promoted_with(DType others) const {
  switch (kind_) {
    case Kind::tensor: return promote(tensor_.dtype(), others);
    case Kind::boolean: return others;
    case Kind::real: return detail::real_dtype(others);
    case Kind::integer: break;
  }
  if (others == DType::uint8 && std::in_range<std::uint8_t>(integer_)) return others;
  return promote(std::in_range<std::int32_t>(integer_) ? DType::int32 : DType::int64, others);
}

Tensor Operand::as(DType dtype, const CallSite& site) const {
  if (kind_ == Kind::tensor) return cast(tensor_, dtype, site);
  if (dtype == DType::float32) return scalar(static_cast<float>(real_));
  return dtype == DType::int64 && kind_ != Kind::real ? scalar(integer_) : full({}, real_, dtype);
}

namespace detail {

DType common_dtype(const Operand& a, const Operand& b) {
  // The tensor goes first, since a number's dtype depends on it.
  return a.is_number() ? a.promoted_with(b.promoted_with(DType::boolean))
                       : b.promoted_with(a.promoted_with(DType::boolean));
}

Tensor as_real(const Tensor& x, const CallSite& site) { return cast(x, real_dtype(x.dtype()), site.unnamed()); }

Tensor elementwise_as(DType dtype, Elementwise::Function function, const Operand& a, const Operand& b,
                      const CallSite& site) {
  return elementwise(function, {a.as(dtype, site.unnamed()), b.as(dtype, site.unnamed())}, site);
}

Tensor promoted(ElementFunction function, const Tensor& x, const CallSite& site) {
  return elementwise(function, cast(x, row_of(function).dtype_for(x.dtype()), site.unnamed()), site);
}

Tensor promoted(ElementFunction function, const Operand& a, const Operand& b, const CallSite& site) {
  return elementwise_as(row_of(function).dtype_for(common_dtype(a, b)), function, a, b, site);
}

}  // namespace detail
}  // namespace tinyml
