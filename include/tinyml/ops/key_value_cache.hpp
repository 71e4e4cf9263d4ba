// The keys and values of the positions so far, for decoding one token after another.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/core/variable.hpp"
#include "tinyml/ops/attention.hpp"

namespace tinyml {

struct KeyValueCacheOptions {
  std::int64_t capacity = 0;  ///< The most positions that it holds.
  std::int64_t key_heads = 0;
  std::int64_t width = 0;                     ///< Of one head of a key.
  std::optional<std::int64_t> value_width{};  ///< By default, the same.
  std::int64_t batch = 1;
  DType dtype = DType::float32;
  std::string name = "cache";
};

/// Its state is in variables, which copies share, and of which a Runner has its own. In a compiled function or a Runner
/// it is written in place, and without a bias a call's time depends on the positions so far, not on the capacity.
class KeyValueCache {
 public:
  /// Throws ValueError unless each size is positive, and TypeError unless the dtype is floating.
  explicit KeyValueCache(const KeyValueCacheOptions& options);

  /// Appends `key` and `value`, and returns the causal `dot_product_attention` of `query` over all positions so far.
  /// All three are for the same new positions. A mask or a bias in `options` has an entry for each position of the
  /// capacity, and a query that sees no key gives zeros. If they do not fit, it throws IndexError and changes nothing.
  [[nodiscard]] Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
                              DotProductAttentionOptions options = {}, const CallSite& site = {}) const;

  /// An int32 scalar: the number of positions so far.
  [[nodiscard]] Tensor length() const { return length_.value(); }
  /// Starts a new sequence.
  void reset() const;

 private:
  Variable keys_;
  Variable values_;
  Variable length_;
};

}  // namespace tinyml
