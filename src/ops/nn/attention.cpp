#include "tinyml/ops/attention.hpp"

#include <cmath>

#include "core/sizes/open_sizes.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/random/random_key.hpp"
#include "ops/shape/scatter_ops.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

void check_attention_options(const DotProductAttentionOptions& options, const Shape& query, const Shape& key) {
  if (options.bias.defined()) detail::check_fits_scores("bias", options.bias.shape(), query, key);
  if (options.mask.defined()) detail::check_fits_scores("mask", options.mask.shape(), query, key);
  if (options.query_mask.defined()) {
    const Shape& shape = options.query_mask.shape();
    if (shape.rank() != 2) throw ShapeError("attention: expected a query mask [batch, queries], got {}", shape);
    detail::check_fits_scores("query mask", {shape[0], 1, shape[1], 1}, query, key);
  }
  if (!(options.dropout >= 0 && options.dropout <= 1)) {
    throw ValueError("attention: expected a dropout rate from 0 to 1, got {}", options.dropout);
  }
  if (options.sliding_window.value_or(1) < 1) {
    throw ValueError("attention: expected a positive sliding window, got {}", options.sliding_window.value_or(1));
  }
  if (options.query_offset.defined() && !options.is_causal && !options.sliding_window)
    throw ValueError("attention: a query offset means nothing without is_causal or a sliding window");
  if (!std::isfinite(options.scale.value_or(1))) {
    throw ValueError("attention: expected a finite scale, got {}", options.scale.value_or(1));
  }
}

double attention_scale(const DotProductAttentionOptions& options, const Tensor& query) {
  if (!options.scale) detail::pin_size(query.dim(3));
  return options.scale.value_or(1 / std::sqrt(static_cast<double>(query.dim(3))));
}

/// [batch, length, heads, width] -> [batch, groups, heads / groups, length, width]
Tensor heads_in_groups(const Tensor& x, std::int64_t groups, const CallSite& site) {
  return unflatten(swapaxes(x, 1, 2, site), 1, {groups, x.dim(2) / groups}, site);
}

Tensor query_positions(const DotProductAttentionOptions& options, std::int64_t queries, std::int64_t keys,
                       const CallSite& site) {
  return detail::positions_from("attention", options.query_offset, queries, keys, false, site);
}

/// [queries, keys], for queries at an offset.
Tensor keys_near_queries(const DotProductAttentionOptions& options, std::int64_t queries, std::int64_t keys,
                         const CallSite& site) {
  return detail::keys_in_reach(query_positions(options, queries, keys, site), arange(keys, DType::int64),
                               options.is_causal, options.sliding_window);
}

/// Where a query sees a key, or undefined if all do. It broadcasts to the scores.
Tensor seen_keys(const Tensor& scores, const DotProductAttentionOptions& options, const CallSite& site) {
  Tensor seen;
  const auto restrict_to = [&](const Tensor& mask) {
    seen = seen.defined() ? logical_and(seen, mask, site) : cast(mask, DType::boolean, site);
  };
  if (options.query_offset.defined()) {
    restrict_to(keys_near_queries(options, scores.dim(2), scores.dim(3), site));
  } else if (options.is_causal || options.sliding_window) {
    // Made from the scores, since their lengths may be open.
    Tensor band = logical_or(slice(scores, {{0, 1}, {0, 1}}, site), 1, site);
    const std::int64_t reach = options.sliding_window.value_or(1) - 1;
    if (options.sliding_window) band = triu(band, -reach, site);
    restrict_to(tril(band, options.is_causal ? 0 : reach, site));
  }
  if (options.mask.defined()) restrict_to(options.mask);
  if (options.query_mask.defined()) restrict_to(expand_dims(options.query_mask, {1, 3}, site));
  return seen;
}

/// Boolean, of rank 4, and with an entry for each key.
Tensor mask_for_kernel(Tensor mask, const Tensor& key, const CallSite& site) {
  while (mask.rank() < 4) mask = expand_dims(mask, 0, site);
  mask = cast(mask, DType::boolean, site);
  if (mask.dim(3) != 1 || key.dim(1) == 1) return mask;
  const Tensor all_keys = logical_or(slice(key, {{0, 1}, {}, {0, 1}, {0, 1}}, site), 1, site);
  return logical_and(mask, swapaxes(all_keys, 1, 3, site), site);
}

/// How far scores would move the output from the mean of the values, to first order. It needs no score by itself.
Tensor change_of_mean(const Tensor& query, const Tensor& key, const Tensor& value, const CallSite& site) {
  const std::int64_t groups = key.dim(2);
  const Tensor keys = heads_in_groups(subtract(key, mean(key, 1, {.keepdims = true}, site), site), groups, site);
  const Tensor values = heads_in_groups(stop_gradient(value, site), groups, site);
  const Tensor covariance = divide(matmul(swapaxes(keys, -1, -2, site), values, site), key.dim(1), site);
  return swapaxes(flatten(matmul(heads_in_groups(query, groups, site), covariance, site), 1, 2, site), 1, 2, site);
}

}  // namespace

