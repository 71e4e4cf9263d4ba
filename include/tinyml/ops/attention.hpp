// Scaled dot-product attention. It works in blocks, so its memory is linear in the lengths, forward and backward.
// A second derivative holds the scores in full.
#pragma once
#include <cstdint>
#include <optional>

#include "tinyml/ops/random.hpp"

namespace tinyml {

/// What a query gives when all keys are hidden from it.
enum class UnseeingQuery : std::uint8_t {
  mean,  ///< The mean of all values, hidden ones too: what a softmax over equal scores gives.
  zeros,
  /// Also the mean, but differentiated as if the hidden scores had been lowered by 1e9, so that the gradient reaches
  /// the queries and keys too.
  lowered_mean,
};

struct DotProductAttentionOptions {
  /// Added to the scaled scores; it broadcasts to [batch, heads, queries, keys]. With it, the scores are held in full.
  Tensor bias{};
  /// True where a query may see a key; it broadcasts to [batch, heads, queries, keys]. One that is the same for all
  /// queries, as for padding, also saves the work on the hidden keys.
  Tensor mask{};
  std::optional<double> scale{};  ///< By default, 1 / sqrt(the width of a key).
  bool is_causal = false;         ///< Query i sees no key after key i.
  /// Query i sees only the keys j with |i - j| less than this.
  std::optional<std::int64_t> sliding_window{};
  Tensor query_mask{};  ///< [batch, queries]: false for a query that sees no key.
  UnseeingQuery unseeing = UnseeingQuery::mean;
  double dropout = 0;  ///< The rate at which weights are dropped.
  RandomSource seed{};
  /// One integer. For `is_causal` and `sliding_window`, query i then stands at key `query_offset` + i, as when the
  /// earlier keys come from a cache. Without a bias, keys that no query sees are not read. Throws IndexError if a query
  /// has no key there.
  Tensor query_offset{};
};

/// softmax(scale * query . key + bias) . value for each head, with Keras's layout:
///
///     query [batch, queries, heads, width], key [batch, keys, key_heads, width],
///     value [batch, keys, key_heads, value_width] -> [batch, queries, heads, value_width]
///
/// Each key head serves `heads / key_heads` consecutive heads. Throws ShapeError for shapes that do not fit, TypeError
/// unless the three have one floating dtype, and ValueError for a bad option.
[[nodiscard]] Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                           const DotProductAttentionOptions& options = {}, const CallSite& site = {});

/// The weights of that attention before dropout: [batch, heads, queries, keys].
[[nodiscard]] Tensor attention_weights(const Tensor& query, const Tensor& key,
                                       const DotProductAttentionOptions& options = {}, const CallSite& site = {});

/// Sums `value` by such weights: -> [batch, queries, heads, value_width].
[[nodiscard]] Tensor attend(const Tensor& weights, const Tensor& value, const CallSite& site = {});

}  // namespace tinyml
