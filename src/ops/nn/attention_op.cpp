#include "ops/nn/attention_op.hpp"

#include <algorithm>

#include "ops/axis_rules.hpp"
#include "ops/random/random_key.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml::detail {
namespace {

bool may_be_equal(std::int64_t a, std::int64_t b) { return a == b || a == open_dim || b == open_dim; }

}  // namespace

void check_attention_operands(const TensorSpec& query, const TensorSpec& key, const TensorSpec& value) {
  if (!is_floating(query.dtype) || key.dtype != query.dtype || value.dtype != query.dtype) {
    throw TypeError("attention: expected a query, key and value of one floating dtype, got {}, {} and {}", query, key,
                    value);
  }
  const Shape& q = query.shape;
  const Shape& k = key.shape;
  const Shape& v = value.shape;
  const auto require = [&](bool valid, std::string_view expected) {
    if (!valid) throw ShapeError("attention: expected {}, got the query {}, key {} and value {}", expected, q, k, v);
  };
  require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4, "shapes [batch, length, heads, width]");
  require(may_be_equal(q[0], k[0]) && may_be_equal(k[0], v[0]), "one batch size");
  require(may_be_equal(k[1], v[1]) && k[2] == v[2], "as many keys as values, with as many heads");
  require(q[2] > 0 && k[2] > 0 && q[2] % k[2] == 0, "a number of query heads that is a multiple of the key's");
  require(q[3] > 0 && q[3] == k[3] && v[3] > 0, "positive widths, the same for the query and the key");
}

void check_fits_scores(std::string_view what, const Shape& shape, const Shape& query, const Shape& key) {
  const Shape scores{query[0], query[2], query[1], key[1]};
  bool fits = shape.rank() <= scores.rank();
  for (int axis = -shape.rank(); fits && axis < 0; ++axis)
    fits = shape.at(axis) == 1 || may_be_equal(shape.at(axis), scores.at(axis));
  if (!fits)
    throw ShapeError("attention: expected a {} that broadcasts to [batch, heads, queries, keys], {}, got {}", what,
                     scores, shape);
}

Config AttentionAttributes::attributes() const {
  Config all = Config::object({{"scale", scale},
                               {"causal", causal},
                               {"window", window ? Config(*window) : Config()},
                               {"masked", masked},
                               {"dropout", dropout}});
  if (positioned) all.set("positioned", true);
  return all;
}

AxisRule AttentionAttributes::batch_rule(SpecSpan inputs) const {
  AxisRule rule = apart_along(0, inputs.size(), 3);
  rule.runs_in_parts = true;
  if (masked && inputs[3].shape[0] != inputs[0].shape[0]) rule.input_axes[3] = AxisRule::none;
  if (positioned) rule.input_axes[positions_input()] = AxisRule::none;
  if (dropout > 0) {
    rule.draws = true;
    rule.runs_in_parts = inputs[shared_inputs() - 1].shape == inputs[0].shape.slice(0, 1);
    rule.input_axes[shared_inputs() - 2] = AxisRule::none;
    if (!rule.runs_in_parts) rule.input_axes[shared_inputs() - 1] = AxisRule::none;
  }
  return rule;
}

Config Attention::attributes() const {
  Config all = AttentionAttributes::attributes();
  if (in_blocks) all.set("in_blocks", true);
  return all;
}

AxisRules Attention::axis_rules(SpecSpan inputs) const {
  AxisRules rules{batch_rule(inputs)};
  if (dropout > 0) return rules;
  const std::int64_t queries = inputs[0].shape[1];
  const std::vector<int> output_axes{1, 2, 2};
  // PyTorch's exporters merge the batch into the heads.
  if (const std::int64_t heads = inputs[0].shape[2]; inputs[1].shape[2] == heads) {
    rules.push_back({.input_axes = {2, 2, 2}, .output_axes = {2, 1, 1}});
    if (masked && inputs[3].shape[1] == heads) rules.back().input_axes.push_back(1);
  }
  if (!causal && !window) {
    rules.push_back({.input_axes = {1}, .output_axes = output_axes});
    if (masked && inputs[3].shape[2] == queries) rules.back().input_axes = {1, AxisRule::none, AxisRule::none, 2};
  } else if (!positioned && inputs[1].shape[1] == queries && (!masked || inputs[3].shape[2] == 1)) {
    rules.push_back({.kind = AxisRule::Kind::running, .input_axes = {1, 1, 1}, .output_axes = output_axes});
    if (masked) rules.back().input_axes.push_back(3);
    if (!causal) {
      const std::int64_t reach = std::min<std::int64_t>(*window, INT32_MAX) - 1;
      rules.back().kind = AxisRule::Kind::window;
      rules.back().window = {.first = -reach, .count = 2 * reach + 1};
    }
  }
  return rules;
}

