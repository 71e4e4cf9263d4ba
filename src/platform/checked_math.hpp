// Arithmetic on sizes and counts that may overflow.
#pragma once
#include <cstdint>

namespace tinyml::detail {

// Each sets `result`, which wraps around if it returns true.
[[nodiscard]] inline bool sum_overflows(std::int64_t a, std::int64_t b, std::int64_t& result) {
  return __builtin_add_overflow(a, b, &result);
}
[[nodiscard]] inline bool product_overflows(std::int64_t a, std::int64_t b, std::int64_t& result) {
  return __builtin_mul_overflow(a, b, &result);
}

/// The upper half of the 128 bits of a * b.
[[nodiscard]] inline std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(__extension__ static_cast<unsigned __int128>(a) * b >> 64U);
}

[[nodiscard]] inline std::int64_t saturating_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  return sum_overflows(a, b, sum) ? (b > 0 ? INT64_MAX : INT64_MIN) : sum;
}

/// Of two numbers that are not negative.
[[nodiscard]] inline std::int64_t saturating_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return product_overflows(a, b, product) ? INT64_MAX : product;
}

}  // namespace tinyml::detail
