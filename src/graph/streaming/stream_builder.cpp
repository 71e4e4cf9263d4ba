// The walk over the nodes, and the ops that need no steps but their own.
#include "graph/streaming/stream_builder.hpp"

#include <algorithm>
#include <numeric>

#include "graph/control/control_ops.hpp"
#include "ops/recognize.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml::detail {
namespace {

/// The inputs and variables of `part`, with the specs of one block.
Graph sources_of_stream(const Graph& part, const std::vector<TensorSpec>& blocks) {
  Graph sources{.nodes = {}, .specs = part.specs, .inputs = part.inputs, .outputs = {}, .assignments = {}};
  for (std::size_t i = 0; i < blocks.size(); ++i) sources.specs[part.inputs[i]] = blocks[i];
  for (const GraphNode& node : part.nodes) {
    if (node.kind != GraphNode::Kind::input && node.kind != GraphNode::Kind::variable) continue;
    const std::shared_ptr<NodeInfo> info = std::make_shared<NodeInfo>(*node.info);
    info->output_specs = {sources.specs[node.outputs.front()]};
    sources.nodes.emplace_back(node).info = info;
  }
  return sources;
}

std::string_view name_of_traced(const GraphNode& node) {
  return node.info == nullptr ? std::string_view() : node.info->name;
}

/// The chunk as an operand of `node`. Junk must not make a run fail, so an op that checks indices gets 0 in its place.
Tensor operand_for(const GraphNode& node, const Steps& steps, StreamClock& clock) {
  const std::int64_t junk = steps.delay + steps.lead;
  if (junk <= 0 || !node.op->traits().checks_values || is_floating(steps.chunk.dtype())) return steps.chunk;
  return for_each_copy(steps.chunk, steps.axis, steps.copies(), [&](const Tensor& one, int axis) {
    return without_junk({one, axis, steps.count, junk}, clock);
  });
}

}  // namespace

StreamBuilder::StreamBuilder(const Graph& part, const AxisAnswer& answer, const std::vector<TensorSpec>& blocks,
                             const StreamOptions& options)
    : part_(part),
      answer_(answer),
      options_(options),
      uses_(part),
      builder_(sources_of_stream(part, blocks)),
      values_(part.specs.size()) {}

Stream StreamBuilder::build() && {
  const ModesGuard guard(builder_.tracing_modes());
  for (const GraphNode& node : part_.nodes) {
    const ValueId value = node.outputs.front();
    const std::string_view name = name_of_traced(node);
    if (node.kind == GraphNode::Kind::op) {
      const NameScope scope(fmt::format("{}/stream", name), {.absolute = true});
      add_node(node);
    } else if (node.kind == GraphNode::Kind::constant) {
      std::optional<NameScope> scope;
      if (const std::size_t end = name.rfind('/'); end != std::string_view::npos)
        scope.emplace(name.substr(0, end), NameScope::Options{.absolute = true});
      static_cast<void>(builder_.value_of(values_[value].chunk = node.constant));
    } else {
      set_output(node, value, builder_.placeholder_for(value), 0);
    }
  }

  const NameScope scope("stream", {.absolute = true});
  Tensors results;
  std::vector<std::int64_t> delays;
  for (const ValueId value : part_.outputs) {
    Steps steps = value == no_index ? Steps() : values_[value];
    if (value != no_index && is_sequence(value)) steps = delayed(steps, steps.least_delay(), clock_);
    results.push_back(without_junk(steps, clock_));
    delays.push_back(steps.delay);
  }
  for (const auto& [variable, value] : part_.assignments) {
    if (!is_as_traced(value))
      block(part_.nodes[uses_.producer[value]], "a variable is assigned steps that a run has late, or only in part");
    builder_.assign(variable, values_[value].chunk);
  }
  return {builder_.finish(results), std::move(delays)};
}

void StreamBuilder::add_node(const GraphNode& node) {
  const bool is_followed =
      std::ranges::any_of(node.outputs, [&](ValueId value) { return answer_.values[value].has_value(); });
  if (!is_followed || sequence_of(node) == no_index) return add_unfollowed(node);
  const auto found = answer_.rules.find(node.outputs.front());
  if (found == answer_.rules.end()) return add_control(node);
  const AxisRule& rule = found->second;
  switch (rule.kind) {
    case AxisRule::Kind::apart: return add_stepwise(node, rule);
    case AxisRule::Kind::regrouped: return add_reshape(node);
    case AxisRule::Kind::running: return add_running(node, rule);
    case AxisRule::Kind::window: break;
  }
  is_sequence(node.outputs.front()) ? add_window(node, rule) : add_end(node);
}

/// For a node that reads no sequence, or that only changes a variable, and so takes each block by itself.
void StreamBuilder::add_unfollowed(const GraphNode& node) {
  for (const ValueId value : node.inputs) {
    if (!is_as_traced(value))
      block(node, "it changes a variable, and reads steps that a run has late, or only in part");
  }
  set_outputs(node, trace_as(node, *node.op, tensors_of(node)), 0);
}

