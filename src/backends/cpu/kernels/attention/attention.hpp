// Scaled dot-product attention and its gradient, computed in blocks so that the score matrix never exists.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/elementwise/dropout.hpp"

namespace tinyml::kernels {

struct AttentionSizes {
  std::int64_t batch = 0;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t heads = 0;
  std::int64_t key_heads = 0;  ///< Each serves `heads / key_heads` consecutive heads.
  std::int64_t key_width = 0;
  std::int64_t value_width = 0;

  [[nodiscard]] std::int64_t group() const { return heads / key_heads; }
};

/// Booleans [batch, heads, queries, keys], with no gaps along the keys. A stride is 0 along a broadcast axis.
struct AttentionMask {
  const std::uint8_t* data = nullptr;
  std::int64_t batch_stride = 0;
  std::int64_t head_stride = 0;
  std::int64_t query_stride = 0;
};

/// Decides which weights dropout keeps. A weight's draw is a hash of one word for its query and one for its key.
struct AttentionDropout : Dropout {
  std::int64_t first_matrix = 0;  ///< The heads of the examples before this part of the batch.

  /// The seeds of the query words and of the key words of one head of one example.
  [[nodiscard]] RandomWords seeds(std::int64_t matrix) const {
    matrix += first_matrix;
    return threefry(key, {static_cast<std::uint32_t>(matrix), static_cast<std::uint32_t>(matrix >> 32)});
  }
  [[nodiscard]] static std::uint32_t word(std::uint32_t seed, std::int64_t position) {
    return scramble(seed + static_cast<std::uint32_t>(position));
  }
  [[nodiscard]] bool keeps_pair(RandomWords seeds, std::int64_t query, std::int64_t key_position) const {
    return keeps_draw(scramble(word(seeds[0], query) ^ word(seeds[1], key_position)));
  }
};

/// Query i sees the keys from i - `before` to i + `after` that the mask allows. One that sees none gives zeros.
struct AttentionProblem {
  AttentionSizes sizes{};
  const float* query = nullptr;  ///< [batch, queries, heads, key_width]
  const float* key = nullptr;    ///< [batch, keys, key_heads, key_width]
  const float* value = nullptr;  ///< [batch, keys, key_heads, value_width]
  float scale = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;
  AttentionMask mask{};
  AttentionDropout dropout{};
};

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
void attention_gradient(const AttentionProblem& problem, const AttentionGradients& gradients, float* scratch,
                        Workers workers);

}  // namespace tinyml::kernels
