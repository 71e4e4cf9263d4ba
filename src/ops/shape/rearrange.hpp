// What the ops that only move elements share.
//
// Their references rearrange an xtensor of element positions and then fetch the elements, so that one instantiation
// serves all dtypes.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/backend.hpp"
#include "ops/reference.hpp"

namespace tinyml::detail {

/// The base of an op that counts no float ops, and whose `run` takes every dtype.
struct WithoutArithmetic {
  [[nodiscard]] static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
};

/// A row-major array as [outer, size, inner] around one axis.
struct AxisSplit {
  AxisSplit(const Shape& shape, int axis)
      : outer(shape.slice(0, axis).elements()), size(shape[axis]), inner(shape.slice(axis + 1).elements()) {}

  std::int64_t outer;
  std::int64_t size;
  std::int64_t inner;
};

/// The address `elements` elements of `dtype` further on.
[[nodiscard]] inline const std::byte* element_at(const void* first, DType dtype, std::int64_t elements) {
  return static_cast<const std::byte*>(first) + elements * size_of(dtype);
}
[[nodiscard]] inline std::byte* element_at(void* first, DType dtype, std::int64_t elements) {
  return static_cast<std::byte*>(first) + elements * size_of(dtype);
}

/// Copies `source` to the elements of `output` that `layout` picks.
inline void copy_into(const TensorView& source, const OutputView& output, const Layout& layout, Workers workers) {
  if (source.size() == 0) return;
  copy_strided(source, element_at(output.pointer, output.dtype(), layout.offset), layout.strides, workers);
}

/// Copies `source` to all of `output`, in row-major order.
inline void copy_into(const TensorView& source, const OutputView& output, Workers workers) {
  copy_into(source, output, {0, contiguous_strides(source.shape())}, workers);
}

/// The elements of `input` that `layout` picks.
[[nodiscard]] inline TensorView view_through(const TensorView& input, const Shape& shape, const Layout& layout) {
  return {{input.dtype(), shape}, layout.strides, element_at(input.pointer, input.dtype(), layout.offset)};
}

/// `input` shown with a shape that it broadcasts to.
[[nodiscard]] inline TensorView broadcast_view(const TensorView& input, const Shape& shape) {
  return {{input.dtype(), shape}, broadcast_strides(input.shape(), input.strides, shape), input.pointer};
}

/// Throws ShapeError, naming `who`, unless `from` broadcasts to exactly `to`.
void require_broadcasts_to(std::string_view who, const Shape& from, const Shape& to);

/// Row-major positions of elements. A negative one stands for no element.
using Positions = xt::xarray<std::int64_t>;

/// 0, 1, 2, ... with this shape.
[[nodiscard]] Positions positions_of(const Shape& shape);

/// The given entries of one axis of `positions`. A negative entry gives negative positions.
[[nodiscard]] Positions pick_entries(const Positions& positions, int axis, const std::vector<std::int64_t>& entries);

/// output[i] = input[positions[i]], or `fill` where there is no position.
void fetch_positions(const TensorView& input, const Positions& positions, const OutputView& output, double fill = 0);

/// output[positions[i]] = input[i].
void place_positions(const TensorView& input, const Positions& positions, const OutputView& output);

}  // namespace tinyml::detail