void StreamBuilder::add_stepwise(const GraphNode& node, const AxisRule& rule) {
  if (slices_of(*node.op)) return add_slice(node, {});
  if (pass_lead_on(node, rule)) return;
  Operands operands = aligned_operands(node, rule.input_axes, rule.window.stride);
  for (std::size_t i = 0; rule.holds_size && i < node.inputs.size(); ++i) {
    if (rule.input_axis(i) != AxisRule::none)
      operands.tensors[i] = at_traced_size(node, node.inputs[i], operands.tensors[i], rule.input_axis(i));
  }
  set_outputs(node, trace_as(node, *node.op, operands.tensors),
              operands.delay / rule.window.stride * rule.window.spread);
}

/// If all inputs with steps have the same kind of lead, the outputs get one too, and nothing has to wait for it.
bool StreamBuilder::pass_lead_on(const GraphNode& node, const AxisRule& rule) {
  const Steps& first = values_[sequence_of(node)];
  if (first.lead == 0 || rule.kind != AxisRule::Kind::apart || rule.holds_size || rule.draws || node.is_stateful())
    return false;
  Tensors leads = tensors_of(node);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (rule.input_axis(i) == AxisRule::none) continue;
    const Steps& steps = values_[node.inputs[i]];
    if (steps.lead != first.lead || steps.delay != first.delay || steps.mode != first.mode) return false;
    leads[i] = steps.given;
  }
  const Tensors chunks =
      trace_as(node, *node.op,
               transformed(node.inputs, [&](ValueId value) { return operand_for(node, values_[value], clock_); }));
  const TensorList given = first.given.defined() ? apply_op(*node.op, leads, {}) : TensorList(chunks.size());
  for (std::size_t k = 0; k < chunks.size(); ++k)
    values_[node.outputs[k]] = {chunks[k], rule.output_axis(k), first.count, first.delay, first.lead,
                                given[k],  first.mode};
  return true;
}

void StreamBuilder::add_reshape(const GraphNode& node) {
  const ValueId output = node.outputs.front();
  const AxisPlace& place = place_of(output);
  const std::int64_t copies = answer_.values[output]->copies;
  const Shape& shape = part_.specs[output].shape;
  Steps steps = values_[node.inputs.front()];
  if (steps.count != place.inner || copies != 1) {
    // No step of the output may be part junk.
    const std::int64_t unit = steps.count / std::gcd(steps.count, place.inner);
    steps = delayed(steps, next_multiple(steps.least_delay(), unit), clock_);
    steps.delay = steps.delay / unit * (place.inner / (steps.count / unit));
  }
  if (steps.given.defined()) steps.given = reshape(steps.given, shape.with(place.axis, steps.lead));
  steps.chunk = trace_as(node, *reshape_op(shape.with(place.axis, copies * place.inner)), steps.chunk).front();
  steps.axis = place.axis;
  steps.count = place.inner;
  values_[output] = std::move(steps);
}

/// For a loop or a branch with the steps inside. It runs as it was traced, on steps that start where a block does.
void StreamBuilder::add_control(const GraphNode& node) {
  std::int64_t blocks = 0;
  for (const ValueId value : node.inputs) {
    const Steps& steps = values_[value];
    if (is_sequence(value)) blocks = std::max(blocks, next_multiple(steps.least_delay(), steps.count) / steps.count);
  }
  Tensors inputs = tensors_of(node);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_sequence(node.inputs[i])) continue;
    const Steps& steps = values_[node.inputs[i]];
    const Tensor late = operand_for(node, delayed(steps, blocks * steps.count, clock_), clock_);
    inputs[i] = at_traced_size(node, node.inputs[i], late, steps.axis);
  }
  const Tensors outputs = trace_as(node, *node.op, inputs);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const ValueId value = node.outputs[k];
    set_output(node, value, outputs[k], is_sequence(value) ? blocks * place_of(value).inner : 0);
  }
}

/// For an op that takes the first or the last steps.
void StreamBuilder::add_end(const GraphNode& node) {
  const ValueId input = node.inputs.front();
  const Steps steps = delayed(values_[input], values_[input].least_delay(), clock_);
  const bool is_last = answer_.values[node.outputs.front()]->flow.kind == AxisFlow::Kind::latest;
  if (!is_last && steps.delay != 0) block(node, "it takes the first steps of a sequence that comes with a delay");
  require_up_to_date(node, steps.delay);
  set_outputs(node, trace_as(node, *node.op, at_traced_size(node, input, steps.chunk, steps.axis, is_last)), 0);
}

bool StreamBuilder::is_sequence(ValueId value) const {
  return answer_.values[value] && answer_.values[value]->flow.kind == AxisFlow::Kind::along;
}

