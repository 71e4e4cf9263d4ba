// Lays out the right-hand matrix of a product in the order that tiles read it.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/gemm/tile.hpp"

namespace tinyml::kernels {

/// A matrix to read, with strides in elements.
struct Matrix {
  const float* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;

  [[nodiscard]] Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  [[nodiscard]] Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// Writes `rows` rows of the chosen panels of `matrix`. Each panel is row-major and padded with zeros to whole
/// vectors, and they follow one another from `packed`.
void pack_panels(const Matrix& matrix, std::int64_t rows, const Panels& panels, IndexRange chosen, float* packed);

/// All panels, so that panel p starts at `rows * panels.start(p)`.
void pack_matrix(const Matrix& matrix, std::int64_t rows, const Panels& panels, float* packed, Workers workers);

}  // namespace tinyml::kernels
