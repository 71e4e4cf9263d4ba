// Subtracts a mean, for the variances that are made of ops.
#pragma once
#include "tinyml/autograd/grad.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::detail {

/// `x` minus its mean. A large mean is rounded by a good part of the deviation, so what is left of it is subtracted
/// too.
[[nodiscard]] inline Tensor minus_mean(const Tensor& x, const Axes& axes, const CallSite& site = {}) {
  const Tensor shifted = subtract(x, stop_gradient(mean(x, axes, {.keepdims = true}, site), site), site);
  return subtract(shifted, mean(shifted, axes, {.keepdims = true}, site), site);
}

}  // namespace tinyml::detail
