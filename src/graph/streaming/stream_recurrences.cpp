// The ops whose steps depend on all earlier ones through a state of fixed size. Junk must leave that state alone.
#include <algorithm>
#include <utility>

#include "graph/control/loop_editor.hpp"
#include "graph/streaming/stream_builder.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/nn/recurrent_ops.hpp"
#include "ops/recognize.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::detail {
namespace {

/// Gives the loop one more sequence, of truths. Where one is false, the carried values stay as they are.
void skip_steps_on_request(LoopParts& loop, const NodeInfoPointer& info) {
  const ValueId is_real = loop.body.add_value({DType::boolean, {}});
  loop.sequences.push_back({.inner = is_real});
  for (LoopParts::Carried& each : loop.carried) {
    each.next = emit_ops(loop.body, loop.body.nodes, {is_real, each.next, each.current}, info,
                         fmt::format("stream/carried_{}", &each - loop.carried.data()),
                         [](TensorSpan x) { return where(x[0], x[1], x[2]); });
    each.sums = false;
  }
  loop.update_body();
}

}  // namespace

void StreamBuilder::add_running(const GraphNode& node, const AxisRule& rule) {
  if (const auto* const op = node.as<Recurrent>()) return add_recurrence(node, *op, rule);
  if (const auto* const op = node.as<Attention>()) return add_attention(node, *op, rule);
  if (const auto options = cumsum_options_of(*node.op)) return add_cumsum(node, options->exclusive, rule);
  if (node.as<Loop>() != nullptr) return add_scan(node);
  block(node, "it needs all earlier steps, which only recurrences, `scan`, `cumsum` and attention can keep");
}

Tensors StreamBuilder::run_from_kept_state(const GraphNode& node, const Op& op, Tensors operands, std::size_t first,
                                           std::size_t count) {
  const std::span<Tensor> initial = std::span(operands).subspan(first, count);
  const KeptState state{std::span<const Tensor>(initial)};
  std::ranges::copy(state.current(), initial.begin());
  Tensors outputs = trace_as(node, op, operands);
  state.keep(std::span<const Tensor>(outputs).subspan(1, count));
  return outputs;
}

void StreamBuilder::add_recurrence(const GraphNode& node, Recurrent op, const AxisRule& rule) {
  auto [operands, delay] = aligned_operands(node, rule.input_axes);
  require_up_to_date(node, delay);
  const Tensor x = operands.front();
  const bool repeats_outputs = op.has_mask && !op.zero_output_for_mask;
  const Tensor nothing = zeros({x.dim(0), operands[op.kernel_input(0) + 1].dim(0)}, x.dtype());
  if (!std::exchange(op.has_state, true))
    operands.insert(operands.begin() + static_cast<std::ptrdiff_t>(op.state_input(0)), op.states(), nothing);
  if (delay != 0) {
    const Steps steps{x, 1, x.dim(1), delay};
    const Tensor real = broadcast_to(real_steps(steps, clock_), x.shape().slice(0, 2));
    operands.front() = without_junk(steps, clock_);
    if (std::exchange(op.has_mask, true)) {
      operands.back() = operands.back() && real;
    } else {
      operands.push_back(real);
    }
  }
  Tensors outputs = run_from_kept_state(node, OpAdapter<Recurrent>(op), operands, op.state_input(0), op.states());

  if (repeats_outputs) {
    // A masked step repeats the last output, which may be of an earlier block.
    const Tensor& mask = operands[op.mask_input()];
    const KeptState last(nothing);
    const Tensor& earlier = last.current().front();
    Tensor& y = outputs.front();
    y = op.return_sequences ? where(expand_dims(cumsum(mask, 1) > 0, 2), y, expand_dims(earlier, 1))
                            : where(any(mask, 1, {.keepdims = true}), y, earlier);
    last.keep(op.return_sequences ? take(y, -1, 1) : y);
  }
  set_outputs(node, outputs, delay);
}

void StreamBuilder::add_scan(const GraphNode& node) {
  LoopParts loop = open_loop(node);
  constexpr std::size_t first_carried = 2;
  std::vector<int> axes(first_carried + loop.carried.size(), AxisRule::none);
  axes.resize(axes.size() + loop.sequences.size(), 0);
  auto [operands, delay] = aligned_operands(node, axes);
  require_up_to_date(node, delay);

  const std::int64_t count = values_[sequence_of(node)].count;
  operands.front() = full({}, static_cast<double>(count), operands.front().dtype());
  ControlOp base = *node.as<Loop>();
  for (std::size_t k = 1 + loop.carried.size(); k < base.outputs.size(); ++k) base.outputs[k].shape[0] = count;
  if (delay != 0 && !loop.carried.empty()) {
    skip_steps_on_request(loop, node.info);
    operands.insert(operands.begin() + std::ssize(axes), real_steps({.count = count, .delay = delay}, clock_));
  }
  const std::size_t carried = loop.carried.size();
  const OpAdapter<Loop> op(Loop{std::move(base), std::make_shared<const LoopParts>(std::move(loop))});
  set_outputs(node, run_from_kept_state(node, op, operands, first_carried, carried), delay);
}

void StreamBuilder::add_cumsum(const GraphNode& node, bool exclusive, const AxisRule& rule) {
  const auto [operands, delay] = aligned_operands(node, rule.input_axes);
  const int axis = rule.input_axis(0);
  const std::int64_t count = operands.front().dim(axis);
  // The total keeps the digits that the op's own has, so that a long stream does not drift.
  const DType dtype = part_.specs[node.outputs.front()].dtype;
  const DType wide = is_floating(dtype) ? DType::float64 : dtype;
  const Tensor x = cast(without_junk({operands.front(), axis, count, delay}, clock_), wide);
  const KeptState total(zeros(x.shape().with(axis, 1), wide));
  const Tensor sums = cumsum(concatenate({total.current().front(), x}, axis), axis);
  total.keep(slice(sums, axis, {.start = count}));
  set_outputs(node, cast(slice(sums, axis, exclusive ? Slice{0, count} : Slice{.start = 1}), dtype), delay);
}

}  // namespace tinyml::detail
