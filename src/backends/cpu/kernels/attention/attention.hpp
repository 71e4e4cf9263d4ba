// Scaled dot-product attention and its gradient, computed in blocks so that the score matrix never exists.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/elementwise/dropout.hpp"
#include "ops/nn/attention_problem.hpp"
#include "tinyml/core/shape.hpp"

namespace tinyml::kernels {

using detail::AttentionDropout, detail::AttentionMask, detail::AttentionProblem, detail::AttentionSizes;

struct AttentionResults {
  float* output = nullptr;  ///< [batch, queries, heads, value_width]
  /// [batch, heads, queries] each: the largest score over ln 2, and 1 / sum(exp(score - largest)), or 0 with no keys.
  float* peaks = nullptr;
  float* normalizers = nullptr;
};

/// The strides count elements, and replace those that the problem implies.
struct StridedAttention : AttentionProblem {
  Strides query_strides{};
  Strides key_strides{};
  Strides value_strides{};
  Strides mask_strides{};  ///< 0 along a broadcast axis.
};

struct AttentionGradients {
  const float* output = nullptr;
  const float* peaks = nullptr;
  const float* normalizers = nullptr;
  const float* of_output = nullptr;
  float* of_query = nullptr;
  float* of_key = nullptr;
  float* of_value = nullptr;
};

[[nodiscard]] std::int64_t attention_scratch_floats(const AttentionSizes& sizes, bool gradient, Workers workers);
void attention(const AttentionProblem& problem, const AttentionResults& results, float* scratch, Workers workers);
/// For one query in each example, without dropout.
[[nodiscard]] std::int64_t single_query_scratch_floats(const AttentionSizes& sizes, Workers workers);
/// It takes the operands with any strides, so that it reads a cache where that is.
void single_query_attention(const StridedAttention& problem, const AttentionResults& results, float* scratch,
                            Workers workers);
void attention_gradient(const AttentionProblem& problem, const AttentionGradients& gradients, float* scratch,
                        Workers workers);

}  // namespace tinyml::kernels
