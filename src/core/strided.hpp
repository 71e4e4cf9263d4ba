// Walks and copies arrays with any strides.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "platform/unroll.hpp"
#include "tinyml/core/tensor_view.hpp"

namespace tinyml::detail {

/// A row-major walk over `N` arrays of one shape. Axes of size 1 are dropped, and axes that every array steps through
/// evenly are merged, so that rows are as long as they can be. There is always at least one axis.
template <std::size_t N>
struct StridedWalk {
  using Offsets = std::array<std::int64_t, N>;

  StridedWalk(const Shape& full_shape, const std::array<Strides, N>& full_strides) {
    for (int axis = 0; axis < full_shape.rank(); ++axis) {
      if (full_shape[axis] == 1) continue;
      const int last = shape.rank() - 1;
      bool merges = last >= 0;
      for (std::size_t i = 0; merges && i < N; ++i)
        merges = strides[i][last] == full_strides[i][axis] * full_shape[axis];
      if (merges) {
        shape[last] *= full_shape[axis];
        for (std::size_t i = 0; i < N; ++i) strides[i][last] = full_strides[i][axis];
      } else {
        shape.push_back(full_shape[axis]);
        for (std::size_t i = 0; i < N; ++i) strides[i].push_back(full_strides[i][axis]);
      }
    }
    if (shape.empty()) {
      shape.push_back(1);
      for (Strides& each : strides) each.push_back(1);
    }
  }

  [[nodiscard]] std::int64_t row_length() const { return shape[shape.rank() - 1]; }
  [[nodiscard]] std::int64_t row_stride(std::size_t array) const { return strides[array][shape.rank() - 1]; }
  [[nodiscard]] std::int64_t rows() const { return row_length() == 0 ? 0 : shape.elements() / row_length(); }

  /// Calls `visit(offsets)` with each array's element offset at the start of the rows [begin, end).
  template <typename Visitor>
  void for_rows(std::int64_t begin, std::int64_t end, const Visitor& visit) const {
    if (begin >= end) return;
    const int outer = shape.rank() - 1;
    Shape index = shape;
    Offsets offsets{};
    std::int64_t rest = begin;
    for (int axis = outer - 1; axis >= 0; --axis) {
      index[axis] = rest % shape[axis];
      rest /= shape[axis];
      for (std::size_t i = 0; i < N; ++i) offsets[i] += index[axis] * strides[i][axis];
    }
    for (std::int64_t row = begin; row < end; ++row) {
      visit(offsets);
      for (int axis = outer - 1; axis >= 0; --axis) {
        for (std::size_t i = 0; i < N; ++i) offsets[i] += strides[i][axis];
        if (++index[axis] < shape[axis]) break;
        index[axis] = 0;
        for (std::size_t i = 0; i < N; ++i) offsets[i] -= strides[i][axis] * shape[axis];
      }
    }
  }

  Shape shape{};
  std::array<Strides, N> strides{};
};

/// Copies `count` elements of type `Bits`, which are `stride` apart, to an array with no gaps. A stride of 0 fills it.
template <typename Bits>
void copy_row(const void* source, std::int64_t stride, void* destination, std::int64_t count) {
  const auto* const from = static_cast<const Bits*>(source);
  auto* const to = static_cast<Bits*>(destination);
  if (stride == 1) return static_cast<void>(std::memcpy(to, from, static_cast<std::size_t>(count) * sizeof(Bits)));
  // The compiler makes vectors of blocks of a fixed size.
  constexpr std::int64_t block = 16 / sizeof(Bits);
  std::array<Bits, block> values;  // NOLINT(*-member-init)
  std::int64_t i = 0;
  if (stride == 0 && count >= block) {
    for (Bits& value : values) std::memcpy(&value, from, sizeof(Bits));
    TINYML_UNROLL(4)
    for (; i + block <= count; i += block) std::memcpy(to + i, values.data(), sizeof values);
  }
  for (; stride == -1 && i + block <= count; i += block) {
    TINYML_UNROLL(8)
    for (std::int64_t k = 0; k < block; ++k) std::memcpy(&values.data()[k], from - i - k, sizeof(Bits));
    std::memcpy(to + i, values.data(), sizeof values);
  }
  TINYML_UNROLL(4)
  for (; i < count; ++i) std::memcpy(to + i, from + i * stride, sizeof(Bits));
}

/// The same for elements of so many bytes.
void copy_row(const void* source, std::int64_t stride, void* destination, std::int64_t count, std::int64_t bytes);

/// Copies `source` to an array of the same shape, converting to `dtype`. A real number becomes an integer by dropping
/// its fraction and saturating, and NaN becomes 0.
void copy_elements(const TensorView& source, DType dtype, void* destination, const Strides& destination_strides);

/// The same, to a row-major array with no gaps.
void copy_elements(const TensorView& source, DType dtype, void* destination);

}  // namespace tinyml::detail
