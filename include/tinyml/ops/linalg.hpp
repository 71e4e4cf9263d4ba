// Matrix factorizations and solvers, on LAPACK. They work on the last two axes of float32 or float64 tensors, and
// compute in float64; leading axes are a batch.
#pragma once
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::linalg {

struct QrOptions {
  /// Keras's `mode="complete"`: q is [..., m, m] and r is [..., m, n].
  bool complete = false;
};

struct Qr {
  Tensor q{};  ///< [..., m, k] with orthonormal columns, where k = min(m, n).
  Tensor r{};  ///< [..., k, n], upper triangular. Its diagonal may have either sign.
};

/// x [..., m, n] = q r. It has a gradient where the first k columns are independent, unless it is complete and m > n.
[[nodiscard]] Qr qr(const Tensor& x, const QrOptions& options = {}, const CallSite& site = {});

struct SvdOptions {
  /// u is [..., m, m] and vh is [..., n, n]. Otherwise they are [..., m, k] and [..., k, n], where k = min(m, n).
  bool full_matrices = true;
};

struct Svd {
  Tensor u{};
  Tensor s{};  ///< [..., k], largest first.
  Tensor vh{};
};

/// x [..., m, n] = u diag(s) vh. The first k singular vectors have a gradient where the values are distinct and not
/// zero; any others count as constants. Throws ValueError if an element is not finite.
[[nodiscard]] Svd svd(const Tensor& x, const SvdOptions& options = {}, const CallSite& site = {});

/// The x for which a x = b: a [..., n, n], and b [..., n, k] or, with one axis less than `a`, [..., n]. Leading axes
/// broadcast. Throws ValueError if `a` is singular.
[[nodiscard]] Tensor solve(const Tensor& a, const Tensor& b, const CallSite& site = {});

/// The inverse of x [..., n, n]. Throws ValueError if it is singular.
[[nodiscard]] Tensor inv(const Tensor& x, const CallSite& site = {});

/// The determinant: [..., n, n] -> [...]. Its gradient throws ValueError at a singular matrix.
[[nodiscard]] Tensor det(const Tensor& x, const CallSite& site = {});

/// The lower triangular l for which l l^T = x. Only the lower triangle of `x` is read, so only it gets a gradient.
/// Throws ValueError unless `x` is positive definite.
[[nodiscard]] Tensor cholesky(const Tensor& x, const CallSite& site = {});

}  // namespace tinyml::linalg
