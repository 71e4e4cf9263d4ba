// Single passes over rows, for the products that are too thin for a tile.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/gemm/epilogue.hpp"

namespace tinyml::kernels {

/// result[i] = epilogue(the dot product of row i with `vector`), as a matrix with one column.
void dot_rows(const float* matrix, std::int64_t row_stride, std::int64_t rows, const float* vector, std::int64_t length,
              float* result, const Epilogue& epilogue);

/// destination = source where gate > 0, and 0 elsewhere. The source may be the destination.
void copy_gated(const float* source, const float* gate, float* destination, std::int64_t count);

/// destination += source.
void add_row(const float* source, float* destination, std::int64_t count);

}  // namespace tinyml::kernels
