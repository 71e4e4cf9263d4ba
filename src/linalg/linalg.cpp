// Each op here calls one routine of `Algebra` for each matrix of the batch, in float64.
#include "tinyml/ops/linalg.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "linalg/algebra.hpp"
#include "ops/axis_rules.hpp"
#include "ops/shape/rearrange.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::linalg {
namespace {

using detail::algebra;
using Matrix = detail::Algebra::Matrix;

/// A shape as [batch..., rows, columns].
struct MatrixShape {
  explicit MatrixShape(const Shape& shape) : batch(shape.slice(0, -2)), rows(shape.at(-2)), columns(shape.at(-1)) {}

  [[nodiscard]] std::int64_t shorter() const { return std::min(rows, columns); }
  [[nodiscard]] Shape batch_of(const Shape& each) const { return concatenate(batch, each); }
  /// `factor` * rows * columns * the shorter of them, for each matrix.
  [[nodiscard]] Cost cubic_cost(double factor) const {
    return {static_cast<std::int64_t>(factor * static_cast<double>(batch.elements() * rows * columns * shorter()))};
  }

  Shape batch;
  std::int64_t rows;
  std::int64_t columns;
};

MatrixShape require_matrices(std::string_view who, const TensorSpec& x, bool square) {
  if (!is_floating(x.dtype)) throw TypeError("{}: expected a floating dtype, got {}", who, x);
  if (x.rank() < 2 || (square && x.shape.at(-1) != x.shape.at(-2))) {
    throw ShapeError("{}: expected [..., {}, n], got {}", who, square ? 'n' : 'm', x.shape);
  }
  return MatrixShape(x.shape);
}

/// Matrix `index` of a batch with any strides.
Matrix matrix_at(const TensorView& x, std::int64_t index) {
  const MatrixShape shape(x.shape());
  Layout layout{0, x.strides.slice(-2)};
  for (int axis = shape.batch.rank() - 1; axis >= 0; --axis) {
    layout.offset += index % shape.batch[axis] * x.strides[axis];
    index /= shape.batch[axis];
  }
  return detail::load<double>(detail::view_through(x, x.shape().slice(-2), layout), shape.rows, shape.columns);
}

/// Writes the `count` values of entry `index` of the batch.
void store_entry(const OutputView& output, std::int64_t index, const double* values, std::size_t count) {
  const std::int64_t size = static_cast<std::int64_t>(count);
  detail::store_elements({{output.dtype(), {size}}, detail::element_at(output.pointer, output.dtype(), index * size)},
                         values);
}

void store_matrix(const OutputView& output, std::int64_t index, const Matrix& matrix) {
  store_entry(output, index, matrix.data(), matrix.size());
}

/// The orthogonal factors of an empty matrix, which `Algebra` does not take.
void store_identities(const OutputView& output) {
  if (output.size() == 0) return;
  const Tensor identity = eye(output.shape().at(-2), output.shape().at(-1), output.dtype());
  detail::copy_into(detail::broadcast_view(identity.view(), output.shape()), output, Workers());
}

/// Calls `factor(index)` for each matrix of the batch. If it fails, the error says that the matrix `is`.
void for_each_matrix(std::string_view who, std::string_view is, const Shape& shape,
                     FunctionRef<void(std::int64_t)> factor) {
  const std::int64_t count = MatrixShape(shape).batch.elements();
  for (std::int64_t index = 0; index < count; ++index) {
    try {
      factor(index);
    } catch (const Error&) {
      throw;
    } catch (const std::runtime_error&) {
      throw ValueError("{}: matrix {} of {} {}", who, index, shape, is);
    }
  }
}

Tensor transposed(const Tensor& x) { return swapaxes(x, -1, -2); }

Tensor identity_like(const Tensor& x) { return eye(x.dim(-1), x.dim(-1), x.dtype()); }

/// The lower triangle, with half of the diagonal.
Tensor half_tril(const Tensor& x) { return tril(x) - x * (identity_like(x) * 0.5); }

struct SolveOp {
  static constexpr std::string_view name = "MatrixSolve";
  static constexpr OpTraits traits{.checks_values = true};

