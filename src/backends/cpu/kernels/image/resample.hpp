// Weighted sums along one axis, which resize an image.
#pragma once
#include <cstdint>

#include "ops/image/resize_filters.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

using detail::ResampleTap;

/// [outer, inputs, inner] -> [outer, outputs, inner]. Output `i` sums the taps [starts[i], starts[i + 1]).
struct ResampleProblem {
  std::int64_t outer = 0;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  std::int64_t inner = 0;
  const std::int64_t* starts = nullptr;
  const ResampleTap* taps = nullptr;
};

void resample(const ResampleProblem& problem, const float* x, float* y, Workers workers);

}  // namespace tinyml::kernels
