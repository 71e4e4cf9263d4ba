// Pooling over 1 to 3 spatial axes of channels-last tensors: [batch, spatial..., channels].
// Global pooling is a reduction, such as `mean(x, {1, 2})`.
#pragma once
#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/ops/padding.hpp"

namespace tinyml {

struct PoolOptions {
  Sizes pool_size = 2;
  Sizes strides{};  ///< By default, `pool_size`.
  Padding padding = Padding::valid;
};

/// The largest element of each window, or NaN if it has one; padding never wins. The gradient goes to the first
/// maximum, and nowhere from a window with NaN.
[[nodiscard]] Tensor max_pool(const Tensor& x, const PoolOptions& options = {}, const CallSite& site = {});
/// `max_pool` that throws ShapeError for any other number of spatial axes.
[[nodiscard]] Tensor max_pool1d(const Tensor& x, const PoolOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor max_pool2d(const Tensor& x, const PoolOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor max_pool3d(const Tensor& x, const PoolOptions& options = {}, const CallSite& site = {});

/// The mean of each window, in which padding does not count. Throws TypeError unless the dtype is floating.
[[nodiscard]] Tensor average_pool(const Tensor& x, const PoolOptions& options = {}, const CallSite& site = {});
/// `average_pool` that throws ShapeError for any other number of spatial axes.
[[nodiscard]] Tensor average_pool1d(const Tensor& x, const PoolOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor average_pool2d(const Tensor& x, const PoolOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor average_pool3d(const Tensor& x, const PoolOptions& options = {}, const CallSite& site = {});

}  // namespace tinyml