  TensorSpec infer(SpecSpan inputs) const {
    const MatrixShape a = require_matrices("solve", inputs[0], true);
    const MatrixShape b = require_matrices("solve", inputs[1], false);
    if (b.rows != a.rows) {
      throw ShapeError("solve: expected {} rows in b for a of shape {}, got {}", a.rows, inputs[0].shape, b.rows);
    }
    return {inputs[0].dtype, concatenate(broadcast_shapes("solve", a.batch, b.batch), Shape{b.rows, b.columns})};
  }
  static AxisRules axis_rules(SpecSpan inputs) { return detail::broadcast_rules(inputs, 1, 2); }
  Cost cost(SpecSpan /*inputs*/, SpecSpan outputs) const {
    const MatrixShape x(outputs[0].shape);
    return {x.batch.elements() * x.rows * x.rows * (2 * x.rows + 6 * x.columns) / 3};
  }
  void reference(const KernelCall& call) const {
    const Shape& shape = call.output().shape();
    if (call.output().size() == 0) return;
    const TensorView a = detail::broadcast_view(call.input(0), shape.with(-1, shape.at(-2)));
    const TensorView b = detail::broadcast_view(call.input(1), shape);
    for_each_matrix("solve", "is singular", a.shape(), [&](std::int64_t i) {
      store_matrix(call.output(), i, algebra().solve(matrix_at(a, i), matrix_at(b, i)));
    });
  }
  Tensors vjp(const Backward& backward) const {
    const Tensor db = apply(*this, {transposed(backward.input(0)), backward.gradient()});
    return {backward.needs(0) ? -matmul(db, transposed(backward.output())) : Tensor(), db};
  }
};

/// a^-1 b, for matrices.
Tensor left_divide(const Tensor& a, const Tensor& b) { return apply(SolveOp{}, {a, b}); }

struct InverseOp {
  static constexpr std::string_view name = "MatrixInverse";
  static constexpr OpTraits traits{.checks_values = true};

  TensorSpec infer(SpecSpan inputs) const {
    require_matrices("inv", inputs[0], true);
    return inputs[0];
  }
  static AxisRules axis_rules(SpecSpan inputs) { return detail::apart_axes(inputs[0].rank() - 2); }
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return MatrixShape(inputs[0].shape).cubic_cost(2); }
  void reference(const KernelCall& call) const {
    for_each_matrix("inv", "is singular", call.input().shape(), [&](std::int64_t i) {
      store_matrix(call.output(), i, algebra().inverse(matrix_at(call.input(), i)));
    });
  }
  Tensors vjp(const Backward& backward) const {
    const Tensor y = transposed(backward.output());
    return {-matmul(matmul(y, backward.gradient()), y)};
  }
};

/// For 2 or 3 rows, where the formula takes far less time than a call of LAPACK.
template <typename T>
void small_determinants(const KernelCall& call) {
  const std::int64_t n = call.input().shape().back();
  const T* m = call.input().data<T>();
  const auto minor = [&](std::int64_t row, std::int64_t left, std::int64_t right) {
    return double{m[row * n + left]} * m[(row + 1) * n + right] - double{m[row * n + right]} * m[(row + 1) * n + left];
  };
  for (std::int64_t i = 0; i < call.output().size(); ++i, m += n * n) {
    call.output().data<T>()[i] =
        static_cast<T>(n == 2 ? minor(0, 0, 1) : m[0] * minor(1, 1, 2) - m[1] * minor(1, 0, 2) + m[2] * minor(1, 0, 1));
  }
}

struct DeterminantOp {
  static constexpr std::string_view name = "MatrixDeterminant";

  TensorSpec infer(SpecSpan inputs) const { return {inputs[0].dtype, require_matrices("det", inputs[0], true).batch}; }
  static AxisRules axis_rules(SpecSpan inputs) { return detail::apart_axes(inputs[0].rank() - 2); }
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return MatrixShape(inputs[0].shape).cubic_cost(2.0 / 3); }
  void reference(const KernelCall& call) const {
    for_each_matrix("det", "cannot be factored", call.input().shape(), [&](std::int64_t i) {
      const double value = call.input().size() == 0 ? 1 : algebra().determinant(matrix_at(call.input(), i));
      store_entry(call.output(), i, &value, 1);
    });
  }
  static bool has_kernel(SpecSpan inputs) { return inputs[0].shape.back() == 2 || inputs[0].shape.back() == 3; }
  void run(const KernelCall& call) const {
    call.input().dtype() == DType::float32 ? small_determinants<float>(call) : small_determinants<double>(call);
  }
  Tensors vjp(const Backward& backward) const {
    return {expand_dims(backward.gradient() * backward.output(), {-2, -1}) * transposed(inv(backward.input()))};
  }
};

