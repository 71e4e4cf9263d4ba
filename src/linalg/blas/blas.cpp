// The routines of `Algebra` on OpenBLAS, through xtensor-blas.
#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <xtensor-blas/xlinalg.hpp>

#include "linalg/algebra.hpp"

extern "C" void tinyml_link_blas() {}  // The linker is asked for this symbol, and so takes this file.

namespace tinyml::detail {
namespace {

using Matrix = Algebra::Matrix;

// The serial build of OpenBLAS gives wrong results to concurrent callers.
constinit std::mutex blas_mutex;

template <typename Call>
auto locked(const Call& call) {
  const std::scoped_lock lock(blas_mutex);
  return call();
}

/// xtensor-blas has its own, whose copies take a third of the time.
std::pair<Matrix, Matrix> factor_qr(const Matrix& a, bool complete) {
  using Columns = xt::xtensor<double, 2, xt::layout_type::column_major>;
  const auto [rows, columns] = a.shape();
  const std::size_t inner = complete ? rows : std::min(rows, columns);
  Columns factors = Columns::from_shape({rows, columns});
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) factors(i, j) = a(i, j);
  }
  xt::xtensor<double, 1> scales = xt::xtensor<double, 1>::from_shape({std::min(rows, columns)});
  Columns reflectors({rows, inner}, 0.0);
  const std::scoped_lock lock(blas_mutex);
  if (xt::lapack::geqrf(factors, scales) != 0) throw std::runtime_error("geqrf");
  std::copy_n(factors.data(), rows * scales.size(), reflectors.data());
  if (xt::lapack::orgqr(reflectors, scales) != 0) throw std::runtime_error("orgqr");
  Matrix q = Matrix::from_shape({rows, inner});
  Matrix r({inner, columns}, 0.0);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < inner; ++j) q(i, j) = reflectors(i, j);
    for (std::size_t j = i; j < columns; ++j) r(i, j) = factors(i, j);
  }
  return {std::move(q), std::move(r)};
}

constexpr Algebra blas{
    .product =
        [](const Matrix& a, const Matrix& b, Transposed transposed, Matrix& result) {
          const std::scoped_lock lock(blas_mutex);
          xt::blas::gemm(a, b, result, transposed == Transposed::first ? 1 : 0,
                         transposed == Transposed::second ? 1 : 0);
        },
    .solve = [](const Matrix& a, const Matrix& b) -> Matrix { return locked([&] { return xt::linalg::solve(a, b); }); },
    .inverse = [](const Matrix& a) -> Matrix { return locked([&] { return xt::linalg::inv(a); }); },
    .determinant = [](const Matrix& a) -> double { return locked([&] { return xt::linalg::det(a); }); },
    .cholesky = [](const Matrix& a) -> Matrix { return locked([&] { return xt::linalg::cholesky(a); }); },
    .qr = factor_qr,
    .svd = [](const Matrix& a, bool full_matrices) -> std::tuple<Matrix, xt::xtensor<double, 1>, Matrix> {
      const auto [u, s, vh] = locked([&] { return xt::linalg::svd(a, full_matrices); });
      return {u, s, vh};
    }};

}  // namespace

const Algebra* linked_blas() { return &blas; }

}  // namespace tinyml::detail
