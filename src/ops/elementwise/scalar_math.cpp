#include "ops/elementwise/scalar_math.hpp"

#include <limits>
#include <numbers>

namespace tinyml::detail {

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

double floored_remainder(double a, double b) {
  const double remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

std::int64_t floored_remainder(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return 0;
  const std::int64_t remainder = a % b;
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// floor(a / b) would disagree with the remainder where the quotient rounds up to a whole number.
double floored_quotient(double a, double b) {
  if (b == 0 || std::isinf(b)) return a / b - (a * b < 0 ? 1 : 0);
  return std::copysign(std::round((a - floored_remainder(a, b)) / b), a / b);
}

std::int64_t floored_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return static_cast<std::int64_t>(wrapping(a) * wrapping(b));
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

std::int64_t raised(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0) {
    if (base != 1 && base != -1) return 0;
    return exponent % 2 == 0 ? 1 : base;
  }
  std::uint64_t result = 1;
  for (std::uint64_t factor = wrapping(base); exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result *= factor;
    factor *= factor;
  }
  return static_cast<std::int64_t>(result);
}

}  // namespace tinyml::detail
