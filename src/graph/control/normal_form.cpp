// Finds the counters, sequences and stacks in a loop that was written with plain ops.
#include <algorithm>

#include "autograd/backward.hpp"
#include "graph/control/array_write.hpp"
#include "graph/control/loop_editor.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/shape/gather_ops.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

bool is_int32_scalar(const TensorSpec& spec) { return spec == TensorSpec{DType::int32, {}}; }

bool holds_int32(const Tensor& constant, std::int32_t value) {
  return constant.defined() && is_int32_scalar(constant.spec()) && constant.item<std::int32_t>() == value;
}

/// Whether `value` is `base` + 1.
bool is_successor(const Graph& body, const ValueUses& uses, ValueId value, ValueId base) {
  const GraphNode& node = body.nodes[uses.producer[value]];
  const auto* op = node.as<Elementwise>();
  if (op == nullptr || op->function != Elementwise::Function::add) return false;
  const ValueId other = node.inputs[0] == base ? node.inputs[1] : node.inputs[0];
  return std::ranges::count(node.inputs, base) == 1 && holds_int32(constant_in(body, uses, other), 1);
}

void replace_counters(LoopEditor& loop) {
  for (std::size_t k = loop.carried.size(); k-- > 0 && !loop.reverse;) {
    const LoopParts::Carried counter = loop.carried[k];
    if (!holds_int32(loop.outer_constant(counter.initial), 0) ||
        !is_successor(loop.body, ValueUses(loop.body), counter.next, counter.current)) {
      continue;
    }
    loop.carried.erase(loop.carried.begin() + static_cast<std::ptrdiff_t>(k));
    replace_uses(loop.body, counter.current, loop.index);
    for (LoopParts::Carried& each : loop.carried) each.next = each.next == counter.current ? loop.index : each.next;
    for (LoopParts::Link& link : loop.stacks) link.inner = link.inner == counter.current ? loop.index : link.inner;
    emit_alias(loop.after, loop.trips, counter.last);
    loop.update_body();
  }
}

void replace_bound(LoopEditor& loop) {
  if (loop.proceed == no_index) return;
  const ValueUses uses(loop.body);
  const GraphNode& test = loop.body.nodes[uses.producer[loop.proceed]];
  const auto* op = test.as<Elementwise>();
  const bool is_less = op != nullptr && op->function == Elementwise::Function::less;
  if (!is_less && (op == nullptr || op->function != Elementwise::Function::greater)) return;
  const std::size_t smaller = is_less ? 0 : 1;
  if (!is_successor(loop.body, uses, test.inputs[smaller], loop.index)) return;
  const ValueId bound = loop.outside(uses, test.inputs[1 - smaller]);
  if (bound == no_index) return;

  // The test comes after a step, so it cannot prevent the first.
  const auto fewer = [](TensorSpan x) { return minimum(x[0], maximum(x[1], 1)); };
  const Tensors known{loop.outer_constant(loop.count), loop.outer_constant(bound)};
  const EagerScope eager;
  loop.count = known[0].defined() && known[1].defined()
                   ? emit_constant(loop.outer, loop.before, fewer(known))
                   : emit_ops(loop.outer, loop.before, {loop.count, bound}, loop.info, "count", fewer);
  loop.proceed = no_index;
  loop.update_body();
}

void find_sequences(LoopEditor& loop) {
  for (GraphNode& node : loop.body.nodes) {
    const std::optional<int> axis = node.kind == GraphNode::Kind::op ? gather_axis(*node.op) : std::nullopt;
    const LoopParts::Link* source = axis ? LoopEditor::find(loop.invariants, node.inputs[0]) : nullptr;
    if (source == nullptr || node.inputs[1] != loop.index) continue;
    ValueId sequence = source->outer;
    if (*axis != 0) {
      sequence = emit_ops(loop.outer, loop.before, {sequence}, node.info, "all_steps",
                          [&](TensorSpan x) { return moveaxis(x[0], *axis, 0); });
    }
    loop.sequences.push_back({sequence, node.outputs.front()});
    loop.sequences.back().replace(node);
  }
  loop.update_body();
}

void find_stacks(LoopEditor& loop) {
  const ValueUses uses(loop.body);
  std::erase_if(loop.carried, [&](const LoopParts::Carried& array) {
    const std::size_t writer = uses.sole_consumer(array.current);
    if (writer == no_index || writer != uses.producer[array.next]) return false;
    GraphNode& write = loop.body.nodes[writer];
    const Tensor initial = loop.outer_constant(array.initial);
    if (write.as<ArrayWrite>() == nullptr || write.inputs[1] != loop.index || !uses.consumers[array.next].empty() ||
        std::ranges::count(loop.body.outputs, array.next) != 1 || !initial.defined() || !is_zeros_view(initial)) {
      return false;
    }
    loop.stacks.push_back({array.last, write.inputs[2]});
    loop.stacks.back().replace(write);
    return true;
  });
  loop.update_body();
}

}  // namespace

void normalize_loop(LoopEditor& loop) {
  replace_counters(loop);
  replace_bound(loop);
  find_sequences(loop);
  find_stacks(loop);

  const ValueUses uses(loop.body);
  std::erase_if(loop.invariants, [&](const LoopParts::Link& link) { return uses.is_unused(link.inner); });
  loop.update_body();
}

}  // namespace tinyml::detail