AttentionProblem AttentionAttributes::problem(const KernelCall& call) const {
  AttentionProblem result{.sizes = attention_sizes(call.input(0).shape(), call.input(2).shape()),
                          .scale = static_cast<float>(scale)};
  const std::int64_t longest = std::max(result.sizes.queries, result.sizes.keys);
  result.before = window ? std::min(*window - 1, longest) : longest;
  result.after = causal ? 0 : result.before;
  if (positioned && result.sizes.queries > 0) {
    const std::int64_t offset = *call.input(positions_input()).data<std::int64_t>();
    result.before -= offset;
    result.after += offset;
  }
  if (masked) {
    const Shape& shape = call.input(3).shape();
    const Strides strides = contiguous_strides(shape);
    const auto stride = [&](int axis) { return shape[axis] == 1 ? 0 : strides[axis]; };
    result.mask = {call.input(3).data<std::uint8_t>(), stride(0), stride(1), stride(2)};
  }
  if (dropout > 0) {
    const auto numbers = [&](std::size_t from_end) {
      return call.input(shared_inputs() - from_end).data<std::int64_t>();
    };
    result.dropout = {{stream_key(numbers(2)), dropout}, *numbers(1) * result.sizes.heads};
  }
  return result;
}

std::int64_t AttentionAttributes::pairs(SpecSpan inputs) const {
  const AttentionSizes sizes = attention_sizes(inputs[0].shape, inputs[2].shape);
  const std::int64_t longest = std::max(sizes.queries, sizes.keys);
  const std::int64_t reach = std::min(window.value_or(longest), longest);
  std::int64_t count = 0;
  const std::int64_t offset = positioned ? sizes.keys - sizes.queries : 0;
  for (std::int64_t i = offset; i < offset + sizes.queries; ++i) {
    const std::int64_t end = std::min(i + (causal ? 1 : reach), sizes.keys);
    count += std::max<std::int64_t>(end - std::max<std::int64_t>(i - reach + 1, 0), 0);
  }
  return count * sizes.batch * sizes.heads;
}

SpecList Attention::infer(SpecSpan inputs) {
  check_attention_operands(inputs[0], inputs[1], inputs[2]);
  const Shape& query = inputs[0].shape;
  if (inputs.size() > 3 && inputs[3].dtype == DType::boolean) {
    check_fits_scores("mask", inputs[3].shape, query, inputs[1].shape);
    if (inputs[3].shape.back() != inputs[1].shape[1]) {
      throw ShapeError("attention: expected a mask for {} keys, got {}", inputs[1].shape[1], inputs[3].shape);
    }
  }
  const TensorSpec statistics{inputs[0].dtype, {query[0], query[2], query[1]}};
  return {{inputs[0].dtype, query.with(3, inputs[2].shape[3])}, statistics, statistics};
}

// Two products, and for softmax a comparison, a difference, an exponential, a sum and a quotient.
Cost Attention::cost(SpecSpan inputs, SpecSpan) const {
  return {pairs(inputs) * (2 * (inputs[0].shape[3] + inputs[2].shape[3]) + 5)};
}

Tensors Attention::vjp(const Backward& backward) const {
  Tensors inputs = backward.inputs.to_vector();
  const Tensors outputs = has_single_query(inputs[0].shape()) ? tinyml::apply(Attention{*this, true}, inputs)
                                                              : backward.outputs.to_vector();
  inputs.insert(inputs.end(), {outputs[0], outputs[1], outputs[2], backward.gradient(0)});
  return tinyml::apply(AttentionGrad{*this}, inputs);
}

// Five products, the scores' among them, the weights again (2) and the gradient of softmax (2).
Cost AttentionGrad::cost(SpecSpan inputs, SpecSpan) const {
  return {pairs(inputs) * (6 * inputs[0].shape[3] + 4 * inputs[2].shape[3] + 4)};
}

}  // namespace tinyml::detail