struct CholeskyOp {
  static constexpr std::string_view name = "Cholesky";
  static constexpr OpTraits traits{.checks_values = true};

  TensorSpec infer(SpecSpan inputs) const {
    require_matrices("cholesky", inputs[0], true);
    return inputs[0];
  }
  static AxisRules axis_rules(SpecSpan inputs) { return detail::apart_axes(inputs[0].rank() - 2); }
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return MatrixShape(inputs[0].shape).cubic_cost(1.0 / 3); }
  void reference(const KernelCall& call) const {
    for_each_matrix("cholesky", "is not positive definite", call.input().shape(), [&](std::int64_t i) {
      store_matrix(call.output(), i, algebra().cholesky(matrix_at(call.input(), i)));
    });
  }
  Tensors vjp(const Backward& backward) const {
    const Tensor upper = transposed(backward.output());
    const Tensor middle = half_tril(matmul(upper, backward.gradient()));
    const Tensor s = left_divide(upper, transposed(left_divide(upper, middle)));
    return {half_tril(s + transposed(s))};
  }
};

struct QrOp {
  static constexpr std::string_view name = "Qr";
  bool complete;

  Config attributes() const { return Config::object({{"complete", complete}}); }
  SpecList infer(SpecSpan inputs) const {
    const MatrixShape x = require_matrices("qr", inputs[0], false);
    const std::int64_t k = complete ? x.rows : x.shorter();
    return {{inputs[0].dtype, x.batch_of({x.rows, k})}, {inputs[0].dtype, x.batch_of({k, x.columns})}};
  }
  AxisRules axis_rules(SpecSpan inputs) const { return detail::broadcast_rules(inputs, infer(inputs).size(), 2); }
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return MatrixShape(inputs[0].shape).cubic_cost(4); }
  void reference(const KernelCall& call) const {
    if (call.input().size() == 0) return store_identities(call.output(0));
    for_each_matrix("qr", "cannot be factored", call.input().shape(), [&](std::int64_t i) {
      const auto [q, r] = algebra().qr(matrix_at(call.input(), i), complete);
      store_matrix(call.output(0), i, q);
      store_matrix(call.output(1), i, r);
    });
  }
  /// For a square `r`.
  static Tensor gradient(const Tensor& q, const Tensor& r, const Tensor& dq, const Tensor& dr) {
    const Tensor lower = half_tril(matmul(r, transposed(dr)) - matmul(transposed(dq), q));
    return transposed(left_divide(r, transposed(dq + matmul(q, lower + transposed(lower)))));
  }
  Tensors vjp(const Backward& backward) const {
    const MatrixShape x(backward.input().shape());
    if (complete && x.rows > x.columns) {
      throw StateError("qr: the complete factors of {} have no gradient; use the reduced ones",
                       backward.input().shape());
    }
    const Tensor& q = backward.output(0);
    if (x.rows >= x.columns) return {gradient(q, backward.output(1), backward.gradient(0), backward.gradient(1))};
    // The columns past the leading square only add to r, as q^T times them.
    const Slice square{.stop = x.rows};
    const Slice rest{.start = x.rows};
    const Tensor dr_rest = slice(backward.gradient(1), -1, rest);
    const Tensor dq = backward.gradient(0) + matmul(slice(backward.input(), -1, rest), transposed(dr_rest));
    const Tensor dx = gradient(q, slice(backward.output(1), -1, square), dq, slice(backward.gradient(1), -1, square));
    return {concatenate({dx, matmul(q, dr_rest)}, -1)};
  }
};

struct SvdOp {
  static constexpr std::string_view name = "Svd";
  static constexpr OpTraits traits{.checks_values = true};
  bool full_matrices;

