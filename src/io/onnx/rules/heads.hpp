// What the rules for attention and rotary embeddings share. They work on [batch, steps, heads, width].
#pragma once
#include "io/onnx/rules/rules.hpp"
#include "tinyml/ops/attention.hpp"
#include "tinyml/ops/rotary.hpp"

namespace tinyml::detail::onnx {

/// From [batch, steps, heads * width].
[[nodiscard]] Tensor split_heads(const Tensor& x, std::int64_t heads);

/// From [batch, heads, steps, width], and back. Neither moves elements that are stored in the right order.
[[nodiscard]] Tensor steps_first(const Value& x);
[[nodiscard]] inline Value heads_first(const Tensor& x) { return {x, {0, 2, 1, 3}}; }

/// Both from [batch, heads, steps, width]. Heads that were repeated to match the query's are given once.
[[nodiscard]] std::pair<Tensor, Tensor> key_and_value_heads(const Value& key, const Value& value);

/// An input in either form. `heads` names the attribute that counts the heads of one with three axes.
[[nodiscard]] Tensor heads_of(const NodeCall& call, std::size_t input, std::string_view heads);
/// A result in the form of input 0.
[[nodiscard]] Value like_first_input(const NodeCall& call, const Tensor& y);

/// The steps of the input `past`, if there is one, and then those of `x`.
[[nodiscard]] Tensor after_past(const NodeCall& call, std::size_t past, const Tensor& x);

/// [queries, keys]: true where key j is not after step `past` + i.
[[nodiscard]] Tensor causal_mask(std::int64_t queries, std::int64_t keys, std::int64_t past);
/// Hides the later keys from queries that follow `past` steps.
void hide_later_keys(DotProductAttentionOptions& options, const Tensor& query, const Tensor& key, std::int64_t past);
/// Narrows the mask.
void see_only(DotProductAttentionOptions& options, const Tensor& seen);

/// The scaled products, [batch, heads, queries, keys], for a rule that must change or return them.
[[nodiscard]] Tensor attention_scores(const Tensor& query, const Tensor& key, std::optional<double> scale);
/// Squeezes them into (-cap, cap), if the attribute `softcap` is positive.
[[nodiscard]] Tensor soft_capped(const NodeCall& call, const Tensor& scores);
/// The attribute `scale`, unless it is missing or 0.
[[nodiscard]] std::optional<double> scale_of(const NodeCall& call);

/// The rows of the tables in the inputs `cosines` and `cosines` + 1. A position outside them throws IndexError.
[[nodiscard]] RotaryAngles angles_at(const NodeCall& call, std::size_t cosines, const Tensor& positions);
/// `rotary_embedding`, by the attributes `interleaved` and `rotary_embedding_dim`.
[[nodiscard]] Tensor rotated(const NodeCall& call, const Tensor& x, const RotaryAngles& angles);

}  // namespace tinyml::detail::onnx
