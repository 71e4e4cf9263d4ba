#include "tinyml/layers/multi_head_attention.hpp"

#include <algorithm>

#include "layers/base/mask_dialect.hpp"
#include "tinyml/ops/attention.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

layers::MultiHeadAttentionOptions as_multi_head(const layers::GroupQueryAttentionOptions& options) {
  return {.num_heads = options.num_query_heads,
          .key_dim = options.head_dim,
          .dropout = options.dropout,
          .use_bias = options.use_bias,
          .sliding_window = options.sliding_window,
          .kernel_initializer = options.kernel_initializer,
          .bias_initializer = options.bias_initializer,
          .kernel_regularizer = options.kernel_regularizer,
          .bias_regularizer = options.bias_regularizer,
          .activity_regularizer = options.activity_regularizer,
          .kernel_constraint = options.kernel_constraint,
          .bias_constraint = options.bias_constraint,
          .use_gate = options.use_gate,
          .seed = options.seed,
          .name = options.name,
          .trainable = options.trainable};
}

void require_attention_inputs(std::size_t count) {
  if (count < 2 || count > 3)
    throw ValueError("expected the inputs {{query, value}} or {{query, value, key}}, got {}", count);
}

/// Shows an input's attention axes as one axis of positions, and its other leading axes as one batch axis.
class SequenceLayout {
 public:
  SequenceLayout(const Shape& input, const Axes& axes) : axes_(axes), leading_(input.rank() - 1) {
    for (int axis = 0; axis < leading_; ++axis) {
      if (!axes.contains(axis)) batch_.push_back(input[axis]);
    }
    for (const std::int64_t axis : axes) {
      moved_.push_back(batch_.rank() + positions_.rank());
      positions_.push_back(input[static_cast<int>(axis)]);
    }
  }

  [[nodiscard]] const Shape& batch() const { return batch_; }
  [[nodiscard]] const Shape& positions() const { return positions_; }
  [[nodiscard]] bool is_plain() const { return leading_ == 2; }

  /// For a tensor with the input's leading axes, which may be undefined.
  [[nodiscard]] Tensor merged(const Tensor& x) const {
    if (is_plain() || !x.defined()) return x;
    return reshape(moveaxis(x, axes_, moved_),
                   concatenate({batch_.elements(), positions_.elements()}, x.shape().slice(leading_)));
  }
  [[nodiscard]] Tensor restored(const Tensor& x) const {
    if (is_plain()) return x;
    return moveaxis(reshape(x, concatenate(concatenate(batch_, positions_), x.shape().slice(2))), moved_, axes_);
  }

 private:
  Axes axes_;
  int leading_;
  Axes moved_;
  Shape batch_;
  Shape positions_;
};

Shape scores_shape(const SequenceLayout& queries, const SequenceLayout& keys, std::int64_t heads) {
  return concatenate(concatenate(queries.batch(), {heads}), concatenate(queries.positions(), keys.positions()));
}

/// The user's mask as [batch, heads, queries, keys]. The axes that it lacks are those just before the queries'.
Tensor merged_attention_mask(Tensor mask, const SequenceLayout& queries, const SequenceLayout& keys) {
  const int pair_axes = 2 * queries.positions().rank();
  while (mask.rank() < queries.batch().rank() + 1 + pair_axes)
    mask = expand_dims(mask, std::max(mask.rank() - pair_axes, 0));
  if (queries.is_plain()) return mask;
  const std::int64_t heads = mask.dim(queries.batch().rank());
  return reshape(broadcast_to(mask, scores_shape(queries, keys, heads)),
                 {queries.batch().elements(), heads, queries.positions().elements(), keys.positions().elements()});
}

Tensor padding_mask(const CallContext& context, std::string_view name, const Tensor& input) {
  const TensorSpan given = context.tensors(name);
  return given.empty() ? mask_of(input) : given.front();
}

Tensor both_masks(const Tensor& a, const Tensor& b) {
  return a.defined() && b.defined() ? a && b : (a.defined() ? a : b);
}

}  // namespace

