// Sums, maxima and minima along the middle axis of a float32 array.
#pragma once
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

enum class Fold : std::uint8_t { sum, max, min };

/// x [outer, length, inner] -> y [outer, inner], both row-major. No size is 0.
struct FoldProblem {
  Fold fold = Fold::sum;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  double scale = 1;  ///< Multiplies each result.
};

[[nodiscard]] std::int64_t fold_scratch_floats(const FoldProblem& problem, Workers workers);

/// Sums are float32 within short blocks and float64 across them. NaN propagates.
void fold_axis(const FoldProblem& problem, const float* x, float* y, float* scratch, Workers workers);

}  // namespace tinyml::kernels
