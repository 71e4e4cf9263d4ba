// The product inside a recurrent step. Unlike `gemm`, it has a full register tile for any number of rows, it writes
// whole vectors, and it costs next to nothing to start.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/gemm/pack.hpp"
#include "backends/cpu/kernels/simd/prefetch_queue.hpp"

namespace tinyml::kernels {

/// Rows without gaps, `stride` elements apart. A stride of 0 repeats one row.
template <typename T>
struct Rows {
  T* data = nullptr;
  std::int64_t stride = 0;

  [[nodiscard]] T* operator[](std::int64_t row) const { return data + row * stride; }
  /// Rows that are null stay so.
  [[nodiscard]] Rows from(std::int64_t row, std::int64_t column = 0) const {
    return {data == nullptr ? nullptr : data + row * stride + column, stride};
  }
  [[nodiscard]] Matrix matrix() const { return {data, stride}; }
  operator Rows<const T>() const { return {data, stride}; }
};

/// A matrix as strips that are one vector wide: row k of strip v is at `data + v * strip_stride + k * step`.
struct Strips {
  const float* data = nullptr;
  std::int64_t count = 0;
  std::int64_t strip_stride = 0;
  std::int64_t step = 0;
};

/// Rows that are readable to a whole number of vectors, where they lie.
[[nodiscard]] inline Strips strips_of(Rows<const float> rows, std::int64_t columns, std::int64_t lanes) {
  return {rows.data, divide_up(columns, lanes), lanes, rows.stride};
}

/// Copies a matrix to `packed`, which holds `rows` times the columns rounded up to whole vectors.
[[nodiscard]] Strips pack_strips(const Matrix& matrix, std::int64_t rows, std::int64_t columns, float* packed,
                                 Workers workers);

/// c [rows, strips] = addend + a [rows, depth] x b.
struct StripProduct {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  Matrix a{};
  Strips b{};
  Rows<const float> addend{};  ///< Null for zeros. It may be `c`.
  Rows<float> c{};
  PrefetchQueue* ahead = nullptr;  ///< For one worker only.
};

/// The workers divide the strips.
void multiply_strips(const StripProduct& product, Workers workers = Workers(1));

}  // namespace tinyml::kernels
