// One call of attention: its sizes, which keys each query sees, and which weights dropout keeps.
#pragma once
#include <algorithm>
#include <cstdint>

#include "ops/random/draws.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::detail {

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
struct AttentionDropout : DropoutDraws {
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

  /// The keys that are near enough to some query.
  [[nodiscard]] IndexRange keys_in_reach() const {
    return {std::max<std::int64_t>(-before, 0), std::min(sizes.keys, sizes.queries + after)};
  }
};

}  // namespace tinyml::detail
