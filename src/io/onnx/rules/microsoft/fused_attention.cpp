// ONNX Runtime's own attention ops, with the numbers of its CPU kernels.
#include <algorithm>

#include "io/onnx/rules/heads.hpp"
#include "io/onnx/rules/microsoft/group_query_attention.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

void refuse_variant(const NodeCall& call, bool is_used, std::string_view what) {
  if (is_used) throw ValueError("tinyml does not have {} with {}", call.node.type, what);
}

/// Which keys a mask of padding keeps: [batch, 1, 1 or queries, keys].
Tensor unpadded_keys(const Tensor& mask, std::int64_t batch, std::int64_t keys) {
  if (mask.rank() == 2) return expand_dims(mask > 0, {1, 2});
  if (mask.rank() == 3) return expand_dims(mask > 0, 1);
  if (mask.shape() != Shape{batch} && mask.shape() != Shape{2 * batch}) {
    throw ShapeError(
        "expected a mask [batch, keys] or [batch, queries, keys], lengths [batch], or ends and starts [2 * batch], got "
        "{} for a batch of {}",
        mask.shape(), batch);
  }
  const Tensor bounds = expand_dims(mask, {1, 2, 3});
  if (mask.dim(0) == batch) return arange(keys) < bounds;
  return arange(keys) < slice(bounds, 0, {0, batch}) && arange(keys) >= slice(bounds, 0, {batch});
}

/// What Attention and MultiHeadAttention do once they have their heads. Padding lowers a score by `mask_filter_value`,
/// while `unidirectional` hides a key altogether.
Tensor padded_attention(const NodeCall& call, const Tensors& qkv, std::size_t mask, std::int64_t past) {
  const Tensor& query = qkv[0];
  const Tensor& key = qkv[1];
  DotProductAttentionOptions options{.bias = call.optional(5), .scale = scale_of(call)};
  const bool causal = call.flag("unidirectional") && query.dim(1) > 1;
  if (causal) hide_later_keys(options, query, key, past);
  if (call.has(mask)) {
    const Tensor kept = unpadded_keys(call.tensor(mask), query.dim(0), key.dim(1));
    constexpr double usual_lowering = -10000;
    // Any lower, and padding would count for less than the keys that are hidden.
    const double lowering = std::max(call.real("mask_filter_value", usual_lowering), -1e20);
    if (options.bias.defined() || lowering != usual_lowering) {
      const Tensor lowered = where(kept, 0, full({}, lowering, query.dtype()));
      options.bias = options.bias.defined() ? options.bias + lowered : lowered;
    } else {
      // So low a score has no weight, unless all of a query's are lowered alike.
      const Tensor seen = causal ? kept && causal_mask(query.dim(1), key.dim(1), past) : kept;
      see_only(options, kept || !any(seen, -1, {.keepdims = true}));
    }
  }
  return flatten(dot_product_attention(query, key, qkv[2], options), 2);
}

/// The inputs are x, the weights and the bias of its three projections, a mask, the past and a bias of the scores.
Values lower_projected_attention(const NodeCall& call) {
  refuse_variant(call, call.flag("do_rotary"), "do_rotary");
  refuse_variant(call, call.flag("past_present_share_buffer") || call.has(6), "past_present_share_buffer");
  Tensor projected = matmul(call.tensor(), call.tensor(1));
  if (call.has(2)) projected += call.tensor(2);
  const std::int64_t total = projected.dim(-1);
  const Integers sizes = call.has("qkv_hidden_sizes") ? call.integers("qkv_hidden_sizes") : Integers(3, total / 3);
  if (sizes.size() != 3 || std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > total ||
      sizes[0] + sizes[1] + sizes[2] != total) {
    throw ShapeError("the {} columns of the weights are not those of a query, a key and a value", total);
  }
  Tensors qkv = split(projected, {sizes[0], sizes[0] + sizes[1]}, -1);
  for (Tensor& each : qkv) each = split_heads(each, call.positive("num_heads"));
  if (call.has(4)) {
    const Tensor past = call.tensor(4);
    if (past.rank() != 5 || past.dim(0) != 2)
      throw ShapeError("expected a past [2, batch, heads, steps, width], got {}", past.shape());
    qkv[1] = concatenate({steps_first(past[0]), qkv[1]}, 1);
    qkv[2] = concatenate({steps_first(past[1]), qkv[2]}, 1);
  }
  Values results = padded_attention(call, qkv, 3, qkv[1].dim(1) - qkv[0].dim(1));
  if (call.wants(1)) results.emplace_back(stack({qkv[1], qkv[2]}), Axes{0, 1, 3, 2, 4});
  return results;
}

