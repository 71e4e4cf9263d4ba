// The definitions of the elementwise primitives, one element at a time.
#include "ops/elementwise/scalar_math.hpp"

#include <cassert>
#include <cmath>
#include <limits>
#include <numbers>

namespace tinyml::detail {
namespace {

double inverse_erf(double x) {
  const double size = std::abs(x);
  if (!(size < 1)) return x * (size == 1 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN());
  // Winitzki's approximation has about three digits, and each of Halley's steps triples them.
  constexpr double a = 0.147;
  const double log_gap = std::log1p(-size) + std::log1p(size);
  const double middle = 2 / (std::numbers::pi * a) + log_gap / 2;
  double y = size < 0.01 ? size : std::sqrt(std::sqrt(middle * middle - log_gap / a) - middle);
  for (int step = 0; step < 3; ++step) {
    const double excess = size < 0.5 ? std::erf(y) - size : (1 - size) - std::erfc(y);
    y -= excess / (2 * std::numbers::inv_sqrtpi * std::exp(-y * y) + y * excess);
  }
  return std::copysign(y, x);
}

double positive_part(double x) { return x <= 0 ? 0 : x; }
double real_softplus(double x) { return positive_part(x) + std::log1p(std::exp(-std::abs(x))); }

double floored_remainder(double a, double b) {
  const double remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// floor(a / b) would disagree with the remainder where the quotient rounds up to a whole number.
double floored_quotient(double a, double b) {
  if (b == 0 || std::isinf(b)) return std::floor(a / b);
  return std::round((a - floored_remainder(a, b)) / b);
}

std::int64_t wrapping_product(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

std::int64_t wrapping_difference(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) - static_cast<std::uint64_t>(b));
}

std::int64_t floored_remainder(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return 0;
  const std::int64_t remainder = a % b;
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

std::int64_t floored_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return wrapping_product(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0) {
    if (base != 1 && base != -1) return 0;
    return exponent % 2 == 0 ? 1 : base;
  }
  std::int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = wrapping_product(result, base);
    base = wrapping_product(base, base);
  }
  return result;
}

/// The functions that read the same for both types.
template <typename T>
T evaluate_choice(ElementFunction function, T a, T b, T c) {
  using enum ElementFunction;
  switch (function) {
    case cast: return a;
    case sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case relu: return a <= 0 ? 0 : a;
    case relu6: return a <= 0 ? 0 : a > 6 ? 6 : a;
    case isnan: return std::isnan(a);
    case isinf: return std::isinf(a);
    case isfinite: return std::isfinite(a);
    case logical_not: return a == 0;
    case maximum: return a > b || std::isnan(a) ? a : b;
    case minimum: return a < b || std::isnan(a) ? a : b;
    case equal: return a == b;
    case not_equal: return a != b;
    case less: return a < b;
    case less_equal: return a <= b;
    case greater: return a > b;
    case greater_equal: return a >= b;
    case logical_and: return a != 0 && b != 0;
    case logical_or: return a != 0 || b != 0;
    default: assert(function == where); return a != 0 ? b : c;
  }
}

}  // namespace

double evaluate(ElementFunction function, double a, double b, double c) {
  using enum ElementFunction;
  switch (function) {
    case negative: return -a;
    case abs: return std::abs(a);
    case square: return a * a;
    case floor: return std::floor(a);
    case ceil: return std::ceil(a);
    case trunc: return std::trunc(a);
    case round: return std::nearbyint(a);
    case sqrt: return std::sqrt(a);
    case rsqrt: return 1 / std::sqrt(a);
    case reciprocal: return 1 / a;
    case exp: return std::exp(a);
    case expm1: return std::expm1(a);
    case log: return std::log(a);
    case log1p: return std::log1p(a);
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case tan: return std::tan(a);
    case arcsin: return std::asin(a);
    case arccos: return std::acos(a);
    case arctan: return std::atan(a);
    case sinh: return std::sinh(a);
    case cosh: return std::cosh(a);
    case tanh: return std::tanh(a);
    case arcsinh: return std::asinh(a);
    case arccosh: return std::acosh(a);
    case arctanh: return std::atanh(a);
    case erf: return std::erf(a);
    case erfinv: return inverse_erf(a);
    case sigmoid: return 1 / (1 + std::exp(-a));
    case softplus: return real_softplus(a);
    case silu: return a / (1 + std::exp(-a));
    case gelu: return a * 0.5 * std::erfc(-a / std::numbers::sqrt2);
    case add: return a + b;
    case subtract: return a - b;
    case multiply: return a * b;
    case divide: return a / b;
    case divide_no_nan: return b == 0 ? 0 : a / b;
    case floor_divide: return floored_quotient(a, b);
    case mod: return floored_remainder(a, b);
    case power: return std::pow(a, b);
    case squared_difference: return (a - b) * (a - b);
    case arctan2: return std::atan2(a, b);
    case leaky_relu: return a > 0 ? a : a * b;
    case elu: return a > 0 ? a : b * std::expm1(a);
    case sigmoid_cross_entropy: return (b > 0 ? 1 - a : -a) * b + real_softplus(-std::abs(b));
    case relu_grad: return b > 0 ? a : 0;
    case relu6_grad: return b > 0 && b < 6 ? a : 0;
    case sigmoid_grad: return a * b * (1 - b);
    case tanh_grad: return a * (1 - b * b);
    case gelu_grad: {
      const double z = b / std::numbers::sqrt2;
      return a * (0.5 * std::erfc(-z) + z * std::exp(-z * z) * std::numbers::inv_sqrtpi);
    }
    default: return evaluate_choice(function, a, b, c);
  }
}

std::int64_t evaluate(ElementFunction function, std::int64_t a, std::int64_t b, std::int64_t c) {
  using enum ElementFunction;
  switch (function) {
    case negative: return wrapping_difference(0, a);
    case abs: return a < 0 ? wrapping_difference(0, a) : a;
    case square: return wrapping_product(a, a);
    case add: return wrapping_difference(a, wrapping_difference(0, b));
    case subtract: return wrapping_difference(a, b);
    case multiply: return wrapping_product(a, b);
    case floor_divide: return floored_quotient(a, b);
    case mod: return floored_remainder(a, b);
    case power: return integer_power(a, b);
    case squared_difference: return integer_power(wrapping_difference(a, b), 2);
    default: return evaluate_choice(function, a, b, c);
  }
}

}  // namespace tinyml::detail
