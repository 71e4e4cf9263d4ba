// Arithmetic on single elements, for the formulas of elementwise_rows.inc. Integers wrap around on overflow.
#pragma once
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace tinyml::detail {

/// Integers as unsigned ones, whose overflow is defined.
template <typename T>
[[nodiscard]] auto wrapping(T x) {
  return static_cast<std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>>(x);
}

/// These pass NaN on.
template <typename T>
[[nodiscard]] T greater_of(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}
template <typename T>
[[nodiscard]] T lesser_of(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

[[nodiscard]] inline double real_hard_sigmoid(double x) { return lesser_of(greater_of(x + 3, 0.0), 6.0) / 6; }
[[nodiscard]] double inverse_erf(double x);
[[nodiscard]] inline double real_softplus(double x) { return (x <= 0 ? 0 : x) + std::log1p(std::exp(-std::abs(x))); }

/// The remainder has the sign of `b`. For integers, both are 0 if `b` is.
[[nodiscard]] double floored_remainder(double a, double b);
[[nodiscard]] std::int64_t floored_remainder(std::int64_t a, std::int64_t b);
[[nodiscard]] double floored_quotient(double a, double b);
[[nodiscard]] std::int64_t floored_quotient(std::int64_t a, std::int64_t b);

[[nodiscard]] inline double raised(double base, double exponent) { return std::pow(base, exponent); }
[[nodiscard]] std::int64_t raised(std::int64_t base, std::int64_t exponent);

}  // namespace tinyml::detail