  Config attributes() const { return Config::object({{"full_matrices", full_matrices}}); }
  SpecList infer(SpecSpan inputs) const {
    const MatrixShape x = require_matrices("svd", inputs[0], false);
    const DType dtype = inputs[0].dtype;
    return {{dtype, x.batch_of({x.rows, full_matrices ? x.rows : x.shorter()})},
            {dtype, x.batch_of({x.shorter()})},
            {dtype, x.batch_of({full_matrices ? x.columns : x.shorter(), x.columns})}};
  }
  AxisRules axis_rules(SpecSpan inputs) const { return detail::broadcast_rules(inputs, infer(inputs).size(), 2); }
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return MatrixShape(inputs[0].shape).cubic_cost(22); }
  void reference(const KernelCall& call) const {
    if (call.input().size() == 0) {
      store_identities(call.output(0));
      store_identities(call.output(2));
      return;
    }
    for_each_matrix("svd", "did not converge", call.input().shape(), [&](std::int64_t i) {
      const Matrix x = matrix_at(call.input(), i);
      if (!std::all_of(x.data(), x.data() + x.size(), [](double value) { return std::isfinite(value); })) {
        throw ValueError("svd: matrix {} of {} has an element that is not finite", i, call.input().shape());
      }
      const auto [u, s, vh] = algebra().svd(x, full_matrices);
      store_matrix(call.output(0), i, u);
      store_entry(call.output(1), i, s.data(), s.size());
      store_matrix(call.output(2), i, vh);
    });
  }
  Tensors vjp(const Backward& backward) const {
    const Slice leading{.stop = backward.output(1).dim(-1)};
    const Tensor u = slice(backward.output(0), -1, leading);
    const Tensor du = slice(backward.gradient(0), -1, leading);
    const Tensor vh = slice(backward.output(2), -2, leading);
    const Tensor dvh = slice(backward.gradient(2), -2, leading);
    const Tensor across = expand_dims(backward.output(1), -2);
    const Tensor down = expand_dims(backward.output(1), -1);
    // Quotients are 0 where they would divide by 0, so that the values' own gradient holds for any matrix.
    const Tensor u_turn = matmul(transposed(u), du);
    const Tensor v_turn = matmul(vh, transposed(dvh));
    const Tensor turns = (u_turn - transposed(u_turn)) * across + down * (v_turn - transposed(v_turn));
    const Tensor middle = divide_no_nan(turns, across * across - down * down) +
                          identity_like(across) * expand_dims(backward.gradient(1), -2);
    const Tensor beside_u = divide_no_nan(du - matmul(u, u_turn), across);
    const Tensor beside_v = divide_no_nan(dvh - matmul(transposed(v_turn), vh), down);
    return {matmul(matmul(u, middle) + beside_u, vh) + matmul(u, beside_v)};
  }
};

}  // namespace

Qr qr(const Tensor& x, const QrOptions& options, const CallSite& site) {
  const Tensors factors = apply(QrOp{options.complete}, x, site);
  return {factors[0], factors[1]};
}

Svd svd(const Tensor& x, const SvdOptions& options, const CallSite& site) {
  if (algebra().svd == nullptr) throw StateError("svd: it needs LAPACK; link the program with tinyml::blas");
  const Tensors factors = apply(SvdOp{options.full_matrices}, x, site);
  return {factors[0], factors[1], factors[2]};
}

Tensor solve(const Tensor& a, const Tensor& b, const CallSite& site) {
  const CallSite step = site.unnamed();
  const DType dtype = promote(a.dtype(), b.dtype());
  const Tensor matrix = a.dtype() == dtype ? a : cast(a, dtype, step);
  const Tensor sides = b.dtype() == dtype ? b : cast(b, dtype, step);
  if (b.rank() != 1 && b.rank() != a.rank() - 1) return apply(SolveOp{}, {matrix, sides}, site);
  return squeeze(apply(SolveOp{}, {matrix, expand_dims(sides, -1, step)}, site), -1, step);
}

Tensor inv(const Tensor& x, const CallSite& site) { return apply(InverseOp{}, x, site); }

Tensor det(const Tensor& x, const CallSite& site) { return apply(DeterminantOp{}, x, site); }

Tensor cholesky(const Tensor& x, const CallSite& site) { return apply(CholeskyOp{}, x, site); }

}  // namespace tinyml::linalg
