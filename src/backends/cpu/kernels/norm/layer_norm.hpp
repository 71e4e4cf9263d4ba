// Layer and root-mean-square normalization of the rows of a contiguous matrix.
#pragma once
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

struct LayerNormProblem {
  std::int64_t rows = 0;
  std::int64_t width = 0;
  bool subtract_mean = true;  ///< False gives root-mean-square normalization.
  float epsilon = 0;
  const float* x = nullptr;
  const float* gamma = nullptr;
  Workers workers{};
};

/// `y` may be `x`.
void layer_norm(const LayerNormProblem& problem, const float* beta, float* y);

[[nodiscard]] std::int64_t layer_norm_gradient_scratch_bytes(std::int64_t width, Workers workers);

/// Takes the moments of each row again, which costs little while the row is in the cache.
void layer_norm_gradient(const LayerNormProblem& problem, const float* dy, float* scratch, float* dx, float* dgamma,
                         float* dbeta);

}  // namespace tinyml::kernels