bool StreamBuilder::is_as_traced(ValueId value) const {
  const Steps& steps = values_[value];
  return steps.delay == 0 && steps.lead == 0 && steps.chunk.spec() == part_.specs[value];
}

ValueId StreamBuilder::sequence_of(const GraphNode& node) const {
  const auto found = std::ranges::find_if(node.inputs, [&](ValueId value) { return is_sequence(value); });
  return found == node.inputs.end() ? no_index : *found;
}

Tensors StreamBuilder::tensors_of(const GraphNode& node) const {
  return transformed(node.inputs, [&](ValueId value) { return values_[value].chunk; });
}

StreamBuilder::Operands StreamBuilder::aligned_operands(const GraphNode& node, std::span<const int> axes,
                                                        std::int64_t unit) {
  Operands operands{tensors_of(node)};
  for (const ValueId value : node.inputs) {
    if (is_sequence(value))
      operands.delay = std::max(operands.delay, next_multiple(values_[value].least_delay(), unit));
  }
  const Steps& model = values_[sequence_of(node)];
  const std::int64_t count = model.count;
  // What is no sequence and still has the axis is the same in each block, so a delay only turns it round.
  const auto one_block = [&](const Tensor& x, int axis) {
    if (x.dim(axis) < count) block(node, depends_on_size);
    const Tensor first = x.dim(axis) == count ? x : slice(x, axis, {0, count});
    return operands.delay % count == 0 ? first : roll(first, operands.delay % count, axis);
  };
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    Tensor& x = operands.tensors[i];
    if (is_sequence(node.inputs[i])) {
      x = operand_for(node, delayed(values_[node.inputs[i]], operands.delay, clock_), clock_);
    } else if (i < axes.size() && axes[i] != AxisRule::none) {
      x = for_each_copy(x, axes[i], model.copies(), one_block);
    }
  }
  return operands;
}

Tensor StreamBuilder::at_traced_size(const GraphNode& node, ValueId value, const Tensor& x, int axis,
                                     bool in_front) const {
  const std::int64_t copies = answer_.values[is_sequence(value) ? value : sequence_of(node)]->copies;
  const std::int64_t missing = (part_.specs[value].shape[axis] - x.dim(axis)) / copies;
  if (missing < 0) block(node, depends_on_size);
  if (missing == 0) return x;
  return for_each_copy(x, axis, copies, [&](const Tensor& one, int along) {
    std::vector<PadWidth> widths(static_cast<std::size_t>(one.rank()));
    widths[static_cast<std::size_t>(along)] = {in_front ? missing : 0, in_front ? 0 : missing};
    return pad(one, widths);
  });
}

void StreamBuilder::set_outputs(const GraphNode& node, TensorSpan outputs, std::int64_t delay) {
  for (std::size_t k = 0; k < node.outputs.size(); ++k) set_output(node, node.outputs[k], outputs[k], delay);
}

void StreamBuilder::set_output(const GraphNode& node, ValueId value, const Tensor& x, std::int64_t delay) {
  values_[value].chunk = x;
  if (!is_sequence(value)) return;
  const AxisPlace& place = place_of(value);
  const std::int64_t copies = answer_.values[value]->copies;
  if (x.dim(place.axis) < copies * place.inner) block(node, "it gives fewer steps than its axis rule says");
  const auto first_steps = [&](const Tensor& one, int axis) { return slice(one, axis, {0, place.inner}); };
  const bool has_more = x.dim(place.axis) > copies * place.inner;
  const Steps steps{has_more ? for_each_copy(x, place.axis, copies, first_steps) : x, place.axis, place.inner, delay};
  values_[value] = delayed(steps, std::max(delay, -place.extra), clock_);
}

void StreamBuilder::require_up_to_date(const GraphNode& node, std::int64_t delay) const {
  if (delay == -place_of(sequence_of(node)).extra) return;
  for (const ValueId value : node.outputs) {
    const bool is_read = !uses_.consumers[value].empty() || std::ranges::count(part_.outputs, value) != 0;
    if (is_read && answer_.values[value] && answer_.values[value]->flow.kind == AxisFlow::Kind::latest)
      block(node, "it gives a value for the sequence so far, whose last steps depend on padding or on later ones");
  }
}

Tensors StreamBuilder::trace_as(const GraphNode& node, const Op& op, TensorSpan inputs) {
  SpecList specs;
  for (const Tensor& input : inputs) specs.push_back(input.spec());
  const SpecList results = op.infer(specs);
  const std::shared_ptr<NodeInfo> info = modes().namer->describe(op, specs, results, {});
  if (node.info != nullptr) {
    info->name = node.info->name;
    info->frames = node.info->frames;
  }
  const TensorList outputs = builder_.trace(op, inputs, info, nullptr);
  return {outputs.begin(), outputs.end()};
}

void StreamBuilder::block(const GraphNode& node, std::string_view reason) {
  throw AxisBlocked({node, std::string(reason)});
}

}  // namespace tinyml::detail
