#include "tinyml/core/shape.hpp"

#include <algorithm>

#include "platform/checked_math.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml {

Shape Shape::filled(int rank, std::int64_t size) {
  Shape result;
  for (int axis = 0; axis < rank; ++axis) result.push_back(size);
  return result;
}

std::int64_t Shape::elements() const {
  // Zeros are left out of the product, so that the strides of an empty tensor cannot overflow either.
  std::int64_t product = 1;
  bool has_zero = false;
  for (const std::int64_t size : *this) {
    if (size < 0) throw ShapeError("expected sizes that are known and not negative, got {}", *this);
    has_zero = has_zero || size == 0;
    if (size != 0 && detail::product_overflows(product, size, product)) {
      throw ShapeError("the shape {} has more elements than 64 bits can count", *this);
    }
  }
  return has_zero ? 0 : product;
}

bool Shape::is_concrete() const { return std::find(begin(), end(), open_dim) == end(); }

std::int64_t Shape::at(int axis) const {
  if (axis < -rank_ || axis >= rank_) throw ShapeError("the shape {} has no axis {}", *this, axis);
  return (*this)[axis < 0 ? axis + rank_ : axis];
}

Shape Shape::slice(int first, int last) const {
  const auto bound = [this](int axis) { return std::clamp(axis < 0 ? axis + rank_ : axis, 0, rank_); };
  Shape result;
  for (int axis = bound(first); axis < bound(last); ++axis) result.push_back((*this)[axis]);
  return result;
}

Shape Shape::with(int axis, std::int64_t size) const {
  static_cast<void>(at(axis));
  Shape result = *this;
  result[axis < 0 ? axis + rank_ : axis] = size;
  return result;
}

void Shape::throw_too_many_axes() { throw ShapeError("a tensor can have at most {} axes", max_rank); }

bool Axes::contains(int axis) const { return std::find(begin(), end(), axis) != end(); }

Strides detail::contiguous_strides(const Shape& shape) {
  Strides strides = shape;
  std::int64_t step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    // A shape that overflows is refused where its elements are counted.
    if (detail::product_overflows(step, std::max<std::int64_t>(shape[axis], 1), step)) step = 0;
  }
  return strides;
}

Shape broadcast_shapes(std::string_view who, const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    std::int64_t& size = result[axis + result.rank() - shorter.rank()];
    const std::int64_t other = shorter[axis];
    if (size == other || other == 1) continue;
    if (size == 1 || size == open_dim) {
      size = other;
    } else if (other != open_dim) {
      throw ShapeError("{}: the shapes {} and {} do not broadcast together", who, a, b);
    }
  }
  return result;
}

Strides detail::broadcast_strides(const Shape& from, const Strides& strides, const Shape& to) {
  Strides result = Shape::filled(to.rank(), 0);
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] != 1) result[axis + to.rank() - from.rank()] = strides[axis];
  }
  return result;
}

int normalize_axis(std::string_view who, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw ShapeError("{}: expected an axis in [{}, {}) for rank {}, got {}", who, -rank, rank, rank, axis);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes detail::normalize_axes(std::string_view who, const Axes& axes, int rank) {
  Axes result;
  for (const std::int64_t axis : axes) {
    const int normalized = normalize_axis(who, axis, rank);
    if (result.contains(normalized)) throw ShapeError("{}: axis {} appears twice in {}", who, normalized, axes);
    result.push_back(normalized);
  }
  return result;
}

namespace {

std::string list_text(const Shape& values, std::string_view minus_one) {
  std::string text = "[";
  for (const std::int64_t value : values) {
    if (text.size() > 1) text += ", ";
    text += value == -1 ? std::string(minus_one) : std::to_string(value);
  }
  return text + "]";
}

}  // namespace

std::string to_string(const Shape& shape) { return list_text(shape, "None"); }
std::string to_string(const Axes& axes) { return list_text(axes, "-1"); }

}  // namespace tinyml
