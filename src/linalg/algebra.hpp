// The float64 routines under `linalg` and the reference products: OpenBLAS's in a program that links tinyml::blas, and
// plain loops in any other.
#pragma once
#include <tuple>
#include <utility>

#include "ops/products/reference_product.hpp"

namespace tinyml::detail {

/// No matrix may be empty. A routine throws std::runtime_error if its matrix is singular or cannot be factored.
struct Algebra {
  using Matrix = ReferenceMatrix;

  /// Writes to `result`, which has the product's shape and holds zeros.
  void (*product)(const Matrix& a, const Matrix& b, Transposed transposed, Matrix& result);
  Matrix (*solve)(const Matrix& a, const Matrix& b);
  Matrix (*inverse)(const Matrix& a);
  double (*determinant)(const Matrix& a);
  Matrix (*cholesky)(const Matrix& a);
  std::pair<Matrix, Matrix> (*qr)(const Matrix& a, bool complete);
  std::tuple<Matrix, xt::xtensor<double, 1>, Matrix> (*svd)(const Matrix& a, bool full_matrices);
};

/// Null unless the program links tinyml::blas; cmake/parts.cmake explains how.
[[nodiscard]] const Algebra* linked_blas();
/// The same results up to rounding. Its `svd` is null.
[[nodiscard]] const Algebra& plain_algebra();

[[nodiscard]] inline const Algebra& algebra() { return linked_blas() != nullptr ? *linked_blas() : plain_algebra(); }

}  // namespace tinyml::detail
