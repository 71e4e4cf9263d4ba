// The routines of `Algebra` on OpenBLAS, through xtensor-blas.
#include <mutex>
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
    .qr = [](const Matrix& a, bool complete) -> std::pair<Matrix, Matrix> {
      const xt::linalg::qrmode mode = complete ? xt::linalg::qrmode::complete : xt::linalg::qrmode::reduced;
      const auto [q, r] = locked([&] { return xt::linalg::qr(a, mode); });
      return {q, r};
    },
    .svd = [](const Matrix& a, bool full_matrices) -> std::tuple<Matrix, xt::xtensor<double, 1>, Matrix> {
      const auto [u, s, vh] = locked([&] { return xt::linalg::svd(a, full_matrices); });
      return {u, s, vh};
    }};

}  // namespace

const Algebra* linked_blas() { return &blas; }

}  // namespace tinyml::detail
