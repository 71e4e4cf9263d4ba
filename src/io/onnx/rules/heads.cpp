#include "io/onnx/rules/heads.hpp"

#include <cmath>

#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {

Tensor split_heads(const Tensor& x, std::int64_t heads) {
  if (x.rank() != 3 || heads < 1 || x.dim(2) % heads != 0)
    throw ShapeError("expected [batch, steps, {} heads * width], got {}", heads, x.shape());
  pin_size(x.dim(2));
  return unflatten(x, 2, {heads, x.dim(2) / heads});
}

Tensor steps_first(const Value& x) {
  if (x.rank() != 4) throw ShapeError("expected [batch, heads, steps, width], got {}", x.shape());
  return x.transposed({0, 2, 1, 3}).tensor();
}

std::pair<Tensor, Tensor> key_and_value_heads(const Value& key, const Value& value) {
  const Value keys = key.without_repeats();
  const Value values = value.without_repeats();
  const bool alike = key.rank() == 4 && value.rank() == 4 && key.dim(1) == value.dim(1) && keys.dim(1) == values.dim(1);
  return {steps_first(alike ? keys : key), steps_first(alike ? values : value)};
}

Tensor heads_of(const NodeCall& call, std::size_t input, std::string_view heads) {
  const Value& x = call.value(input);
  return x.rank() == 3 ? split_heads(x.tensor(), call.positive(heads)) : steps_first(x);
}

Value like_first_input(const NodeCall& call, const Tensor& y) {
  return call.value().rank() == 3 ? Value(flatten(y, 2)) : heads_first(y);
}

Tensor after_past(const NodeCall& call, std::size_t past, const Tensor& x) {
  return call.has(past) ? steps_first(op_graph::concatenated(Values{call.value(past), heads_first(x)}, 2)) : x;
}

Tensor causal_mask(std::int64_t queries, std::int64_t keys, std::int64_t past) {
  return sized_range(keys) <= expand_dims(sized_range(queries) + size_scalar(past), 1);
}

void hide_later_keys(DotProductAttentionOptions& options, const Tensor& query, const Tensor& key, std::int64_t past) {
  if (past == 0) {
    options.is_causal = true;
  } else if (size_difference(key.dim(1), past) > 1) {
    see_only(options, causal_mask(query.dim(1), key.dim(1), past));
  }
}

void see_only(DotProductAttentionOptions& options, const Tensor& seen) {
  options.mask = options.mask.defined() ? options.mask && seen : seen;
}

Tensor attention_scores(const Tensor& query, const Tensor& key, std::optional<double> scale) {
  const std::int64_t groups = key.dim(2);
  if (groups < 1 || query.dim(2) % groups != 0 || query.dim(0) != key.dim(0))
    throw ShapeError("the keys {} do not fit the queries {}, both as [batch, steps, heads, width]", key.shape(),
                     query.shape());
  pin_sizes(Shape{groups, query.dim(2), query.dim(3)});
  const Tensor scaled = query * scale.value_or(1 / std::sqrt(static_cast<double>(query.dim(3))));
  const Tensor grouped = unflatten(swapaxes(scaled, 1, 2), 1, {groups, query.dim(2) / groups});
  return flatten(matmul(grouped, expand_dims(transpose(key, {0, 2, 3, 1}), 2)), 1, 2);
}

Tensor soft_capped(const NodeCall& call, const Tensor& scores) {
  const double cap = call.real("softcap", 0);
  return cap > 0 ? tanh(scores / cap) * cap : scores;
}

std::optional<double> scale_of(const NodeCall& call) {
  return call.real("scale", 0) == 0 ? std::nullopt : std::optional(call.real("scale"));
}

RotaryAngles angles_at(const NodeCall& call, std::size_t cosines, const Tensor& positions) {
  return {embedding(call.tensor(cosines), positions), embedding(call.tensor(cosines + 1), positions)};
}

Tensor rotated(const NodeCall& call, const Tensor& x, const RotaryAngles& angles) {
  const std::int64_t given = call.integer("rotary_embedding_dim", 0);
  pin_sizes(Shape{x.dim(3), angles.cos.dim(-1)});
  const std::int64_t features = given == 0 ? x.dim(3) : given;
  if (features != 2 * angles.cos.dim(-1))
    throw ShapeError("{} features are to be rotated, but the tables have {} angles", features, angles.cos.dim(-1));
  return rotary_embedding(x, angles, {.interleaved = call.flag("interleaved")});
}

}  // namespace tinyml::detail::onnx
