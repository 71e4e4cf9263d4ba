// The ops whose steps read a window of their input's. Each gets the steps that it needs, and pads nothing itself.
#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/passes/products.hpp"
#include "graph/streaming/stream_builder.hpp"
#include "ops/image/patches_op.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/nn/pooling_ops.hpp"
#include "ops/recognize.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail {
namespace {

/// The padding that no maximum shows.
double lowest_of_dtype(DType dtype) {
  if (is_floating(dtype)) return -HUGE_VAL;
  return visit_dtype(dtype, []<typename T>() { return static_cast<double>(std::numeric_limits<T>::lowest()); });
}

}  // namespace

void StreamBuilder::add_window(const GraphNode& node, const AxisRule& rule) {
  const AxisWindow& window = rule.window;
  const Steps& steps = values_[sequence_of(node)];
  if (const auto* const op = node.as<Attention>()) return add_attention(node, *op, rule);
  if (slices_of(*node.op)) return add_slice(node, window);
  if (steps.copies() != 1) return add_stepwise(node, rule);
  if (padding_of(*node.op)) return add_padding(node);
  if (concat_axis(*node.op)) return add_concatenation(node);
  if (const auto* const op = node.as<Convolution>()) {
    if (op->result == Convolution::Result::output) return add_convolution(node, *op, window);
    return add_transposed_convolution(node, *op, window);
  }
  if (const auto* const op = node.as<MaxPool>()) return add_pooling(node, *op, window);
  if (const auto* const op = node.as<AvgPool>()) return add_pooling(node, *op, window);
  if (const auto* const op = node.as<Patches>()) {
    Patches patches = *op;
    const int axis = steps.axis - op->first_axis(steps.chunk.rank());
    patches.before[axis] = patches.after[axis] = 0;
    const Reach reach = reach_of(node, window);
    return set_outputs(node, trace_op(node, patches, reach.steps), reach.delay);
  }
  add_other_window(node, rule);
}

StreamBuilder::Reach StreamBuilder::reach_of(const GraphNode& node, const AxisWindow& window, double padding) {
  const std::int64_t width = std::max<std::int64_t>(-window.first, 0);
  const std::int64_t first = window.first + width;
  const Steps steps = preceded_by(values_[node.inputs.front()], width, padding, clock_);
  const std::int64_t delay =
      std::max(steps.least_delay(first, window.count, window.stride), -place_of(node.outputs.front()).extra);
  return {stretch_of(steps, first - delay * window.stride, steps.count - window.stride + window.count, clock_), delay};
}

void StreamBuilder::add_padding(const GraphNode& node) {
  const AnyPadding padding = *padding_of(*node.op);
  Steps steps = values_[node.inputs.front()];
  std::vector<PadWidth> others;
  for (int axis = 0; axis < steps.chunk.rank(); ++axis)
    others.push_back(axis == steps.axis ? PadWidth() : PadWidth(padding.before[axis], padding.after[axis]));
  if (std::ranges::any_of(others, [](const PadWidth& width) { return width.before != 0 || width.after != 0; })) {
    steps.chunk = pad(steps.chunk, others, padding.options);
    if (steps.given.defined()) steps.given = pad(steps.given, others, padding.options);
  }
  const std::int64_t width = padding.before[steps.axis];
  values_[node.outputs.front()] = padding.options.mode == PadMode::constant
                                      ? preceded_by(steps, width, padding.options.constant_values, clock_)
                                      : mirrored(steps, width, padding.options.mode, clock_);
}

void StreamBuilder::add_concatenation(const GraphNode& node) {
  auto input = std::ranges::find(node.inputs, sequence_of(node));
  Steps steps = values_[*input];
  while (input != node.inputs.begin()) steps = preceded_by(steps, values_[*--input].chunk, clock_);
  values_[node.outputs.front()] = std::move(steps);
}

void StreamBuilder::add_slice(const GraphNode& node, const AxisWindow& window) {
  const ValueId output = node.outputs.front();
  Steps steps = values_[node.inputs.front()];
  std::vector<Slice> slices = *slices_of(*node.op);
  slices.resize(static_cast<std::size_t>(steps.chunk.rank()));
  Slice& time = slices[static_cast<std::size_t>(steps.axis)];
  time = {.step = window.stride};
  if (window.first == 0 && window.stride == 1 && steps.delay >= -place_of(output).extra) {
    steps.chunk = slice(steps.chunk, slices);
    if (steps.given.defined()) steps.given = slice(steps.given, slices);
    values_[output] = std::move(steps);
  } else if (steps.copies() != 1) {
    time.start = window.first;
    const Operands operands = aligned_operands(node, {}, window.stride);
    set_output(node, output, slice(operands.tensors.front(), slices), operands.delay / window.stride);
  } else {
    const Reach reach = reach_of(node, window);
    set_output(node, output, slice(reach.steps, slices), reach.delay);
  }
}

