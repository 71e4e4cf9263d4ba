#include "tinyml/ops/key_value_cache.hpp"

#include <algorithm>
#include <limits>

#include "core/variables/transactions.hpp"
#include "core/variables/variable_data.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/shape/scatter_ops.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {

KeyValueCache::KeyValueCache(const KeyValueCacheOptions& options) {
  const std::int64_t value_width = options.value_width.value_or(options.width);
  if (std::min({options.capacity, options.key_heads, options.width, value_width, options.batch}) < 1 ||
      options.capacity > std::numeric_limits<std::int32_t>::max()) {
    throw ValueError("KeyValueCache: expected a positive capacity, key_heads, width, value_width and batch, got {}",
                     Shape{options.capacity, options.key_heads, options.width, value_width, options.batch});
  }
  if (!is_floating(options.dtype)) throw TypeError("KeyValueCache: expected a floating dtype, got {}", options.dtype);
  const detail::EagerScope eager;
  const NameScope scope(options.name);
  const auto state = [](const char* name, const Shape& shape, DType dtype) {
    return detail::VariableAccess::as_state(Variable(zeros(shape, dtype), {.name = name, .trainable = false}));
  };
  keys_ = state("keys", {options.batch, options.capacity, options.key_heads, options.width}, options.dtype);
  values_ = state("values", keys_.shape().with(3, value_width), options.dtype);
  length_ = state("length", {}, DType::int32);
}

Tensor KeyValueCache::attend(const Tensor& query, const Tensor& key, const Tensor& value,
                             DotProductAttentionOptions options, const CallSite& site) const {
  detail::check_attention_operands(query.spec(), key.spec(), value.spec());
  const std::int64_t count = query.dim(1);
  if (key.dtype() != keys_.dtype()) throw TypeError("KeyValueCache: it holds {}, got {}", keys_.dtype(), key.dtype());
  if (key.shape() != keys_.shape().with(1, count) || value.shape() != values_.shape().with(1, count)) {
    throw ShapeError("KeyValueCache: for the query {}, expected the key {} and the value {}, got {} and {}",
                     query.shape(), keys_.shape().with(1, count), values_.shape().with(1, count), key.shape(),
                     value.shape());
  }
  if (options.query_offset.defined()) throw ValueError("KeyValueCache: the query offset is the cache's own length");
  const std::int64_t capacity = keys_.shape()[1];
  if (count > capacity)
    throw IndexError("KeyValueCache: {} positions do not fit into a capacity of {}", count, capacity);

  const CallSite step = site.unnamed();
  options.is_causal = true;
  options.unseeing = UnseeingQuery::zeros;  // A mean would read the whole capacity, stale values and all.
  options.query_offset = length();
  const Tensor positions = detail::positions_from("KeyValueCache", options.query_offset, count, capacity, false, step);
  const Tensor keys = scatter_update(keys_.value(), positions, key, 1, step);
  const Tensor values = scatter_update(values_.value(), positions, value, 1, step);
  Tensor result = dot_product_attention(query, keys, values, options, site);
  const Tensor new_length = add(options.query_offset, count, step);
  const detail::JointAssignment together;
  keys_.assign(keys);
  values_.assign(values);
  length_.assign(new_length);
  return result;
}

void KeyValueCache::reset() const { length_.assign(zeros({}, DType::int32)); }

}  // namespace tinyml
