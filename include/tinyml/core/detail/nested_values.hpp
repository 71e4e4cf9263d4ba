// Finds the shape and the elements of lists within lists.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "tinyml/core/dtype.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/shape.hpp"

namespace tinyml::detail {

/// A range whose entries are of another type than itself, as those of a path are not.
template <typename T>
concept RangeWithSize = requires(const T& values) { std::size(values); } && !std::is_same_v<RangeEntry<const T>, T>;

/// What is innermost in nested ranges.
template <typename T>
struct Innermost : std::type_identity<T> {};
template <RangeWithSize Range>
struct Innermost<Range> : Innermost<RangeEntry<const Range>> {};

/// `T`, or a wider type for an integer that no dtype stands for, such as `short` or `size_t`.
template <typename T>
using NearestElement = std::conditional_t<Element<T> || !WholeNumber<T>, T,
                                          std::conditional_t<(sizeof(T) < 4), std::int32_t, std::int64_t>>;

/// `Wanted`, unless that is void.
template <typename Wanted, typename Range>
using ChosenElement =
    std::conditional_t<std::is_void_v<Wanted>, NearestElement<typename Innermost<Range>::type>, Wanted>;

template <typename Range, typename Wanted>
concept NestedNumbers = RangeWithSize<Range> && std::is_arithmetic_v<typename Innermost<Range>::type> &&
                        Element<ChosenElement<Wanted, Range>>;

/// Appends the sizes of the entries of an empty range, as far as their type tells them.
template <typename Entry>
void measure_absent(Shape& shape) {
  if constexpr (requires { std::tuple_size<Entry>::value; }) {
    shape.push_back(static_cast<std::int64_t>(std::tuple_size_v<Entry>));
  } else {
    shape.push_back(0);
  }
  if constexpr (RangeWithSize<RangeEntry<const Entry>>) measure_absent<RangeEntry<const Entry>>(shape);
}

/// Appends the length of the first range of each level.
template <typename Nested>
void measure_nested(const Nested& values, Shape& shape) {
  using Entry = RangeEntry<const Nested>;
  shape.push_back(static_cast<std::int64_t>(std::size(values)));
  if constexpr (RangeWithSize<Entry>) {
    if (std::size(values) != 0) return measure_nested(*std::begin(values), shape);
    // Empty braces fit a list of any depth, so the type of their entries says nothing.
    if constexpr (!std::is_same_v<Nested, std::initializer_list<Entry>>) measure_absent<Entry>(shape);
  }
}

[[noreturn]] void refuse_ragged(const Shape& shape, int axis, std::int64_t length);
/// As `cast` does it.
void convert_real(double value, DType dtype, void* destination);

/// Writes the elements from `next` on, and returns the place after the last.
template <typename T, typename Nested>
T* flatten_nested(const Nested& values, const Shape& shape, int axis, T* next) {
  using Entry = RangeEntry<const Nested>;
  if (const auto length = static_cast<std::int64_t>(std::size(values)); length != shape[axis])
    refuse_ragged(shape, axis, length);
  for (const auto& entry : values) {
    if constexpr (RangeWithSize<Entry>) {
      next = flatten_nested(entry, shape, axis + 1, next);
    } else if constexpr (std::is_floating_point_v<Entry> && std::is_integral_v<T>) {
      convert_real(static_cast<double>(entry), dtype_of<T>, next++);
    } else {
      if constexpr (WholeNumber<Entry> && std::is_same_v<T, std::int64_t>) {
        if (!std::in_range<T>(entry)) throw ValueError("tensor: int64 cannot hold {}", entry);
      }
      *next++ = static_cast<T>(entry);
    }
  }
  return next;
}

}  // namespace tinyml::detail
