// Max and average pooling of channels-last float32 arrays, and their gradients.
#pragma once
#include "ops/nn/pool_geometry.hpp"

namespace tinyml::kernels {

using detail::PoolAxis, detail::PoolGeometry;

/// One forward or backward pass. A maximum's gradient goes to the first such element, and nowhere if it is NaN.
struct PoolPass {
  PoolGeometry geometry{};
  bool average = false;
  bool positive_only = false;  ///< A maximum of 0 or less has no gradient.
  const float* x = nullptr;    ///< Unused for the gradient of an average.
  const float* dy = nullptr;   ///< Null for a forward pass.
  float* result = nullptr;     ///< y or dx. If `geometry.halves()`, dx may be x.
};

void pool(const PoolPass& pass, Workers workers);

}  // namespace tinyml::kernels
