#include "io/onnx/rules/microsoft/group_query_attention.hpp"

#include <algorithm>
#include <limits>

#include "io/onnx/rules/heads.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// The places of the inputs.
struct GroupedInput {
  static constexpr std::size_t past_key = 3;
  static constexpr std::size_t past_value = 4;
  static constexpr std::size_t last_steps = 5;  ///< For each sample, its length with the new steps, less one.
  static constexpr std::size_t total_length = 6;
  static constexpr std::size_t cosines = 7;
  static constexpr std::size_t positions = 9;
  static constexpr std::size_t bias = 10;
  static constexpr std::size_t sinks = 11;
};

/// The query, the key and the value, which may be packed into input 0.
Tensors grouped_heads(const NodeCall& call) {
  const std::int64_t heads = call.positive("num_heads");
  const std::int64_t groups = call.positive("kv_num_heads");
  if (!call.has(1)) return split(split_heads(call.tensor(), heads + 2 * groups), {heads, heads + groups}, 2);
  Tensors qkv{split_heads(call.tensor(), heads), split_heads(call.tensor(1), groups),
              split_heads(call.tensor(2), groups)};
  if (qkv[1].shape() != qkv[0].shape().with(2, groups) || qkv[2].shape() != qkv[1].shape()) {
    throw ShapeError("the key {} and the value {} must have the batch, steps and width of the query {}",
                     call.value(1).shape(), call.value(2).shape(), call.value().shape());
  }
  return qkv;
}

/// [batch, 1]. Throws IndexError, when it runs, for a count that is not from 0 to `most`.
Tensor checked_counts(const Tensor& counts, std::int64_t most) {
  const NameScope scope("seqlens_k");
  return embedding(expand_dims(arange(most + 1), 1), counts);
}

/// For each sample, `kept` steps of the past, then those of `x`, then zeros up to `length`.
Tensor present_cache(const Tensor& past, const Tensor& x, const Tensor& kept, std::int64_t length) {
  const Tensor steps = concatenate({past, x, zeros(x.shape().with(1, 1), x.dtype())}, 1);
  const Tensor places = arange(length);
  const Tensor sources = where(places < kept, places, minimum(places - kept + past.dim(1), steps.dim(1) - 1));
  return take(flatten(steps, 0, 1), sources + expand_dims(arange(x.dim(0)), 1) * steps.dim(1), 0);
}

/// The scores are capped, biased and masked in that order. A sink takes part in the softmax, but has no value.
Tensor weights_with_extras(const NodeCall& call, const Tensor& query, const Tensor& key, const Tensor& seen) {
  Tensor scores = soft_capped(call, attention_scores(query, key, scale_of(call)));
  if (call.has(GroupedInput::bias)) {
    const Tensor bias = call.tensor(GroupedInput::bias);
    if (bias.rank() != 4 || bias.dim(3) > key.dim(1))
      throw ShapeError("the attention_bias {} does not fit the scores {}", bias.shape(), scores.shape());
    scores += pad(bias, {{}, {}, {}, {0, key.dim(1) - bias.dim(3)}});
  }
  scores = where(seen, scores, -1e30);
  if (!call.has(GroupedInput::sinks) && call.integer("smooth_softmax", 0) != 1) return where(seen, softmax(scores), 0);
  const Tensor sinks = call.has(GroupedInput::sinks) ? reshape(call.tensor(GroupedInput::sinks), {query.dim(2), 1, 1})
                                                     : zeros({}, scores.dtype());
  return slice(softmax(concatenate({scores, broadcast_to(sinks, scores.shape().with(3, 1))}, 3)), 3, {0, -1});
}

}  // namespace

Values lower_group_query_attention(const NodeCall& call) {
  if (call.wants(3)) throw ValueError("tinyml does not have {} with the output output_qk", call.node.type);
  if (call.has(GroupedInput::past_key) != call.has(GroupedInput::past_value))
    throw ValueError("past_key and past_value must be given together");
  Tensors qkv = grouped_heads(call);
  const std::int64_t batch = qkv[0].dim(0);
  const std::int64_t steps = qkv[0].dim(1);
  const auto past_of = [&](std::size_t input) {
    return call.has(input) ? steps_first(call.value(input)) : zeros(qkv[1].shape().with(1, 0), qkv[1].dtype());
  };
  const Tensor past_key = past_of(GroupedInput::past_key);
  const std::int64_t total = call.integer(GroupedInput::total_length);
  if (total < steps || total > std::numeric_limits<std::int32_t>::max())
    throw ValueError("total_sequence_length must be at least the {} new steps, and below 2^31, got {}", steps, total);
  const std::int64_t length = std::max(total, past_key.dim(1));

  // The first prompt starts the cache, and may be padded at its end. Later steps end at each sample's length.
  const bool is_first = total == steps;
  const Tensor last_steps = reshape(call.tensor(GroupedInput::last_steps), {batch});
  const Tensor kept = is_first ? zeros({batch, 1}, DType::int32)
                               : checked_counts(last_steps + 1 - steps, std::min(past_key.dim(1), length - steps));
  const Tensor places = is_first ? expand_dims(arange(steps), 0) : kept + arange(steps);
  if (call.flag("do_rotary")) {
    Tensor positions = call.has(GroupedInput::positions) ? call.tensor(GroupedInput::positions) : places;
    // Of a first prompt's positions, only the very first counts.
    if (is_first) positions = take(flatten(positions), 0, 0) + places;
    const RotaryAngles angles = angles_at(call, GroupedInput::cosines, positions);
    for (Tensor& x : std::span(qkv).first(2)) x = rotary_embedding(x, angles, {call.flag("rotary_interleaved")});
  }
  const auto present = [&](const Tensor& past, const Tensor& x) {
    if (!is_first) return present_cache(past, x, kept, length);
    return length == steps ? x : pad(x, {{}, {0, length - steps}, {}, {}});
  };
  const Tensor key = present(past_key, qkv[1]);
  const Tensor value = present(past_of(GroupedInput::past_value), qkv[2]);

  const std::int64_t window = call.integer("local_window_size", -1);
  if (window == 0) throw ValueError("local_window_size must be positive, or -1 for none");
  const auto seen = [&] {
    const Tensor behind = expand_dims(places, {1, 3}) - arange(length);
    return window > 0 ? behind >= 0 && behind < window : behind >= 0;
  };
  Tensor y;
  if (call.real("softcap", 0) > 0 || call.has(GroupedInput::bias) || call.has(GroupedInput::sinks) ||
      call.integer("smooth_softmax", 0) == 1) {
    y = attend(weights_with_extras(call, qkv[0], key, seen()), value);
  } else if (is_first) {
    const std::optional<std::int64_t> reach = window > 0 ? std::optional(window) : std::nullopt;
    y = dot_product_attention(qkv[0], qkv[1], qkv[2],
                              {.scale = scale_of(call), .is_causal = true, .sliding_window = reach});
  } else {
    y = dot_product_attention(qkv[0], key, value,
                              {.mask = seen(), .scale = scale_of(call), .unseeing = UnseeingQuery::zeros});
  }
  return {flatten(y, 2), heads_first(key), heads_first(value)};
}

}  // namespace tinyml::detail::onnx
