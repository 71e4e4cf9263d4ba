// The primitive elementwise functions, as the op and the back ends name them.
#pragma once
#include <cstdint>

namespace tinyml::detail {

/// Grouped by the number of arguments, which `arity` relies on.
enum class ElementFunction : std::uint8_t {
  cast,
  negative,
  abs,
  sign,
  square,
  floor,
  ceil,
  trunc,
  round,
  sqrt,
  rsqrt,
  reciprocal,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  arcsin,
  arccos,
  arctan,
  sinh,
  cosh,
  tanh,
  arcsinh,
  arccosh,
  arctanh,
  erf,
  erfinv,
  relu,
  relu6,
  sigmoid,
  softplus,
  silu,
  gelu,
  isnan,
  isinf,
  isfinite,
  logical_not,

  add,
  subtract,
  multiply,
  divide,
  divide_no_nan,
  floor_divide,
  mod,
  power,
  squared_difference,
  maximum,
  minimum,
  arctan2,
  leaky_relu,             ///< (x, slope)
  elu,                    ///< (x, alpha)
  sigmoid_cross_entropy,  ///< (label, logit)
  relu_grad,              ///< (dy, y): dy where y > 0, and 0 elsewhere. y is relu's output.
  relu6_grad,             ///< (dy, y): dy where 0 < y < 6, and 0 elsewhere.
  sigmoid_grad,           ///< (dy, y): dy * y * (1 - y).
  tanh_grad,              ///< (dy, y): dy * (1 - y^2).
  gelu_grad,              ///< (dy, x): dy times the slope of gelu at x.
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  logical_and,
  logical_or,

  where,
};

inline constexpr int element_function_count = static_cast<int>(ElementFunction::where) + 1;

[[nodiscard]] constexpr int arity(ElementFunction function) {
  if (function == ElementFunction::where) return 3;
  return function >= ElementFunction::add ? 2 : 1;
}

}  // namespace tinyml::detail
