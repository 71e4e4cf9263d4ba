// Batch normalization of a contiguous array [outer, channels, inner].
#pragma once
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

struct BatchNormProblem {
  std::int64_t outer = 0;
  std::int64_t channels = 0;
  std::int64_t inner = 0;
  float epsilon = 0;
  const float* x = nullptr;
  const float* gamma = nullptr;
  float* scratch = nullptr;  ///< Of `batch_norm_scratch_bytes`.
  Workers workers{};
};

[[nodiscard]] std::int64_t batch_norm_scratch_bytes(std::int64_t channels, std::int64_t inner, Workers workers);

/// `y` may be `x`.
void batch_norm(const BatchNormProblem& problem, const float* beta, const float* mean, const float* variance, float* y);

/// With the mean and the biased variance of each channel, which it also writes.
void batch_norm_training(const BatchNormProblem& problem, const float* beta, float* y, float* mean, float* variance);

/// The backward pass of `batch_norm_training`.
struct BatchNormGradients {
  const float* mean = nullptr;
  const float* variance = nullptr;
  const float* dy = nullptr;
  const float* dmean = nullptr;
  const float* dvariance = nullptr;
  float* dx = nullptr;
  float* dgamma = nullptr;
  float* dbeta = nullptr;
};
void batch_norm_gradient(const BatchNormProblem& problem, const BatchNormGradients& gradients);

}  // namespace tinyml::kernels
