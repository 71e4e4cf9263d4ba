// Contractions and factorizations.
#include "tinyml/ops/linalg.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "linalg/algebra.hpp"
#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/einsum.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {

TEST_CASE("einsum gives the values of its definition", "[ops][einsum]") {
  const Tensor a = tensor<float>({1, 2, 3, 4}, {2, 2});
  const Tensor v = tensor({10.0f, 1.0f});
  CHECK_THAT(einsum("ij,jk->ik", {a, a}), AllClose({2, 2}, {7, 10, 15, 22}));
  CHECK_THAT(einsum("kj, ji", {a, a}), AllClose({2, 2}, {7, 15, 10, 22}));
  CHECK_THAT(einsum("ii", a), AllClose({}, {5}));
  CHECK_THAT(einsum("ii->i", a), AllClose({2}, {1, 4}));
  CHECK_THAT(einsum("ij->j", a), AllClose({2}, {4, 6}));
  CHECK_THAT(einsum("i,j->ji", {a[0], v}), AllClose({2, 2}, {10, 20, 1, 2}));
  CHECK_THAT(einsum("i,ij,j", {v, a, v}), AllClose({}, {154}));
  CHECK_THAT(einsum("...i,...i", {a, v}), AllClose({2}, {12, 34}));
  CHECK_THAT(einsum("ij,j->i", {a, tensor({2.0f})}), AllClose({2}, {6, 14}));
  CHECK_THAT(einsum(",i", {scalar(2.0f), v}), AllClose({2}, {20, 2}));
  CHECK_THAT(tensordot(a, a), AllClose({}, {30}));
  CHECK_THAT(tensordot(a, a, 0, 1), AllClose({2, 2}, {7, 15, 10, 22}));
  CHECK(tensordot(a, v, 0).shape() == Shape{2, 2, 2});
}

TEST_CASE("einsum equals a broadcast product that is then summed", "[ops][einsum]") {
  const Tensor a = uniform_data({2, 3, 4, 5}, 1);
  const Tensor b = uniform_data({5, 2, 6, 4}, 2);
  const Tensor products = expand_dims(a, 2) * expand_dims(transpose(b, {1, 2, 3, 0}), 1);  // b, q, k, h, d
  CHECK_THAT(einsum("bqhd,dbkh->bqk", {a, b}), AllClose(sum(products, {3, 4})));
  CHECK_THAT(einsum("bqhd,dbkh->hkbq", {a, b}), AllClose(transpose(sum(products, 4), {3, 2, 0, 1})));
  CHECK_THAT(einsum("bqhd,dbkh->k", {a, b}), AllClose(sum(products, {0, 1, 3, 4})));
  check_op([](const Tensor& x, const Tensor& y) { return einsum("bqhd,dbkh->hkbq", {x, y}); }, {a, b});
  check_op([](const Tensor& x, const Tensor& y) { return einsum("...d,dbkh->...hb", {x, y}); }, {a, b});
  check_op([](const Tensor& x) { return einsum("iji->ij", x); }, {uniform_data({3, 2, 3})});
}

TEST_CASE("einsum says what is wrong with an equation", "[ops][einsum]") {
  const Tensor a = zeros({2, 3});
  CHECK_ERROR(einsum("ij,jk", a), ValueError, "2 operands");
  CHECK_ERROR(einsum("i1", a), ValueError, "letters");
  CHECK_ERROR(einsum("......", a), ValueError, "one '...'");
  CHECK_ERROR(einsum("ij->k", a), ValueError, "'k'");
  CHECK_ERROR(einsum("ij->ii", a), ValueError, "once");
  CHECK_ERROR(einsum("...j->j", a), ValueError, "needs '...'");
  CHECK_ERROR(einsum("i", a), ShapeError, "[2, 3]");
  CHECK_ERROR(einsum("ii", a), ShapeError, "equal");
  CHECK_ERROR(einsum("ij,jk", {a, a}), ShapeError, "size 2 for 'j'");
  CHECK_ERROR(tensordot(a, a, 1), ShapeError, "tensordot", "[2, 3]");
}

TEST_CASE("solvers give the values of their definitions", "[ops][linalg]") {
  const Tensor a = tensor<float>({1, 2, 3, 4}, {2, 2});
  CHECK_THAT(linalg::det(a), AllClose({}, {-2}));
  CHECK_THAT(linalg::det(ones({2, 2})), AllClose({}, {0}));
  CHECK_THAT(linalg::det(zeros({2, 0, 0})), AllClose({2}, {1, 1}));
  CHECK_THAT(linalg::inv(a), AllClose({2, 2}, {-2, 1, 1.5, -0.5}));
  CHECK_THAT(linalg::solve(a, tensor({5.0f, 11.0f})), AllClose({2}, {1, 2}));
  CHECK_THAT(linalg::solve(stack({a, a * 2}), tensor({5.0f, 11.0f})), AllClose({2, 2}, {1, 2, 0.5, 1}));
  CHECK_THAT(linalg::solve(a, tensor<float>({1, 0, 5, 3, 0, 11}, {2, 3})), AllClose({2, 3}, {1, 0, 1, 0, 0, 2}));
  CHECK_THAT(linalg::cholesky(tensor<float>({4, 99, 2, 10}, {2, 2})), AllClose({2, 2}, {2, 0, 1, 3}));
  CHECK_THAT(linalg::qr(zeros({2, 0}), {.complete = true}).q, AllClose(eye(2, 2)));
}

