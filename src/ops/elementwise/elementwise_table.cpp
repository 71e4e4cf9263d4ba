// Compiles the rows of elementwise_rows.inc, with the longer formulas that they call.
#include "ops/elementwise/elementwise_table.hpp"

#include <cmath>
#include <numbers>

#include "ops/elementwise/bit_arithmetic.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/elementwise/scalar_math.hpp"
#include "ops/elementwise/shortcuts.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/bitwise.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml::detail {
namespace {

using F = ElementFunction;

constexpr double erf_slope = 2 * std::numbers::inv_sqrtpi;
constexpr double normal_peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

/// Near 0, where 1 + x has lost the digits of x, three terms of a series take over.
Tensor series_near_zero(const Tensor& x, const Tensor& series, const Tensor& elsewhere) {
  return where(abs(x) < (x.dtype() == DType::float64 ? 1e-4 : 1e-2), series, elsewhere);
}

Tensor decomposed_arctan2(TensorSpan operands) {
  const Tensor& y = operands[0];
  const Tensor& x = operands[1];
  const auto has_minus = [](const Tensor& value) { return value < 0 || 1 / value < 0; };  // Also for -0.
  const Tensor half_turn = cast(where(has_minus(y), -1, 1), y.dtype()) * std::numbers::pi;
  const Tensor slope = where(isinf(y) && isinf(x), sign(y) * sign(x), y / x);
  return where(y == 0 && x == 0, 0, arctan(slope)) + where(has_minus(x), half_turn, 0);
}

/// It goes with the remainder, so 1 / 0.1 gives 9, where the rounded quotient would give 10.
Tensor decomposed_floor_divide(TensorSpan operands) {
  const Tensor& a = operands[0];
  const Tensor& b = operands[1];
  if (!is_floating(a.dtype())) return {};
  return where(b == 0 || isinf(b), a / b - cast(a * b < 0, a.dtype()), round((a - a % b) / b));
}

/// Two minimax polynomials, for the middle and for the ends. They have the digits of float32 only.
Tensor decomposed_erfinv(TensorSpan operands) {
  const Tensor& x = operands[0];
  if (x.dtype() != DType::float32) return {};
  const auto polynomial = [](const Tensor& t, double highest, std::initializer_list<double> rest) {
    Operand total = highest;
    for (const double coefficient : rest) total = total * t + coefficient;
    return total;
  };
  const Tensor w = -log((1 - x) * (1 + x));
  const Operand middle = polynomial(w - 2.5, 2.85344548e-08,
                                    {3.43726612e-07, -3.52885559e-06, -4.3967766e-06, 0.000218602174, -0.00125370757,
                                     -0.00417770771, 0.246640727, 1.50140941});
  const Operand ends = polynomial(sqrt(maximum(w, 5)) - 3, -0.000195348781,
                                  {0.000100949881, 0.00134244619, -0.0036741402, 0.00574244652, -0.00762197562,
                                   0.00943851005, 1.00167406, 2.83297682});
  return x * where(isinf(w), w, where(w < 5, middle, ends));
}

}  // namespace

constinit const std::array<ElementRow, element_function_count> element_table = [] {
  using At = const ElementRow::Point&;
  using enum ElementRow::Takes;
  using enum ElementRow::Gives;
  return std::array<ElementRow, element_function_count>{{
#define TINYML_ELEMENTWISE(id, label, ...) {.function = F::id, .name = (label), __VA_ARGS__},
#include "ops/elementwise/elementwise_rows.inc"
#undef TINYML_ELEMENTWISE
  }};
}();

}  // namespace tinyml::detail