detail::ProjectedAttention::ProjectedAttention(const layers::MultiHeadAttentionOptions& options,
                                               std::optional<std::int64_t> key_heads)
    : Layer(key_heads ? "grouped_query_attention" : "multi_head_attention", options.name, options.trainable),
      heads_(options),
      key_heads_(key_heads) {
  require_option(options.dropout >= 0 && options.dropout <= 1, "dropout", "from 0 to 1", options.dropout);
  require_option(options.sliding_window.value_or(1) > 0, "sliding_window", "positive",
                 options.sliding_window.value_or(1));
  if (options.dropout > 0) seeds_ = add_seed_generator(options.seed);
  set_activity_regularizer(options.activity_regularizer);
}

void detail::ProjectedAttention::build_all(const Shapes& inputs) {
  require_attention_inputs(inputs.size());
  const int rank = key_heads_ ? 3 : std::max(inputs[0].rank(), 3);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require_rank(inputs[i], rank, i);
    require_axis(inputs[i], -1, i);
  }
  axes_ = normalize_axes("attention_axes", heads_.attention_axes.value_or(Axes{}), rank);
  if (axes_.contains(0) || axes_.contains(rank - 1)) {
    throw ShapeError("attention_axes may hold neither the first nor the last axis of {}, got {}", inputs[0], axes_);
  }
  if (axes_.empty()) {
    for (int axis = 1; axis + 1 < rank; ++axis) axes_.push_back(axis);
  }

  const auto project = [&](const std::string& name, const std::string& attribute, const Shape& from, const Shape& to) {
    const bool is_output = name == "attention_output";
    const std::string summed = is_output ? "ab" : "a";
    const std::string made = std::string("cdefghij").substr(0, static_cast<std::size_t>(to.rank()));
    // This layer penalizes its output itself. Keras 3 also penalizes the projections, and for groups the output again.
    const bool penalized = !heads_.always_attends && (!is_output || key_heads_);
    const layers::EinsumDense dense({.equation = fmt::format("...{0},{0}{1}->...{1}", summed, made),
                                     .output_shape = to,
                                     .activation = name == "gate" ? Activation::sigmoid : Activation::linear,
                                     .bias_axes = heads_.use_bias ? std::optional(made) : std::nullopt,
                                     .kernel_initializer = heads_.kernel_initializer,
                                     .bias_initializer = heads_.bias_initializer,
                                     .kernel_regularizer = heads_.kernel_regularizer,
                                     .bias_regularizer = heads_.bias_regularizer,
                                     .activity_regularizer = penalized ? activity_regularizer() : Regularizer{},
                                     .kernel_constraint = heads_.kernel_constraint,
                                     .bias_constraint = heads_.bias_constraint,
                                     .name = name,
                                     .trainable = trainable()});
    dense->set_dtype(dtype());
    dense->set_penalizes_frozen_weights(penalizes_frozen_weights());
    // Keras files keep a projection under its public name where the class has one.
    track(key_heads_ || name == "gate" ? "_" + attribute : attribute, dense);
    static_cast<void>(dense->output_specs({{dtype(), from}}));
    return dense;
  };
  const std::int64_t key_heads = key_heads_.value_or(heads_.num_heads);
  const std::int64_t value_dim = heads_.value_dim.value_or(heads_.key_dim);
  query_dense_ = project("query", "query_dense", inputs[0], {heads_.num_heads, heads_.key_dim});
  key_dense_ = project("key", "key_dense", inputs.back(), {key_heads, heads_.key_dim});
  if (heads_.use_gate) gate_dense_ = project("gate", "gate_dense", inputs[0], {heads_.num_heads, value_dim});
  value_dense_ = project("value", "value_dense", inputs[1], {key_heads, value_dim});
  const Shape wanted = heads_.output_shape.value_or(Shape{});
  output_dense_ =
      project("attention_output", "output_dense", concatenate(inputs[0].slice(0, -1), {heads_.num_heads, value_dim}),
              wanted.empty() ? inputs[0].slice(-1) : wanted);
}