TEST_CASE("factors are orthonormal and multiply back to the matrix", "[ops][linalg]") {
  const Shape shape = GENERATE(Shape{2, 3, 3}, Shape{2, 5, 3}, Shape{2, 3, 5}, Shape{1, 4}, Shape{4, 1}, Shape{1, 1});
  const bool complete = GENERATE(false, true);
  const Tensor x = normal_data(shape);
  const auto check_columns = [](const Tensor& q) {
    const Tensor gram = matmul(swapaxes(q, -1, -2), q);
    CHECK_THAT(gram, AllClose(broadcast_to(eye(q.dim(-1), q.dim(-1)), gram.shape())));
  };
  const auto [q, r] = linalg::qr(x, {.complete = complete});
  check_columns(q);
  CHECK_THAT(r, AllClose(triu(r), 0));
  CHECK_THAT(matmul(q, r), AllClose(x));

  if (detail::linked_blas() == nullptr) return;  // There is no svd without LAPACK.
  const auto [u, s, vh] = linalg::svd(x, {.full_matrices = complete});
  check_columns(u);
  check_columns(swapaxes(vh, -1, -2));
  CHECK(u.dim(-1) == (complete ? x.dim(-2) : s.dim(-1)));
  const Slice leading{.stop = s.dim(-1)};
  CHECK_THAT(matmul(slice(u, -1, leading) * expand_dims(s, -2), slice(vh, -2, leading)), AllClose(x));
}

TEST_CASE("factorizations and solvers pass the op check", "[ops][linalg]") {
  const CheckOptions options{.tolerance = 1e-4, .second_order = true};
  const Tensor square = uniform_data({2, 3, 3}) + eye(3, 3) * 3;
  check_op(linalg::inv, {square}, options);
  check_op(linalg::det, {square}, options);
  check_op(linalg::cholesky, {square}, options);
  check_op(linalg::solve, {square, uniform_data({1, 3, 2}, 2)}, options);
  check_op(linalg::solve, {square, uniform_data({2, 3}, 2)}, options);
  for (const Shape& shape : {Shape{2, 3, 3}, Shape{4, 2}, Shape{2, 4}}) {
    const auto factors = [](const Tensor& x) {
      const auto [q, r] = linalg::qr(x);
      if (detail::linked_blas() == nullptr) return Tensors{q, r};
      const auto [u, s, vh] = linalg::svd(x, {.full_matrices = false});
      return Tensors{q, r, u, s, vh};
    };
    check_op(factors, {normal_data(shape)}, options);
  }
}

TEST_CASE("svd gives singular values and their gradient, or names the target that it needs", "[ops][linalg]") {
  if (detail::linked_blas() == nullptr) {
    CHECK_ERROR(linalg::svd(eye(2, 2)), StateError, "tinyml::blas");
    return;
  }
  CHECK_THAT(linalg::svd(tensor<float>({0, 2, -3, 0}, {2, 2})).s, AllClose({2}, {3, 2}));
  const auto nuclear_norm = [](const Tensor& x) { return sum(linalg::svd(x).s); };
  CHECK_THAT(grad(nuclear_norm)(eye(3, 2)), AllClose(eye(3, 2)));
  CHECK_ERROR(linalg::svd(full({2, 2}, std::numeric_limits<double>::quiet_NaN())), ValueError, "not finite");
}

TEST_CASE("linalg names the matrix that it cannot factor", "[ops][linalg]") {
  const Tensor second_singular = stack({eye(2, 2), ones({2, 2})});
  CHECK_ERROR(linalg::inv(second_singular), ValueError, "inv", "matrix 1", "singular");
  CHECK_ERROR(linalg::solve(second_singular, ones({2})), ValueError, "solve", "singular");
  CHECK_ERROR(linalg::cholesky(-eye(2, 2)), ValueError, "positive definite");
  CHECK_ERROR(linalg::det(zeros({2, 3})), ShapeError, "[2, 3]");
  CHECK_ERROR(linalg::solve(eye(2, 2), ones({3})), ShapeError, "2 rows");
  CHECK_ERROR(linalg::qr(zeros({2, 2}, DType::int32)), TypeError, "int32");
  const auto complete = [](const Tensor& x) { return sum(linalg::qr(x, {.complete = true}).q); };
  CHECK_ERROR(grad(complete)(eye(3, 2)), StateError, "reduced");
}

}  // namespace tinyml::testing
