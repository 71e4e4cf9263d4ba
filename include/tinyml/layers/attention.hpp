// Attention without projections. Both layers take {query, value} or {query, value, key}, and the named arguments of
// AttentionCall: query [batch, queries, width], value [batch, keys, value_width], key [batch, keys, width] ->
// [batch, queries, value_width], and on request the scores [batch, queries, keys]. The value's mask hides keys. A
// masked query gives zeros, and the output has the query's mask.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tinyml/layers/attention_call.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/attention.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {

/// The operands of one call, and the steps after the scores.
class AttentionOperands {
 public:
  /// Throws ValueError or ShapeError unless there are two or three that fit one another.
  static void check(const Shapes& inputs);

  AttentionOperands(TensorSpan inputs, const CallContext& context, bool always_causal, double dropout,
                    const RandomSource& seeds);

  /// query + key for each pair: [..., queries, keys, width].
  [[nodiscard]] Tensor pair_sums() const { return expand_dims(query, -2) + expand_dims(key, -3); }
  /// The outputs for these scores, [..., queries, keys].
  [[nodiscard]] Tensors attend_by_scores(Tensor scores) const;
  /// The outputs for the scores `queries` . key, which are not held in full unless they are returned.
  [[nodiscard]] Tensors attend_by_products(const Tensor& queries) const;

  Tensor query;
  Tensor value;
  Tensor key;

 private:
  [[nodiscard]] Tensor masked_as_query(const Tensor& output) const;

  layers::AttentionCall call_;
  Tensor query_mask_;
  Tensor value_mask_;
  double dropout_;
  RandomSource seeds_;
};

}  // namespace tinyml::detail

namespace tinyml::layers {

enum class ScoreMode : std::uint8_t {
  dot,     ///< query . key
  concat,  ///< A learned weight times sum(tanh(query + key)).
};

inline OptionNames option_names(ScoreMode /*mode*/) {
  static constexpr std::array<std::string_view, 2> names{"dot", "concat"};
  return names;
}

struct AttentionOptions {
  bool use_scale = false;  ///< Learns one number that scales the product, or the argument of tanh.
  ScoreMode score_mode = ScoreMode::dot;
  double dropout = 0;  ///< Of the attention weights.
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;
  bool causal = false;  ///< As `use_causal_mask` in every call; early Keras 2 has it.

  void describe(OptionVisitor& option) {
    option("use_scale", use_scale);
    option("score_mode", score_mode);
    option("dropout", dropout);
    option("seed", seed);
    option("causal", causal);
  }
};

/// Luong's attention.
class AttentionLayer final : public detail::Configured<AttentionOptions> {
 public:
  explicit AttentionLayer(const Options& options) : Configured("attention", options) {
    require_option(options.dropout >= 0 && options.dropout <= 1, "dropout", "from 0 to 1", options.dropout);
    if (options.dropout > 0) seeds_ = add_seed_generator(options.seed);
  }

 private:
  void build_all(const Shapes& inputs) override {
    detail::AttentionOperands::check(inputs);
    if (options_.use_scale) scale_ = add_weight("scale", {}, initializers::Ones{});
    if (options_.score_mode == ScoreMode::concat)
      score_weight_ = add_weight("concat_score_weight", {}, initializers::Ones{});
  }

  Tensors call_all(TensorSpan inputs, const CallContext& context) const override {
    const detail::AttentionOperands operands(inputs, context, options_.causal, options_.dropout, seeds_);
    const auto scaled = [&](const Tensor& x) { return options_.use_scale ? x * scale_ : x; };
    if (options_.score_mode == ScoreMode::dot) return operands.attend_by_products(scaled(operands.query));
    return operands.attend_by_scores(score_weight_ * sum(tanh(scaled(operands.pair_sums())), -1));
  }

  RandomSource seeds_;
  Variable scale_;
  Variable score_weight_;
};
using Attention = Handle<AttentionLayer>;

struct AdditiveAttentionOptions {
  bool use_scale = true;  ///< Learns a weight for each term of the sum.
  double dropout = 0;     ///< Of the attention weights.
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;
  bool causal = false;  ///< As `use_causal_mask` in every call; early Keras 2 has it.

  void describe(OptionVisitor& option) {
    option("use_scale", use_scale);
    option("dropout", dropout);
    option("seed", seed);
    option("causal", causal);
  }
};

/// Bahdanau's attention: the score is sum(scale * tanh(query + key)).
class AdditiveAttentionLayer final : public detail::Configured<AdditiveAttentionOptions> {
 public:
  explicit AdditiveAttentionLayer(const Options& options) : Configured("additive_attention", options) {
    require_option(options.dropout >= 0 && options.dropout <= 1, "dropout", "from 0 to 1", options.dropout);
    if (options.dropout > 0) seeds_ = add_seed_generator(options.seed);
  }

 private:
  void build_all(const Shapes& inputs) override {
    detail::AttentionOperands::check(inputs);
    if (options_.use_scale) scale_ = add_weight("scale", {require_axis(inputs[0], -1)});
  }

  Tensors call_all(TensorSpan inputs, const CallContext& context) const override {
    const detail::AttentionOperands operands(inputs, context, options_.causal, options_.dropout, seeds_);
    const Tensor terms = tanh(operands.pair_sums());
    return operands.attend_by_scores(options_.use_scale ? matmul(terms, scale_) : sum(terms, -1));
  }

  RandomSource seeds_;
  Variable scale_;
};
using AdditiveAttention = Handle<AdditiveAttentionLayer>;

}  // namespace tinyml::layers
