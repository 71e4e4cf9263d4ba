// The masks and the softmax of Attention and AdditiveAttention.
#include "tinyml/layers/attention.hpp"

#include "support/lists.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml::detail {

void AttentionOperands::check(const Shapes& inputs) {
  if (inputs.size() < 2 || inputs.size() > 3) {
    throw ValueError("expected the inputs {{query, value}} or {{query, value, key}}, got {}", inputs.size());
  }
  const Shape& q = inputs[0];
  const Shape& v = inputs[1];
  const Shape& k = inputs.back();
  const auto differ = [](std::int64_t a, std::int64_t b) { return a != b && a != open_dim && b != open_dim; };
  if (q.rank() < 2 || v.rank() < 2 || k.rank() < 2 || differ(q.back(), k.back()) || differ(k.at(-2), v.at(-2))) {
    throw ShapeError(
        "expected a query [..., queries, width], a value [..., keys, any width] and a key [..., keys, width], got {}, "
        "{} and {}",
        q, v, k);
  }
}

AttentionOperands::AttentionOperands(TensorSpan inputs, const CallContext& context, bool always_causal, double dropout,
                                     const RandomSource& seeds)
    : call_(layers::AttentionCall::of(context)), dropout_(context.training ? dropout : 0), seeds_(seeds) {
  check(transformed(inputs, &Tensor::shape));
  if (call_.attention_mask.defined()) throw ValueError("it takes no attention_mask; MultiHeadAttention does");
  call_.use_causal_mask = call_.use_causal_mask || always_causal;
  query = inputs[0];
  value = inputs[1];
  key = inputs[inputs.size() - 1];
  query_mask_ = mask_of(query);
  value_mask_ = mask_of(value);
}

Tensors AttentionOperands::attend_by_scores(Tensor scores) const {
  Tensor seen = value_mask_.defined() ? expand_dims(value_mask_, -2) : Tensor();
  if (call_.use_causal_mask) {
    const Tensor causal = expand_dims(arange(scores.dim(-2)), 1) >= arange(scores.dim(-1));
    seen = seen.defined() ? seen && causal : causal;
  }
  constexpr double keras_penalty = 1e9;
  if (seen.defined()) scores = where(seen, scores, scores - keras_penalty);
  Tensor weights = softmax(scores);
  if (dropout_ > 0) weights = dropout(weights, {.rate = dropout_, .seed = seeds_});
  Tensors outputs{masked_as_query(matmul(weights, value))};
  if (call_.return_attention_scores) outputs.push_back(weights);
  return outputs;
}

Tensors AttentionOperands::attend_by_products(const Tensor& queries) const {
  const auto is_sequence = [&](const Tensor& x) {
    return x.rank() == 3 && x.dim(0) == queries.dim(0) && x.dtype() == queries.dtype();
  };
  if (call_.return_attention_scores || !is_sequence(queries) || !is_sequence(key) || !is_sequence(value)) {
    return attend_by_scores(matmul(queries, swapaxes(key, -1, -2)));
  }
  const Tensor heads =
      dot_product_attention(expand_dims(queries, 2), expand_dims(key, 2), expand_dims(value, 2),
                            {.mask = value_mask_.defined() ? expand_dims(value_mask_, {1, 2}) : Tensor(),
                             .scale = 1,
                             .is_causal = call_.use_causal_mask,
                             .unseeing = call_.training == true ? UnseeingQuery::lowered_mean : UnseeingQuery::mean,
                             .dropout = dropout_,
                             .seed = seeds_});
  return {masked_as_query(squeeze(heads, 2))};
}

Tensor AttentionOperands::masked_as_query(const Tensor& output) const {
  return query_mask_.defined() ? with_mask(where(expand_dims(query_mask_, -1), output, 0), query_mask_) : output;
}

}  // namespace tinyml::detail
