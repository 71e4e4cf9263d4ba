// Projective warps of contiguous images [batch, height, width, channels].
#pragma once
#include "ops/image/warp_op.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

using detail::WarpProblem, detail::WarpSample;

/// For float and double.
template <typename T>
void warp(const WarpProblem& problem, const T* x, T* y, Workers workers);

/// The transpose of `warp` with a fill value of 0.
void warp_gradient(const WarpProblem& problem, const float* dy, float* dx, Workers workers);

}  // namespace tinyml::kernels
