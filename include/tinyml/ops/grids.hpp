// Matrices and grids from vectors, and diagonals from matrices, as in NumPy. They take every dtype.
#pragma once
#include <cstdint>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// From a vector, the square matrix that has it on diagonal `k`; from a matrix, that diagonal. A positive `k` is above
/// the main diagonal. Throws ShapeError for any other rank.
[[nodiscard]] Tensor diag(const Tensor& x, std::int64_t k = 0, const CallSite& site = {});

struct DiagonalOptions {
  std::int64_t offset = 0;  ///< As the `k` of `diag`.
  int axis1 = 0;
  int axis2 = 1;
};

/// The diagonals of the matrices along two axes, which give way to one new last axis. Their sizes must not be open.
[[nodiscard]] Tensor diagonal(const Tensor& x, const DiagonalOptions& options = {}, const CallSite& site = {});

/// The product of each element of `a` with each of `b`: [a.size(), b.size()].
[[nodiscard]] Tensor outer(const Tensor& a, const Tensor& b, const CallSite& site = {});

enum class GridIndexing : std::uint8_t {
  xy,  ///< The first vector runs along the columns and the second along the rows, as in a plot.
  ij,  ///< Vector i runs along axis i. This is PyTorch's default.
};

struct MeshgridOptions {
  GridIndexing indexing = GridIndexing::xy;
};

/// Each tensor, flattened, as a view that repeats it along the axes of the others. Their sizes must not be open.
[[nodiscard]] Tensors meshgrid(TensorSpan vectors, const MeshgridOptions& options = {}, const CallSite& site = {});

}  // namespace tinyml
