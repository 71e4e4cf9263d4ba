// Attention as two products and a softmax.
#include <limits>
#include <numbers>

#include "ops/nn/attention_op.hpp"
#include "ops/shape/counted_entries.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail {

Tensor keys_in_reach(const Tensor& queries, const Tensor& keys, bool causal, std::optional<std::int64_t> window) {
  const Tensor behind = expand_dims(queries, 1) - keys;
  const Tensor near = behind >= (causal ? 0 : 1 - window.value_or(1));
  return window ? near && behind < *window : near;
}

Tensors Attention::decompose(TensorSpan inputs) const {
  const Tensor& query = inputs[0];
  const Tensor& key = inputs[1];
  if (dropout > 0 || query.size() == 0 || key.size() == 0) return {};
  const std::int64_t group = query.dim(2) / key.dim(2);
  const auto for_each_head = [&](const Tensor& shared) { return group == 1 ? shared : repeat(shared, group, 2); };
  Tensor visible = masked ? inputs[3] : Tensor();
  if (causal || window) {
    const Tensor places = positioned ? cast(inputs[positions_input()], DType::int32) + 1 : counted_entries(query, 1);
    const Tensor near = keys_in_reach(places, counted_entries(key, 1), causal, window);
    visible = masked ? visible && near : near;
  }
  const auto where_visible = [&](const Tensor& values, double otherwise) {
    return visible.defined() ? where(visible, values, otherwise) : values;
  };
  const Tensor scores =
      where_visible(matmul(swapaxes(query, 1, 2), transpose(for_each_head(key), {0, 2, 3, 1})) * scale, -1e30);
  const Tensor weights = where_visible(softmax(scores), 0);
  const Tensor output = swapaxes(matmul(weights, swapaxes(for_each_head(inputs[2]), 1, 2)), 1, 2);
  // The weight of the largest score is the normalizer itself.
  const Tensor normalizers = max(weights, -1);
  return {output, where(normalizers == 0, std::numeric_limits<float>::lowest(), max(scores, -1) * std::numbers::log2e),
          normalizers};
}

}  // namespace tinyml::detail
