// Finds the shape and the elements of lists within lists.
#pragma once
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "tinyml/core/dtype.hpp"
#include "tinyml/core/shape.hpp"

namespace tinyml::detail {

template <typename T>
using List2 = std::initializer_list<std::initializer_list<T>>;
template <typename T>
using List3 = std::initializer_list<List2<T>>;
template <typename T>
using List4 = std::initializer_list<List3<T>>;

/// A range whose entries are of another type than itself, as those of a path are not.
template <typename T>
concept RangeWithSize = requires(const T& values) { std::size(values); } && !std::is_same_v<RangeEntry<const T>, T>;

/// What is innermost in nested ranges, and how many are around it.
template <typename T>
struct Innermost : std::type_identity<T> {
  static constexpr int depth = 0;
};
template <RangeWithSize Range>
struct Innermost<Range> : std::type_identity<typename Innermost<RangeEntry<const Range>>::type> {
  static constexpr int depth = Innermost<RangeEntry<const Range>>::depth + 1;
};

/// `Wanted`, unless that is void.
template <typename Wanted, typename Range>
using ChosenElement = std::conditional_t<std::is_void_v<Wanted>, typename Innermost<Range>::type, Wanted>;

template <typename Range, typename Wanted>
concept NestedNumbers = RangeWithSize<Range> && std::is_arithmetic_v<typename Innermost<Range>::type> &&
                        Element<ChosenElement<Wanted, Range>>;

/// Appends the length of the first range of each level.
template <typename Nested>
void measure_nested(const Nested& values, Shape& shape) {
  using Entry = RangeEntry<const Nested>;
  shape.push_back(static_cast<std::int64_t>(std::size(values)));
  if constexpr (RangeWithSize<Entry>) {
    if (std::size(values) != 0) return measure_nested(*std::begin(values), shape);
    shape = concatenate(shape, Shape::filled(Innermost<Entry>::depth, 0));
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
      *next++ = static_cast<T>(entry);
    }
  }
  return next;
}

}  // namespace tinyml::detail