Tensors detail::ProjectedAttention::call_all(TensorSpan inputs, const CallContext& context) const {
  require_attention_inputs(inputs.size());
  const Tensor& query = inputs[0];
  const Tensor& value = inputs[1];
  const Tensor& key = inputs[inputs.size() - 1];
  const auto call = layers::AttentionCall::of(context);
  const SequenceLayout queries(query.shape(), axes_);
  const SequenceLayout keys(key.shape(), axes_);
  if (key.shape().slice(0, -1) != value.shape().slice(0, -1) || keys.batch() != queries.batch()) {
    throw ShapeError("expected one batch shape, and a key for each value, got the query {}, value {} and key {}",
                     query.shape(), value.shape(), key.shape());
  }

  Tensor mask =
      keys.merged(both_masks(padding_mask(context, "value_mask", value),
                             padding_mask(context, "key_mask", inputs.size() == 3 ? key : with_mask(key, {}))));
  if (mask.defined()) mask = expand_dims(mask, {1, 2});
  if (call.attention_mask.defined()) mask = both_masks(mask, merged_attention_mask(call.attention_mask, queries, keys));
  const Tensor query_mask = padding_mask(context, "query_mask", query);
  const bool attends =
      heads_.always_attends || (heads_.dropout == 0 && !call.return_attention_scores && queries.is_plain());
  const bool lowers = context.training && mask_dialect_of(*this) == MaskDialect::keras2;
  const UnseeingQuery attending = lowers ? UnseeingQuery::lowered_mean : UnseeingQuery::mean;
  const DotProductAttentionOptions options{.mask = mask,
                                           .is_causal = call.use_causal_mask,
                                           .sliding_window = heads_.sliding_window,
                                           .query_mask = queries.merged(query_mask),
                                           .unseeing = attends ? attending : UnseeingQuery::zeros,
                                           .dropout = context.training ? heads_.dropout : 0,
                                           .seed = seeds_};

  const Tensor q = queries.merged(query_dense_(query, context));
  const Tensor k = keys.merged(key_dense_(key, context));
  const Tensor v = keys.merged(value_dense_(value, context));
  const Tensor scores = call.return_attention_scores ? attention_weights(q, k, options) : Tensor();
  Tensor heads;
  if (scores.defined()) {
    heads = attend(options.dropout > 0 ? dropout(scores, {.rate = options.dropout, .seed = seeds_}) : scores, v);
  } else {
    heads = dot_product_attention(q, k, v, options);
  }
  heads = queries.restored(heads);
  if (gate_dense_.defined()) heads = heads * gate_dense_(query, context);

  Tensors outputs{with_mask(output_dense_(heads, context), mask_of(query))};
  if (scores.defined()) outputs.push_back(reshape(scores, scores_shape(queries, keys, heads_.num_heads)));
  return outputs;
}

layers::MultiHeadAttentionLayer::MultiHeadAttentionLayer(const Options& options)
    : ProjectedAttention(options, std::nullopt) {
  require_option(options.num_heads > 0, "num_heads", "positive", options.num_heads);
  require_option(options.key_dim > 0, "key_dim", "positive", options.key_dim);
  require_option(options.value_dim.value_or(1) > 0, "value_dim", "positive", options.value_dim.value_or(1));
  const Shape sizes = options.output_shape.value_or(Shape{});
  require_option(std::all_of(sizes.begin(), sizes.end(), [](std::int64_t size) { return size > 0; }), "output_shape",
                 "positive sizes", OptionCodec<Shape>::write(sizes));
}

layers::GroupQueryAttentionLayer::GroupQueryAttentionLayer(const Options& options)
    : ProjectedAttention(as_multi_head(options), options.num_key_value_heads), options_(options) {
  require_option(options.head_dim > 0, "head_dim", "positive", options.head_dim);
  require_option(options.num_query_heads > 0, "num_query_heads", "positive", options.num_query_heads);
  require_option(options.num_key_value_heads > 0 && options.num_query_heads % options.num_key_value_heads == 0,
                 "num_key_value_heads", "a divisor of num_query_heads", options.num_key_value_heads);
}

}  // namespace tinyml
