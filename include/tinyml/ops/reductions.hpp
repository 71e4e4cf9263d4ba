// Reductions: `sum(x)` over all axes, `sum(x, -1)` over one, `sum(x, {1, 2}, {.keepdims = true})` over several.
#pragma once
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

struct ReduceOptions {
  /// The reduced axes stay, with size 1, so that the result broadcasts against the input.
  bool keepdims = false;
};

/// Adds in blocks, so that long sums stay accurate. bool and uint8 give int32, and integers wrap around.
[[nodiscard]] Tensor sum(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                         const CallSite& site = {});
/// With the dtypes of `sum`.
[[nodiscard]] Tensor prod(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                          const CallSite& site = {});
/// float32, unless `x` is float64. The mean of nothing is NaN.
[[nodiscard]] Tensor mean(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                          const CallSite& site = {});
/// The mean squared distance from the mean.
[[nodiscard]] Tensor var(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                         const CallSite& site = {});
/// The square root of `var`. Call it as `tinyml::std`, to tell it from the namespace.
[[nodiscard]] Tensor std(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                         const CallSite& site = {});
/// The middle element in sorted order, or the mean of the two in the middle, with the dtypes of `mean`. NaN if any
/// element is, or if there is none. Ties share the gradient equally.
[[nodiscard]] Tensor median(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                            const CallSite& site = {});
/// log(sum(exp(x))), without overflow.
[[nodiscard]] Tensor logsumexp(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                               const CallSite& site = {});

/// NaN if any element is. Ties share the gradient equally. Throws ShapeError if a reduced axis is empty.
[[nodiscard]] Tensor max(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                         const CallSite& site = {});
[[nodiscard]] Tensor min(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                         const CallSite& site = {});

/// The int32 index of the first maximum, or of the first NaN. Over several axes, it counts in row-major order.
[[nodiscard]] Tensor argmax(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                            const CallSite& site = {});
[[nodiscard]] Tensor argmin(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                            const CallSite& site = {});

/// Whether any element is not zero, as bool.
[[nodiscard]] Tensor any(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                         const CallSite& site = {});
/// Whether no element is zero, as bool.
[[nodiscard]] Tensor all(const Tensor& x, const Axes& axes = {}, const ReduceOptions& options = {},
                         const CallSite& site = {});

struct NormOptions {
  /// Any power; infinity gives the largest magnitude, its negative the smallest, and 0 the count of non-zeros.
  double ord = 2;
  bool keepdims = false;
};

/// The norm of the elements along `axes`, taken as one vector: by default Euclidean, so Frobenius's for a matrix.
[[nodiscard]] Tensor norm(const Tensor& x, const Axes& axes = {}, const NormOptions& options = {},
                          const CallSite& site = {});

}  // namespace tinyml
