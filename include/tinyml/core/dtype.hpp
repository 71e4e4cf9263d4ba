// The element types, with a table of their traits and one of their promotions.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tinyml/core/format.hpp"

namespace tinyml {

/// The order means nothing; ask `promote`, `is_floating` or `size_of`.
enum class DType : std::uint8_t { boolean, uint8, int32, int64, float32, float64 };

namespace detail {

enum class DTypeKind : std::uint8_t { boolean, unsigned_integer, signed_integer, floating };

struct DTypeTraits {
  DType dtype;
  std::string_view name;
  std::int64_t bytes;
  DTypeKind kind;
};

/// One row for each dtype, at the index of its enumerator.
inline constexpr auto dtype_table = std::to_array<DTypeTraits>({
    {DType::boolean, "bool", 1, DTypeKind::boolean},
    {DType::uint8, "uint8", 1, DTypeKind::unsigned_integer},
    {DType::int32, "int32", 4, DTypeKind::signed_integer},
    {DType::int64, "int64", 8, DTypeKind::signed_integer},
    {DType::float32, "float32", 4, DTypeKind::floating},
    {DType::float64, "float64", 8, DTypeKind::floating},
});

/// The dtype in which two others meet. Its rows and its columns are those of `dtype_table`.
inline constexpr auto promotion_table = [] {
  using enum DType;
  return std::array{
      std::array{boolean, uint8, int32, int64, float32, float64},
      std::array{uint8, uint8, int32, int64, float32, float64},
      std::array{int32, int32, int32, int64, float32, float64},
      std::array{int64, int64, int64, int64, float32, float64},
      std::array{float32, float32, float32, float32, float32, float64},
      std::array{float64, float64, float64, float64, float64, float64},
  };
}();
static_assert(promotion_table.size() == dtype_table.size() && promotion_table[0].size() == dtype_table.size());

/// Throws TypeError, for a number that was cast to DType and is none of its enumerators.
[[noreturn]] void refuse_unknown_dtype(DType dtype);

[[nodiscard]] constexpr std::size_t dtype_index(DType dtype) {
  if (static_cast<std::size_t>(dtype) >= dtype_table.size()) refuse_unknown_dtype(dtype);
  return static_cast<std::size_t>(dtype);
}

[[nodiscard]] constexpr const DTypeTraits& traits_of(DType dtype) { return dtype_table[dtype_index(dtype)]; }

}  // namespace detail

/// Calls `visitor.template operator()<T>()` with the C++ type of `dtype`: `visit_dtype(d, [&]<typename T>() {...})`.
template <typename Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::boolean: return visitor.template operator()<bool>();
    case DType::uint8: return visitor.template operator()<std::uint8_t>();
    case DType::int32: return visitor.template operator()<std::int32_t>();
    case DType::int64: return visitor.template operator()<std::int64_t>();
    case DType::float32: return visitor.template operator()<float>();
    case DType::float64: return visitor.template operator()<double>();
  }
  detail::refuse_unknown_dtype(dtype);
}

namespace detail {

/// The row of the dtype whose C++ type is `T`, or the number of rows if there is none.
template <typename T>
[[nodiscard]] constexpr std::size_t element_row() {
  const auto is_wanted = []<typename U>() { return std::is_same_v<T, U>; };
  std::size_t row = 0;
  while (row < dtype_table.size() && !visit_dtype(dtype_table[row].dtype, is_wanted)) ++row;
  return row;
}

}  // namespace detail

/// The C++ types that a tensor can hold.
template <typename T>
concept Element = (detail::element_row<T>() < detail::dtype_table.size());

template <Element T>
inline constexpr DType dtype_of = detail::dtype_table[detail::element_row<T>()].dtype;

/// Bytes in one element.
[[nodiscard]] constexpr std::int64_t size_of(DType dtype) { return detail::traits_of(dtype).bytes; }

[[nodiscard]] constexpr bool is_floating(DType dtype) {
  return detail::traits_of(dtype).kind == detail::DTypeKind::floating;
}
[[nodiscard]] constexpr bool is_integer(DType dtype) {
  const detail::DTypeKind kind = detail::traits_of(dtype).kind;
  return kind == detail::DTypeKind::unsigned_integer || kind == detail::DTypeKind::signed_integer;
}

/// The dtype in which an op on `a` and `b` computes.
[[nodiscard]] constexpr DType promote(DType a, DType b) {
  return detail::promotion_table[detail::dtype_index(a)][detail::dtype_index(b)];
}

/// NumPy's name: "float32", "bool", ...
[[nodiscard]] constexpr std::string_view to_string(DType dtype) { return detail::traits_of(dtype).name; }

/// The inverse of `to_string`. Throws TypeError for any other name.
[[nodiscard]] DType parse_dtype(std::string_view name);

namespace detail {
/// Whether it is bool or an integer of fewer than 32 bits, whose sums are int32.
[[nodiscard]] constexpr bool widens_to_int32(DType dtype) { return !is_floating(dtype) && size_of(dtype) < 4; }
}  // namespace detail

}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::DType> : tinyml::detail::ToStringFormatter<tinyml::DType> {};
template <>
inline constexpr bool tinyml::detail::streams_as_text<tinyml::DType> = true;
