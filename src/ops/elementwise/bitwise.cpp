// The bitwise functions.
#include "tinyml/ops/bitwise.hpp"

#include "ops/elementwise/bit_arithmetic.hpp"
#include "ops/elementwise/promotion.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml {
namespace {

DType bitwise_dtype(std::string_view who, const Operand& a, const Operand& b) {
  const DType dtype = detail::common_dtype(a, b);
  if (is_floating(dtype)) throw TypeError("{}: expected integers or truths, got {}", who, dtype);
  return dtype;
}

Tensor on_bits(std::string_view who, detail::ElementFunction for_integers, detail::ElementFunction for_truths,
               const Operand& a, const Operand& b, const CallSite& site) {
  return promoted(bitwise_dtype(who, a, b) == DType::boolean ? for_truths : for_integers, a, b, site);
}

}  // namespace

using F = detail::ElementFunction;

Tensor bitwise_and(const Operand& a, const Operand& b, const CallSite& site) {
  return on_bits("bitwise_and", F::bitwise_and, F::logical_and, a, b, site);
}

Tensor bitwise_or(const Operand& a, const Operand& b, const CallSite& site) {
  return on_bits("bitwise_or", F::bitwise_or, F::logical_or, a, b, site);
}

Tensor bitwise_xor(const Operand& a, const Operand& b, const CallSite& site) {
  return on_bits("bitwise_xor", F::bitwise_xor, F::not_equal, a, b, site);
}

Tensor bitwise_not(const Tensor& x, const CallSite& site) {
  if (bitwise_dtype("bitwise_not", x, x) == DType::boolean) return logical_not(x, site);
  return subtract(x.dtype() == DType::uint8 ? 255 : -1, x, site);
}

Tensor left_shift(const Operand& x, const Operand& count, const CallSite& site) {
  return on_bits("left_shift", F::left_shift, F::left_shift, x, count, site);
}

Tensor right_shift(const Operand& x, const Operand& count, const CallSite& site) {
  return on_bits("right_shift", F::right_shift, F::right_shift, x, count, site);
}

Tensor detail::common_bits(Tensor a, Tensor b) {
  const std::int64_t top = 8 * size_of(a.dtype()) - 1;
  const std::int64_t top_value = a.dtype() == DType::uint8 ? 128 : static_cast<std::int64_t>(~std::uint64_t{0} << top);
  Tensor total;
  for (std::int64_t bit = 0; bit < top; ++bit) {
    const Tensor both = (a % 2) * (b % 2);
    total = bit == 0 ? both : total + both * (std::int64_t{1} << bit);
    a = floor_divide(a, 2);
    b = floor_divide(b, 2);
  }
  return total + a * b * top_value;
}

Tensor detail::shifted_by_arithmetic(Tensor x, const Tensor& count, bool left) {
  const std::int64_t width = 8 * size_of(x.dtype());
  const auto shift_where = [&](const Tensor& chosen, std::int64_t places) {
    const std::int64_t factor = std::int64_t{1} << places;
    x = where(chosen, left ? x * factor : floor_divide(x, factor), x);
  };
  // Each bit of the count stands for one shift. All of them and one more place leave nothing of `x` but its sign.
  const Tensor too_far = count < 0 || count >= width;
  for (std::int64_t places = 1; places < width; places *= 2)
    shift_where(too_far || floor_divide(count, places) % 2 == 1, places);
  shift_where(too_far, 1);
  return x;
}

}  // namespace tinyml