void StreamBuilder::add_convolution(const GraphNode& node, Convolution op, const AxisWindow& window) {
  const ConvShape shape = geometry_of(part_, node);
  const int time = values_[node.inputs.front()].axis - 1;
  op.padding = Padding::valid;
  op.pad_before = op.pad_after = {};
  for (auto axis = shape.axes.end() - op.strides.rank(); axis != shape.axes.end(); ++axis) {
    op.pad_before.push_back(axis->pad_before);
    op.pad_after.push_back(std::max<std::int64_t>(axis->reach(axis->output) - axis->pad_before - axis->input, 0));
  }
  op.pad_before[time] = op.pad_after[time] = 0;
  if (const Shape none = Shape::filled(op.strides.rank(), 0); op.pad_before == none && op.pad_after == none)
    op.pad_before = op.pad_after = {};
  const Reach reach = reach_of(node, window);
  set_outputs(node, trace_op(node, op, {reach.steps, values_[node.inputs[1]].chunk}), reach.delay);
}

void StreamBuilder::add_transposed_convolution(const GraphNode& node, Convolution op, const AxisWindow& window) {
  const Steps steps = preceded_by(values_[node.inputs.front()], -window.first, 0, clock_);
  const Tensor& filter = values_[node.inputs[1]].chunk;
  const int axis = steps.axis;
  const std::int64_t delay = steps.least_delay(0, window.count);
  Tensor x = stretch_of(steps, -delay, steps.count + window.count - 1, clock_);
  // The op may leave out the last outputs of its last step.
  const std::int64_t extra = place_of(node.outputs.front()).extra - place_of(node.inputs.front()).extra * window.spread;
  if (extra < 0) x = concatenate({x, zeros(x.shape().with(axis, 1), x.dtype())}, axis);
  if (!op.result_shape.empty()) op.result_shape[axis] = x.dim(axis) * window.spread + extra;
  const Tensor y = trace_op(node, op, {x, filter}).front();
  set_outputs(node, window.first == 0 ? y : slice(y, axis, {.start = -window.first * window.spread}),
              delay * window.spread);
}

template <typename Pool>
void StreamBuilder::add_pooling(const GraphNode& node, const Pool& op, const AxisWindow& window) {
  constexpr bool averages = std::is_same_v<Pool, AvgPool>;
  const Steps& steps = values_[node.inputs.front()];
  const Reach reach = reach_of(node, window, averages ? 0 : lowest_of_dtype(steps.chunk.dtype()));
  if (op.window.padding == Padding::valid) return set_outputs(node, trace_op(node, op, reach.steps), reach.delay);

  // One op pads all its axes or none, so time is pooled by itself.
  const int time = steps.axis - 1;
  const Shape ones = Shape::filled(op.window.pool_size.rank(), 1);
  const Pool along{{{ones.with(time, window.count), ones.with(time, window.stride), Padding::valid}}};
  const Pool across{{{op.window.pool_size.with(time, 1), op.window.strides.with(time, 1), op.window.padding}}};
  Tensor y = trace_op(node, along, reach.steps).front();
  if (ones.rank() > 1) y = tinyml::apply(across, y);
  if (averages && window.first < 0) {
    // The padding does not count.
    const std::int64_t count = y.dim(steps.axis);
    const Tensor ends = clock_.indices(count, -reach.delay, count) * window.stride + (window.first + window.count);
    y = y * laid_along(window.count / cast(clip(ends, 1, window.count), y.dtype()), steps.axis, y.rank());
  }
  set_outputs(node, y, reach.delay);
}

/// For an op of which only the rule is known.
void StreamBuilder::add_other_window(const GraphNode& node, const AxisRule& rule) {
  const AxisWindow& window = rule.window;
  if (window.first < 0) block(node, "its window reads padding, whose values only the op knows; use `pad` before it");
  const bool keeps_ends =
      place_of(node.outputs.front()).extra * window.stride >= place_of(sequence_of(node)).extra * window.spread;
  if (window.first + window.count <= window.stride && (keeps_ends || rule.holds_size)) return add_stepwise(node, rule);
  const auto inputs_with_steps =
      std::ranges::count_if(rule.input_axes, [](int axis) { return axis != AxisRule::none; });
  if (window.spread != 1 || rule.holds_size || rule.input_axis(0) == AxisRule::none || inputs_with_steps != 1)
    block(node,
          "its windows overlap, and it spreads them, holds their number, or has them in another input than its first");

  // The op itself skips the steps before `first`.
  const Reach reach = reach_of(node, {.count = window.first + window.count, .stride = window.stride});
  Tensors inputs = tensors_of(node);
  inputs.front() = reach.steps;
  set_outputs(node, trace_as(node, *node.op, inputs), reach.delay);
}

}  // namespace tinyml::detail