/// The inputs are the query, the key, the value, their joined biases, a mask, a bias of the scores, and the past.
Values lower_multi_head_attention(const NodeCall& call) {
  refuse_variant(call, call.value().rank() != 3 || !call.has(1) || !call.has(2), "packed queries, keys or values");
  refuse_variant(call, call.has(8) || call.has(9), "past_sequence_length or cache_indirection");
  refuse_variant(call, call.wants(3), "the output qk");
  if (call.has(6) != call.has(7)) throw ValueError("past_key and past_value must be given together");
  // Keys and values that come as heads have been projected before, with their biases.
  const bool are_cached = call.value(1).rank() == 4;
  refuse_variant(call, are_cached && call.has(6), "both a past and keys of four axes");
  Tensors qkv;
  std::int64_t first = 0;
  for (std::size_t input = 0; input < 3; ++input) {
    const Tensor x = heads_of(call, input, "num_heads");
    const std::int64_t end = first + x.dim(2) * x.dim(3);
    const bool is_biased = call.has(3) && (input == 0 || !are_cached);
    qkv.push_back(is_biased ? x + reshape(slice(call.tensor(3), 0, {first, end}), x.shape().slice(2)) : x);
    first = end;
  }
  qkv[1] = after_past(call, 6, qkv[1]);
  qkv[2] = after_past(call, 7, qkv[2]);
  const Tensor y = padded_attention(call, qkv, 4, call.has(6) ? call.value(6).dim(2) : 0);
  return {y, heads_first(qkv[1]), heads_first(qkv[2])};
}

Values lower_cached_rotary_embedding(const NodeCall& call) {
  refuse_variant(call, call.flag("is_packed_batching"), "is_packed_batching");
  refuse_variant(call, call.real("scale", 1) != 1, "a scale");
  const Value& input = call.value();
  const bool tables_give_width = input.rank() == 3 && call.integer("rotary_embedding_dim", 0) == 0;
  const Tensor x = tables_give_width ? unflatten(input.tensor(), 2, {-1, 2 * call.value(2).dim(-1)})
                                     : heads_of(call, 0, "num_heads");
  const Tensor given = call.tensor(1);
  const bool is_offset = given.rank() < 2;
  const Tensor positions = is_offset ? reshape(given, {}) + arange(x.dim(1)) : given;
  return like_first_input(call, rotated(call, x, angles_at(call, 2, positions)));
}

}  // namespace

OpRules microsoft_attention_rules() {
  return {
      {"com.microsoft.Attention", lower_projected_attention,
       "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim scale "
       "unidirectional",
       "....f"},
      {"com.microsoft.GroupQueryAttention", lower_group_query_attention,
       "do_rotary kv_num_heads local_window_size num_heads qk_output rotary_interleaved scale smooth_softmax softcap",
       "...ff.vff"},
      {"com.microsoft.MultiHeadAttention", lower_multi_head_attention,
       "mask_filter_value num_heads scale unidirectional", "......ff"},
      {"com.microsoft.RotaryEmbedding", lower_cached_rotary_embedding,
       "interleaved is_packed_batching num_heads rotary_embedding_dim scale", "..ff"},
  };
}

}  // namespace tinyml::detail::onnx
