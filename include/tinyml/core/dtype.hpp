// The six element types.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tinyml/core/format.hpp"

namespace tinyml {

/// In order of promotion: an op on two dtypes computes in the later one.
enum class DType : std::uint8_t { boolean, uint8, int32, int64, float32, float64 };

/// The C++ types that a tensor can hold.
template <typename T>
concept Element = std::is_same_v<T, bool> || std::is_same_v<T, std::uint8_t> || std::is_same_v<T, std::int32_t> ||
                  std::is_same_v<T, std::int64_t> || std::is_same_v<T, float> || std::is_same_v<T, double>;

template <Element T>
inline constexpr DType dtype_of = std::is_same_v<T, bool>           ? DType::boolean
                                  : std::is_same_v<T, std::uint8_t> ? DType::uint8
                                  : std::is_same_v<T, std::int32_t> ? DType::int32
                                  : std::is_same_v<T, std::int64_t> ? DType::int64
                                  : std::is_same_v<T, float>        ? DType::float32
                                                                    : DType::float64;

/// Calls `visitor.template operator()<T>()` with the C++ type of `dtype`: `visit_dtype(d, [&]<typename T>() {...})`.
template <typename Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::boolean: return visitor.template operator()<bool>();
    case DType::uint8: return visitor.template operator()<std::uint8_t>();
    case DType::int32: return visitor.template operator()<std::int32_t>();
    case DType::int64: return visitor.template operator()<std::int64_t>();
    case DType::float32: return visitor.template operator()<float>();
    case DType::float64: break;
  }
  return visitor.template operator()<double>();
}

/// Bytes in one element.
[[nodiscard]] constexpr std::int64_t size_of(DType dtype) {
  if (dtype == DType::float32 || dtype == DType::int32) return 4;
  return dtype == DType::float64 || dtype == DType::int64 ? 8 : 1;
}

[[nodiscard]] constexpr bool is_floating(DType dtype) { return dtype >= DType::float32; }
[[nodiscard]] constexpr bool is_integer(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::int64; }
[[nodiscard]] constexpr DType promote(DType a, DType b) { return a < b ? b : a; }

/// NumPy's name: "float32", "bool", ...
[[nodiscard]] std::string_view to_string(DType dtype);

/// The inverse of `to_string`. Throws TypeError for any other name.
[[nodiscard]] DType parse_dtype(std::string_view name);

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::DType> : tinyml::detail::ToStringFormatter<tinyml::DType> {};
