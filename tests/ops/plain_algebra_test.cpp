// The routines that stand in for BLAS and LAPACK: against their definitions, and against OpenBLAS where it is linked.
#include <catch2/catch.hpp>

#include "linalg/algebra.hpp"
#include "support/check_op.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

using detail::plain_algebra;
using detail::ReferenceMatrix;
using detail::Transposed;

constexpr double algebra_rounding = 1e-11;

ReferenceMatrix algebra_matrix(const Tensor& x) { return as_xtensor<double>(x.contiguous()); }

Tensor algebra_data(std::int64_t rows, std::int64_t columns, std::uint64_t seed = 1) {
  return normal_data({rows, columns}, seed, DType::float64);
}

Tensor summed_products(const Tensor& a, const Tensor& b) { return sum(expand_dims(a, 2) * b, 1); }

}  // namespace

TEST_CASE("the plain product is the sum of products, with either operand transposed", "[ops][linalg]") {
  const std::int64_t depth = GENERATE(1, 31, 32, 70);
  const Transposed transposed = GENERATE(Transposed::neither, Transposed::first, Transposed::second);
  const Tensor a = algebra_data(3, depth);
  const Tensor b = algebra_data(depth, 5, 2);
  ReferenceMatrix product({3, 5}, 0.0);
  plain_algebra().product(algebra_matrix(transposed == Transposed::first ? transpose(a) : a),
                          algebra_matrix(transposed == Transposed::second ? transpose(b) : b), transposed, product);
  CHECK_THAT(from_xtensor(product), AllClose(summed_products(a, b), algebra_rounding));
}

TEST_CASE("the plain solvers satisfy their equations", "[ops][linalg]") {
  const std::int64_t n = GENERATE(1, 2, 9);
  const Tensor a = algebra_data(n, n);
  const Tensor b = algebra_data(n, 3, 2);
  const Tensor x = from_xtensor(plain_algebra().solve(algebra_matrix(a), algebra_matrix(b)));
  CHECK_THAT(summed_products(a, x), AllClose(b, algebra_rounding));
  const Tensor inverse = from_xtensor(plain_algebra().inverse(algebra_matrix(a)));
  CHECK_THAT(summed_products(a, inverse), AllClose(eye(n, n, DType::float64), algebra_rounding));
  CHECK(plain_algebra().determinant(algebra_matrix(a)) == Approx(linalg::det(a).item<double>()).epsilon(1e-11));

  const Tensor lower = tril(a, -1) + eye(n, n, DType::float64) * 3;
  const Tensor square = summed_products(lower, transpose(lower));
  CHECK_THAT(from_xtensor(plain_algebra().cholesky(algebra_matrix(square))), AllClose(lower, algebra_rounding));
}

TEST_CASE("the plain solvers pivot, and refuse what has no solution", "[ops][linalg]") {
  CHECK(plain_algebra().determinant({{0, 2}, {3, 1}}) == -6);
  CHECK(plain_algebra().determinant({{0, 1, 2}, {0, 3, 4}, {0, 5, 7}}) == 0);
  CHECK_THROWS_AS(plain_algebra().inverse({{1, 1}, {1, 1}}), std::runtime_error);
  CHECK_THROWS_AS(plain_algebra().cholesky({{1, 2}, {2, 1}}), std::runtime_error);
}

TEST_CASE("the plain QR gives LAPACK's factors, so a seed gives the same orthogonal weights", "[ops][linalg]") {
  const Tensor a = GENERATE(algebra_data(1, 1), algebra_data(40, 10), algebra_data(4, 7), algebra_data(12, 12),
                            triu(algebra_data(3, 3)), zeros({3, 2}, DType::float64));
  const bool complete = GENERATE(false, true);
  const auto [plain_q, plain_r] = plain_algebra().qr(algebra_matrix(a), complete);
  const Tensor q = from_xtensor(plain_q);
  const Tensor r = from_xtensor(plain_r);
  CHECK_THAT(summed_products(q, r), AllClose(a, algebra_rounding));
  CHECK_THAT(summed_products(transpose(q), q), AllClose(eye(q.dim(1), q.dim(1), DType::float64), algebra_rounding));
  const linalg::Qr linked = linalg::qr(a, {.complete = complete});
  CHECK_THAT(q, AllClose(linked.q, algebra_rounding));
  CHECK_THAT(r, AllClose(linked.r, algebra_rounding));
}

}  // namespace tinyml::testing
