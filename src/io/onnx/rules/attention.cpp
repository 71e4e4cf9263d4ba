// Attention and rotary embeddings, as opsets 23 and 24 have them.
#include <cmath>

#include "io/onnx/rules/heads.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// Input 3. From opset 24 on, it hides the keys that it is too short for.
Tensor mask_of_all_keys(const NodeCall& call, std::int64_t keys) {
  const Tensor mask = call.tensor(3);
  if (mask.rank() == 0 || mask.dim(-1) == keys || call.node.version < 24) return mask;
  pin_sizes(Shape{mask.dim(-1), keys});
  if (mask.dim(-1) > keys) return mask;
  if (mask.dim(-1) == 1)
    throw ShapeError("the mask {} may be meant for all {} keys or only for the first; expand it to all", mask.shape(),
                     keys);
  std::vector<PadWidth> widths(static_cast<std::size_t>(mask.rank()));
  widths.back().after = keys - mask.dim(-1);
  return pad(mask, widths, {.constant_values = mask.dtype() == DType::boolean ? 0 : -HUGE_VAL});
}

/// The weights, and the stage on the way to them that `qk_matmul_output_mode` asks for.
std::pair<Tensor, Tensor> weights_by_stages(const NodeCall& call, const Tensor& query, const Tensor& key,
                                            const DotProductAttentionOptions& options) {
  const std::int64_t mode = call.integer("qk_matmul_output_mode", 0);
  if (mode < 0 || mode > 3) throw ValueError("qk_matmul_output_mode must be from 0 to 3, got {}", mode);
  const Tensor products = attention_scores(query, key, options.scale);
  Tensor masked = options.bias.defined() ? products + options.bias : products;
  if (options.mask.defined()) masked = where(options.mask, masked, -HUGE_VAL);
  if (options.is_causal) masked = where(causal_mask(query.dim(1), key.dim(1), 0), masked, -HUGE_VAL);
  if (masked.shape() != products.shape())
    throw ShapeError("the mask does not broadcast to the scores {}", products.shape());
  const Tensor capped = soft_capped(call, masked);
  // A query that sees no key takes the mean of the values, as in the fused op, and spreads no NaN.
  const Tensor weights = softmax(where(max(capped, -1, {.keepdims = true}) == -HUGE_VAL, 0, capped));
  return {weights, Tensors{products, masked, capped, weights}[static_cast<std::size_t>(mode)]};
}

Values lower_attention(const NodeCall& call) {
  if (call.has(4) != call.has(5)) throw ValueError("past_key and past_value must be given together");
  const Tensor query = heads_of(call, 0, "q_num_heads");
  const bool may_group = call.value(1).rank() == 4 && !call.has(4) && !call.wants(1) && !call.wants(2);
  const auto [key, value] = may_group ? key_and_value_heads(call.value(1), call.value(2))
                                      : std::pair(after_past(call, 4, heads_of(call, 1, "kv_num_heads")),
                                                  after_past(call, 5, heads_of(call, 2, "kv_num_heads")));
  DotProductAttentionOptions options{.scale = call.has("scale") ? std::optional(call.real("scale")) : std::nullopt};
  if (call.has(3)) {
    const Tensor mask = mask_of_all_keys(call, key.dim(1));
    if (mask.dtype() == DType::boolean) {
      options.mask = mask;
    } else {
      options.bias = cast(mask, query.dtype());
    }
  }
  if (call.has(6)) see_only(options, sized_range(key.dim(1)) < sized_reshape(call.tensor(6), {query.dim(0), 1, 1, 1}));
  if (call.flag("is_causal")) hide_later_keys(options, query, key, call.has(4) ? call.value(4).dim(2) : 0);

  if (!call.wants(3) && !options.bias.defined() && !(call.real("softcap", 0) > 0))
    return {like_first_input(call, dot_product_attention(query, key, value, options)), heads_first(key),
            heads_first(value)};
  const auto [weights, shown] = weights_by_stages(call, query, key, options);
  return {like_first_input(call, attend(weights, value)), heads_first(key), heads_first(value), shown};
}

Values lower_rotary_embedding(const NodeCall& call) {
  const RotaryAngles angles =
      call.has(3) ? angles_at(call, 1, call.tensor(3)) : RotaryAngles{call.tensor(1), call.tensor(2)};
  return like_first_input(call, rotated(call, heads_of(call, 0, "num_heads"), angles));
}

}  // namespace

OpRules attention_rules() {
  const OpRules rules{
      {"Attention", lower_attention,
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"},
      {"RotaryEmbedding", lower_rotary_embedding, "interleaved num_heads rotary_embedding_dim", ".ff"},
  };
  return keeping_sizes_open(rules);
}

}  // namespace tinyml::detail::onnx
