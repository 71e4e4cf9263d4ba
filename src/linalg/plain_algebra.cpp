// The routines of `Algebra` as plain loops, for a program without BLAS.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "linalg/algebra.hpp"

namespace tinyml::detail {
namespace {

using Matrix = Algebra::Matrix;

void add_multiple(double factor, const double* from, std::size_t count, double* to) {
  for (std::size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

double dot(const double* a, const double* b, std::size_t count) { return std::transform_reduce(a, a + count, b, 0.0); }

Matrix transpose_of(const Matrix& a) {
  Matrix result({a.shape(1), a.shape(0)}, 0.0);
  for (std::size_t i = 0; i < a.shape(0); ++i) {
    for (std::size_t j = 0; j < a.shape(1); ++j) result(j, i) = a(i, j);
  }
  return result;
}

Matrix identity_of(std::size_t rows, std::size_t columns) {
  Matrix result({rows, columns}, 0.0);
  for (std::size_t i = 0; i < std::min(rows, columns); ++i) result(i, i) = 1;
  return result;
}

void plain_product(const Matrix& a, const Matrix& b, Transposed transposed, Matrix& result) {
  if (transposed == Transposed::first) return plain_product(transpose_of(a), b, Transposed::neither, result);
  if (transposed == Transposed::second) return plain_product(a, transpose_of(b), Transposed::neither, result);
  constexpr std::size_t block = 32;  // So many rows of `b` stay in the cache while all rows of `a` meet them.
  for (std::size_t first = 0; first < b.shape(0); first += block) {
    for (std::size_t i = 0; i < a.shape(0); ++i) {
      for (std::size_t k = first; k < std::min(first + block, b.shape(0)); ++k)
        add_multiple(a(i, k), &b(k, 0), b.shape(1), &result(i, 0));
    }
  }
}

/// Gaussian elimination with partial pivoting: makes `a` upper triangular, and does the same to the rows of `b`.
/// Returns the determinant of `a`.
double eliminate(Matrix& a, Matrix& b) {
  const std::size_t n = a.shape(0);
  double determinant = 1;
  for (std::size_t j = 0; j < n; ++j) {
    std::size_t pivot = j;
    for (std::size_t i = j + 1; i < n; ++i) pivot = std::abs(a(i, j)) > std::abs(a(pivot, j)) ? i : pivot;
    if (pivot != j) {
      std::swap_ranges(&a(j, 0), &a(j, 0) + n, &a(pivot, 0));
      std::swap_ranges(&b(j, 0), &b(j, 0) + b.shape(1), &b(pivot, 0));
    }
    determinant *= pivot == j ? a(j, j) : -a(j, j);
    for (std::size_t i = j + 1; i < n && a(j, j) != 0; ++i) {
      const double factor = -a(i, j) / a(j, j);
      add_multiple(factor, &a(j, j), n - j, &a(i, j));
      add_multiple(factor, &b(j, 0), b.shape(1), &b(i, 0));
    }
  }
  return determinant;
}

Matrix plain_solve(const Matrix& a, const Matrix& b) {
  Matrix upper = a;
  Matrix x = b;
  eliminate(upper, x);
  for (std::size_t j = a.shape(0); j-- > 0;) {
    if (upper(j, j) == 0) throw std::runtime_error("singular");
    for (std::size_t c = 0; c < x.shape(1); ++c) x(j, c) /= upper(j, j);
    for (std::size_t i = 0; i < j; ++i) add_multiple(-upper(i, j), &x(j, 0), x.shape(1), &x(i, 0));
  }
  return x;
}

double plain_determinant(const Matrix& a) {
  Matrix upper = a;
  Matrix unused = identity_of(a.shape(0), 1);
  return eliminate(upper, unused);
}

Matrix plain_cholesky(const Matrix& a) {
  Matrix lower(a.shape(), 0.0);
  for (std::size_t i = 0; i < a.shape(0); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double rest = a(i, j) - dot(&lower(i, 0), &lower(j, 0), j);
      if (i == j && !(rest > 0)) throw std::runtime_error("not positive definite");
      lower(i, j) = i == j ? std::sqrt(rest) : rest / lower(j, j);
    }
  }
  return lower;
}

/// The v for which I - v v^T takes `x` onto its first axis, with LAPACK's choice of sign. Empty if `x` is there.
std::vector<double> householder_vector(const double* x, std::size_t count) {
  if (std::all_of(x + 1, x + count, [](double value) { return value == 0; })) return {};
  std::vector<double> v(x, x + count);
  const double largest = std::abs(std::ranges::max(v, {}, [](double value) { return std::abs(value); }));
  for (double& value : v) value /= largest;  // So that no square overflows.
  v[0] += std::copysign(std::sqrt(dot(v.data(), v.data(), count)), v[0]);
  const double scale = std::sqrt(2 / dot(v.data(), v.data(), count));
  for (double& value : v) value *= scale;
  return v;
}

std::pair<Matrix, Matrix> plain_qr(const Matrix& a, bool complete) {
  // Both factors are worked on transposed, so that the columns that are reflected lie in a row in memory.
  const auto reflect = [](const std::vector<double>& v, std::size_t corner, Matrix& x) {
    for (std::size_t i = corner; i < x.shape(0); ++i)
      add_multiple(-dot(v.data(), &x(i, corner), v.size()), v.data(), v.size(), &x(i, corner));
  };
  Matrix reflected = transpose_of(a);
  std::vector<std::vector<double>> vectors;
  for (std::size_t j = 0; j < std::min(a.shape(0), a.shape(1)); ++j)
    reflect(vectors.emplace_back(householder_vector(&reflected(j, j), a.shape(0) - j)), j, reflected);
  Matrix q = identity_of(complete ? a.shape(0) : vectors.size(), a.shape(0));
  Matrix r({q.shape(0), a.shape(1)}, 0.0);
  for (std::size_t j = vectors.size(); j-- > 0;) {
    reflect(vectors[j], j, q);
    for (std::size_t c = j; c < a.shape(1); ++c) r(j, c) = reflected(c, j);
  }
  return {transpose_of(q), r};
}

}  // namespace

const Algebra& plain_algebra() {
  static constexpr Algebra plain{
      .product = plain_product,
      .solve = plain_solve,
      .inverse = [](const Matrix& a) { return plain_solve(a, identity_of(a.shape(0), a.shape(0))); },
      .determinant = plain_determinant,
      .cholesky = plain_cholesky,
      .qr = plain_qr,
      .svd = nullptr};
  return plain;
}

}  // namespace tinyml::detail