Tensor attention_weights(const Tensor& query, const Tensor& key, const DotProductAttentionOptions& options,
                         const CallSite& site) {
  detail::check_attention_operands(query.spec(), key.spec(), key.spec());
  check_attention_options(options, query.shape(), key.shape());
  const CallSite step = site.unnamed();
  const Tensor queries = heads_in_groups(multiply(query, attention_scale(options, query), step), key.dim(2), step);
  const Tensor keys = heads_in_groups(key, key.dim(2), step);
  Tensor scores = flatten(matmul(queries, swapaxes(keys, -1, -2, step), step), 1, 2, step);
  if (options.bias.defined()) scores = add(scores, cast(options.bias, scores.dtype(), step), step);
  const Tensor seen = seen_keys(scores, options, step);
  if (!seen.defined()) return softmax(scores, -1, site);
  if (options.unseeing == UnseeingQuery::lowered_mean)
    return softmax(where(seen, scores, subtract(scores, 1e9, step), step), -1, site);
  constexpr double hidden_score = -1e30;
  const Tensor weights = softmax(where(seen, scores, hidden_score, step), -1, site);
  return options.unseeing == UnseeingQuery::mean ? weights : where(seen, weights, 0, step);
}

Tensor attend(const Tensor& weights, const Tensor& value, const CallSite& site) {
  if (weights.rank() != 4 || value.rank() != 4 || value.dim(2) < 1 || weights.dim(1) % value.dim(2) != 0) {
    throw ShapeError(
        "attend: expected weights [batch, heads, queries, keys] and a value [batch, keys, a divisor of heads, width], "
        "got {} and {}",
        weights.shape(), value.shape());
  }
  const CallSite step = site.unnamed();
  const std::int64_t groups = value.dim(2);
  const Tensor sums = matmul(unflatten(weights, 1, {groups, weights.dim(1) / groups}, step),
                             heads_in_groups(value, groups, step), site);
  return swapaxes(flatten(sums, 1, 2, step), 1, 2, step);
}

Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                             const DotProductAttentionOptions& options, const CallSite& site) {
  detail::check_attention_operands(query.spec(), key.spec(), value.spec());
  check_attention_options(options, query.shape(), key.shape());
  const CallSite step = site.unnamed();
  if (options.bias.defined()) {
    Tensor weights = attention_weights(query, key, options, step);
    if (options.dropout > 0) weights = dropout(weights, {.rate = options.dropout, .seed = options.seed}, step);
    if (!options.query_offset.defined()) return attend(weights, value, site);
    // A weight of 0 would not hide an infinity that is left in a cache.
    const Tensor is_read = any(keys_near_queries(options, query.dim(1), key.dim(1), step), 0, {}, step);
    const Tensor is_harmless = logical_or(reshape(is_read, {key.dim(1), 1, 1}, step), isfinite(value, step), step);
    return attend(weights, where(is_harmless, value, 0, step), site);
  }

  const detail::Attention op{{attention_scale(options, query), options.is_causal, options.sliding_window,
                              options.mask.defined(), options.dropout, options.query_offset.defined()}};
  Tensors inputs{query, key, value};
  if (op.masked) inputs.push_back(mask_for_kernel(options.mask, key, step));
  if (op.positioned) inputs.push_back(query_positions(options, query.dim(1), key.dim(1), step));
  if (op.dropout > 0) {
    const Tensor rows = detail::row_numbers(query);
    inputs.insert(inputs.end(), {options.seed.next_key(step), rows.defined() ? rows : zeros({1}, DType::int64)});
  }
  const Tensors results = tinyml::apply(op, inputs, site);

  // The op gives zeros for a query that sees no key, and knows nothing of the query mask.
  const bool takes_mean = options.unseeing != UnseeingQuery::zeros && key.dim(1) != 0;
  if (op.window && query.dim(1) != key.dim(1)) detail::pin_sizes(Shape{query.dim(1), key.dim(1)});
  const bool outruns_keys =
      op.window && (query.dim(1) == open_dim || key.dim(1) == open_dim || query.dim(1) - key.dim(1) >= *op.window);
  Tensor sees = options.query_mask.defined() ? expand_dims(options.query_mask, {2, 3}, step) : Tensor();
  if (takes_mean && (op.masked || outruns_keys)) {
    const Tensor has_keys = expand_dims(swapaxes(not_equal(results[2], 0, step), 1, 2, step), 3, step);
    sees = sees.defined() ? logical_and(sees, has_keys, step) : has_keys;
  }
  if (!sees.defined()) return results[0];
  if (!takes_mean) return where(sees, results[0], 0, step);
  Tensor means = repeat(mean(value, 1, {.keepdims = true}, step), query.dim(2) / key.dim(2), 2, step);
  if (options.unseeing == UnseeingQuery::lowered_mean) {
    const Tensor slope = change_of_mean(multiply(query, attention_scale(options, query), step), key, value, step);
    means = add(means, subtract(slope, stop_gradient(slope, step), step), step);
  }
  return where(sees, results[0], means, step);
}

}  // namespace tinyml
