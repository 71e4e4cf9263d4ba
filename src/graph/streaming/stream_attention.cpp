// Self-attention, which keeps the keys and values of its window, or all of them up to a capacity.
#include <algorithm>

#include "graph/streaming/stream_builder.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/shape/scatter_ops.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml::detail {
namespace {

/// The query, the key and the value have their steps on axis 1, and the mask that follows them on axis 3.
constexpr std::size_t attention_mask_input = 3;

Steps steps_of_attention(const Tensors& inputs, std::size_t input, std::int64_t delay) {
  return {inputs[input], input == attention_mask_input ? 3 : 1, inputs.front().dim(1), delay};
}

}  // namespace

void StreamBuilder::add_attention(const GraphNode& node, Attention op, const AxisRule& rule) {
  Operands operands = aligned_operands(node, rule.input_axes);
  for (std::size_t i = 1; i < operands.tensors.size(); ++i)
    operands.tensors[i] = without_junk(steps_of_attention(operands.tensors, i, operands.delay), clock_);
  op.positioned = true;
  if (!op.window) op.window = options_.attention_window;
  op.window ? attend_in_window(node, op, operands) : attend_to_cache(node, op, operands);
}

void StreamBuilder::attend_in_window(const GraphNode& node, Attention op, const Operands& operands) {
  if (*op.window > INT32_MAX) block(node, fmt::format("its window of {} steps is too long to keep", *op.window));
  const std::int64_t count = operands.tensors.front().dim(1);
  const std::int64_t before = *op.window - 1;
  const std::int64_t after = op.causal ? 0 : before;
  const std::int64_t delay = operands.delay + after;
  const std::int64_t keys = before + count + after;
  Tensors inputs;
  for (std::size_t i = 0; i < operands.tensors.size(); ++i) {
    inputs.push_back(stretch_of(steps_of_attention(operands.tensors, i, operands.delay),
                                i == 0 ? -delay : -delay - before, i == 0 ? count : keys, clock_));
  }
  // A mask of the model's own is false before the start already.
  if (!std::exchange(op.masked, true))
    inputs.push_back(laid_along(clock_.indices(count, -delay - before, keys) >= 0, 3, 4));
  inputs.push_back(arange(count, DType::int64) + before);
  set_outputs(node, trace_op(node, op, inputs), delay);
}

void StreamBuilder::attend_to_cache(const GraphNode& node, Attention op, const Operands& operands) {
  const std::int64_t count = operands.tensors.front().dim(1);
  if (count > options_.attention_capacity) {
    block(node, fmt::format("it gets blocks of {} steps, more than the attention_capacity of {}", count,
                            options_.attention_capacity));
  }
  // The junk before the first step takes rows too.
  const std::int64_t rows = options_.attention_capacity + operands.delay;
  const Tensor positions = positions_from("the stream has reached its attention_capacity", clock_.steps_before(count),
                                          count, rows, false, {});
  Tensors inputs = operands.tensors;
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const int axis = steps_of_attention(inputs, i, operands.delay).axis;
    const KeptState cache(zeros(inputs[i].shape().with(axis, rows), inputs[i].dtype()));
    inputs[i] = scatter_update(cache.current().front(), positions, inputs[i], axis);
    cache.keep(inputs[i]);
  }
  if (operands.delay != 0 && !std::exchange(op.masked, true))
    inputs.push_back(laid_along(arange(rows, DType::int64) >= operands.delay, 3, 4));
  inputs.push_back(positions);
  set_outputs(node, trace_op(node, op, inputs), operands.delay);
}

}  // namespace tinyml::detail
