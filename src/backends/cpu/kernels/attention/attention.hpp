// Scaled dot-product attention and its gradient, computed in blocks so that the score matrix never exists.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/elementwise/dropout.hpp"
#include "ops/nn/attention_problem.hpp"

namespace tinyml::kernels {

using detail::AttentionDropout, detail::AttentionMask, detail::AttentionProblem, detail::AttentionSizes;

struct AttentionResults {
  float* output = nullptr;  ///< [batch, queries, heads, value_width]
  /// [batch, heads, queries] each: the largest score over ln 2, and 1 / sum(exp(score - largest)), or 0 with no keys.
  float* peaks = nullptr;
  float* normalizers = nullptr;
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
void single_query_attention(const AttentionProblem& problem, const AttentionResults& results, float* scratch,
                            Workers workers);
void attention_gradient(const AttentionProblem& problem, const AttentionGradients& gradients, float* scratch,
                        Workers workers);

}  // namespace tinyml::kernels
