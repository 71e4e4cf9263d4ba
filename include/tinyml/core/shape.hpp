// Shapes, strides and lists of axes: short lists of 64-bit integers, held inline.
#pragma once
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "tinyml/core/format.hpp"

namespace tinyml {

/// The most axes that a tensor can have.
inline constexpr int max_rank = 8;

/// A size that is not known until the model is called, as Keras's `None`. In `reshape`, the size to be inferred.
inline constexpr std::int64_t open_dim = -1;

class Shape;

namespace detail {

/// What a range, such as a vector or an array, holds.
template <typename Range>
using RangeEntry = std::remove_cvref_t<decltype(*std::begin(std::declval<Range&>()))>;

/// Integers that stand for numbers, and not for truths or letters.
template <typename T>
concept WholeNumber = std::is_integral_v<T> && !std::is_same_v<T, bool> &&
                      (std::is_same_v<T, std::make_signed_t<T>> || std::is_same_v<T, std::make_unsigned_t<T>>);

template <typename Range>
concept IntegerRange = WholeNumber<RangeEntry<Range>> && !std::is_base_of_v<Shape, std::remove_cvref_t<Range>>;

}  // namespace detail

/// The size of each axis, outermost first. Growing past `max_rank` throws ShapeError.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<std::int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  explicit Shape(std::span<const std::int64_t> sizes) {
    for (const std::int64_t size : sizes) push_back(size);
  }
  /// From a vector, an array, a span or any other range of integers.
  template <detail::IntegerRange Range>
  Shape(Range&& sizes) {
    for (const auto size : sizes) push_back(static_cast<std::int64_t>(size));
  }
  /// `rank` axes, each of the given size.
  [[nodiscard]] static Shape filled(int rank, std::int64_t size);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] bool empty() const { return rank_ == 0; }
  /// The product of the sizes. Throws ShapeError if one is negative or open, or if the product overflows.
  [[nodiscard]] std::int64_t elements() const;
  /// Whether no size is `open_dim`.
  [[nodiscard]] bool is_concrete() const;

  /// Unchecked, for an axis in [0, rank).
  [[nodiscard]] std::int64_t operator[](int axis) const { return sizes_[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] std::int64_t& operator[](int axis) { return sizes_[static_cast<std::size_t>(axis)]; }
  /// A negative axis counts from the end. Throws ShapeError if there is no such axis.
  [[nodiscard]] std::int64_t at(int axis) const;
  [[nodiscard]] std::int64_t front() const { return at(0); }
  [[nodiscard]] std::int64_t back() const { return at(-1); }

  [[nodiscard]] const std::int64_t* begin() const { return sizes_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return sizes_.data() + rank_; }
  [[nodiscard]] std::int64_t* begin() { return sizes_.data(); }
  [[nodiscard]] std::int64_t* end() { return sizes_.data() + rank_; }

  void push_back(std::int64_t size) {
    if (rank_ == max_rank) throw_too_many_axes();
    (*this)[rank_++] = size;
  }
  /// The axes [first, last); negative bounds count from the end, and bounds past either end are clamped.
  [[nodiscard]] Shape slice(int first, int last = max_rank) const;
  /// A copy with one size replaced; a negative axis counts from the end.
  [[nodiscard]] Shape with(int axis, std::int64_t size) const;

  /// The axes of `a`, then those of `b`.
  friend Shape concatenate(Shape a, const Shape& b) {
    for (const std::int64_t size : b) a.push_back(size);
    return a;
  }
  friend bool operator==(const Shape& a, const Shape& b) = default;

 private:
  [[noreturn]] static void throw_too_many_axes();

  std::array<std::int64_t, max_rank> sizes_{};  // Zero past the rank, so that whole arrays compare.
  int rank_ = 0;
};

/// The step along each axis, in elements. It is 0 along a broadcast axis and negative along a reversed one.
using Strides = Shape;

/// One axis or several: `1`, `{0, -1}`. Negative ones count from the end.
class Axes : public Shape {
 public:
  Axes() = default;
  Axes(int axis) : Shape{axis} {}
  Axes(std::initializer_list<std::int64_t> axes) : Shape(axes) {}
  template <detail::IntegerRange Range>
  Axes(Range&& axes) : Shape(axes) {}
  explicit Axes(const Shape& axes) : Shape(axes) {}

  [[nodiscard]] bool contains(int axis) const;
};

/// NumPy's broadcast of two shapes. Throws ShapeError, naming `who`, if they do not fit.
[[nodiscard]] Shape broadcast_shapes(std::string_view who, const Shape& a, const Shape& b);

/// Maps an axis in [-rank, rank) to [0, rank). Throws ShapeError, naming `who`, for any other.
[[nodiscard]] int normalize_axis(std::string_view who, std::int64_t axis, int rank);

/// "[32, 28, 28]", with "None" for `open_dim`.
[[nodiscard]] std::string to_string(const Shape& shape);
[[nodiscard]] std::string to_string(const Axes& axes);

namespace detail {

/// The strides of a row-major array with no gaps.
[[nodiscard]] Strides contiguous_strides(const Shape& shape);

/// The strides that show an array of shape `from` as one of shape `to`, which it must broadcast to.
[[nodiscard]] Strides broadcast_strides(const Shape& from, const Strides& strides, const Shape& to);

/// `normalize_axis` on each, in the given order. Throws ShapeError if an axis repeats.
[[nodiscard]] Axes normalize_axes(std::string_view who, const Axes& axes, int rank);

}  // namespace detail
}  // namespace tinyml

template <>
struct fmt::formatter<tinyml::Shape> : tinyml::detail::ToStringFormatter<tinyml::Shape> {};
template <>
struct fmt::formatter<tinyml::Axes> : tinyml::detail::ToStringFormatter<tinyml::Axes> {};
template <>
inline constexpr bool tinyml::detail::streams_as_text<tinyml::Shape> = true;
template <>
inline constexpr bool tinyml::detail::streams_as_text<tinyml::Axes> = true;
