#include "graph/streaming/streaming.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "graph/axes/axis_analysis.hpp"
#include "graph/control/loop_editor.hpp"
#include "graph/passes/passes.hpp"
#include "graph/passes/products.hpp"
#include "ops/nn/recurrent_ops.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

/// The trace that stands for the whole sequence has about so many steps, and at least three blocks. Code that turns a
/// position into a constant shows there, unless all positions up to here give the same.
constexpr std::int64_t whole_sequence_steps = 1024;

struct StreamInput {
  TensorSpec block;
  bool has_time = false;
  bool is_open = false;
};

/// Axis 1 is time in the inputs that leave it open. If none does, it is in the first, and in the sequences as long.
std::vector<StreamInput> stream_inputs(const std::vector<TensorSpec>& blocks, const std::vector<TensorSpec>& declared) {
  std::vector<StreamInput> inputs;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const bool is_open =
        blocks[i].rank() > 1 && i < declared.size() && declared[i].rank() > 1 && declared[i].shape[1] == open_dim;
    inputs.push_back({blocks[i], is_open, is_open});
  }
  const TensorSpec& first = blocks.front();
  if (first.rank() < 2 || std::ranges::any_of(inputs, &StreamInput::is_open)) return inputs;
  for (StreamInput& input : inputs) {
    const bool is_sequence = input.block.rank() >= std::min(first.rank(), 3) || !is_floating(input.block.dtype);
    input.has_time = input.block.rank() > 1 && is_sequence && input.block.shape[1] == first.shape[1];
  }
  return inputs;
}

/// State that starts from `initial` in a stream's first run, and afterwards from what the run before it kept.
/// Make it under tracing.
class KeptState {
 public:
  explicit KeptState(TensorSpan initial);

  [[nodiscard]] const Tensors& current() const { return current_; }
  void keep(TensorSpan next) const;

 private:
  Variables variables_;
  Variable started_;  ///< Only if a run computes the initial state.
  Tensors current_;
};

KeptState::KeptState(TensorSpan initial) {
  for (const Tensor& start : initial) {
    variables_.emplace_back(start.has_value() ? start : zeros_like(start), VariableOptions{"stream_state", false});
    if (!start.has_value() && !started_.defined()) started_ = Variable(scalar(false), {"stream_started", false});
    const Tensor kept = variables_.back().value();
    current_.push_back(start.has_value() ? kept : where(started_.value(), kept, start));
  }
}

void KeptState::keep(TensorSpan next) const {
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    const DType dtype = variables_[i].dtype();
    variables_[i].assign(next[i].dtype() == dtype ? next[i] : cast(next[i], dtype));
  }
  if (started_.defined()) started_.assign(scalar(true));
}

/// Appends to `nodes` what `body` does with the inputs of `node`. Its results become the outputs of `node`.
void append_in_place_of(const GraphNode& node, FunctionRef<Tensors(TensorSpan)> body, Graph& graph,
                        std::vector<GraphNode>& nodes) {
  const SpecList specs = graph.specs_of(node.inputs);
  Graph part = trace_call(body, Signature(specs.begin(), specs.end())).graph;
  std::vector<ValueId> outer(part.specs.size(), no_index);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) outer[part.inputs[i]] = node.inputs[i];
  for (std::size_t i = 0; i < node.outputs.size(); ++i) outer[part.outputs[i]] = node.outputs[i];
  for (ValueId value = 0; value < outer.size(); ++value) {
    if (outer[value] == no_index) outer[value] = graph.add_value(part.specs[value]);
  }
  for (GraphNode& added : part.nodes) {
    if (added.kind == GraphNode::Kind::input) continue;
    for (ValueId& value : added.inputs) value = outer[value];
    for (ValueId& value : added.outputs) value = outer[value];
    nodes.push_back(std::move(added));
  }
  for (const Graph::Assignment& each : part.assignments)
    graph.assignments.push_back({each.variable, outer[each.value]});
}

/// The convolution, with the last inputs of the run before in place of the zeros before the first step of `time`.
Tensors convolve_with_past(Convolution op, const ConvShape& shape, int time, TensorSpan inputs) {
  op.padding = Padding::valid;
  op.pad_before = op.pad_after = {};
  for (auto axis = shape.axes.end() - op.strides.rank(); axis != shape.axes.end(); ++axis) {
    op.pad_before.push_back(axis->pad_before);
    op.pad_after.push_back(std::max<std::int64_t>(axis->reach(axis->output) - axis->pad_before - axis->input, 0));
  }
  const Tensor& x = inputs[0];
  const KeptState past(zeros(x.shape().with(time, std::exchange(op.pad_before[time - 1], 0)), x.dtype()));
  const Tensor joined = concatenate({past.current().front(), x}, time);
  past.keep(slice(joined, time, {.start = x.dim(time)}));
  return {tinyml::apply(op, {joined, inputs[1]})};
}

/// Runs `op` from kept state in place of `count` inputs from `first` on, and keeps its outputs from the second on.
Tensors run_from_kept_state(const Op& op, Tensors operands, std::size_t first, std::size_t count) {
  const std::span<Tensor> initial = std::span(operands).subspan(first, count);
  const KeptState state{std::span<const Tensor>(initial)};
  std::ranges::copy(state.current(), initial.begin());
  const TensorList outputs = apply_op(op, operands, {});
  state.keep(std::span(outputs).subspan(1, count));
  return {outputs.begin(), outputs.end()};
}

Tensors recur_from_kept_state(Recurrent op, Tensors operands) {
  const Tensor nothing = zeros({operands[0].dim(0), operands[op.kernel_input(0) + 1].dim(0)}, operands[0].dtype());
  if (!std::exchange(op.has_state, true))
    operands.insert(operands.begin() + static_cast<std::ptrdiff_t>(op.state_input(0)), op.states(), nothing);
  Tensors outputs = run_from_kept_state(OpAdapter<Recurrent>(op), operands, op.state_input(0), op.states());
  if (!op.has_mask || op.zero_output_for_mask) return outputs;

  // A masked step repeats the last output, which may be of an earlier block.
  const Tensor& mask = operands[op.mask_input()];
  const KeptState last(nothing);
  const Tensor& earlier = last.current().front();
  Tensor& y = outputs.front();
  y = op.return_sequences ? where(expand_dims(cumsum(mask, 1) > 0, 2), y, expand_dims(earlier, 1))
                          : where(any(mask, 1, {.keepdims = true}), y, earlier);
  last.keep(op.return_sequences ? take(y, -1, 1) : y);
  return outputs;
}

[[noreturn]] void refuse_to_stream(const GraphNode& node, std::string_view reason) {
  const auto* const recurrent = node.as<Recurrent>();
  const auto* const convolution = node.as<Convolution>();
  if (recurrent != nullptr && (recurrent->directions != 1 || recurrent->reverse[0])) reason = "it goes backwards";
  if (convolution != nullptr && convolution->result != Convolution::Result::output)
    reason = "it is a transposed convolution whose windows overlap";
  throw ValueError("cannot stream '{}' along axis 1: {}", node.info == nullptr ? "the model" : node.info->name, reason);
}

/// The outputs of a node that looks back along an axis of its input, from its inputs and what it has kept.
Tensors run_with_state(const Graph& graph, const GraphNode& node, int axis, const Tensors& inputs) {
  if (const auto* const op = node.as<Convolution>())
    return convolve_with_past(*op, geometry_of(graph, node), axis, inputs);
  if (const auto* const op = node.as<Recurrent>()) return recur_from_kept_state(*op, inputs);
  if (const auto* const op = node.as<Loop>())
    return run_from_kept_state(*node.op, inputs, 2, op->parts->carried.size());
  refuse_to_stream(node, "it needs earlier steps, which only convolutions, recurrences and `scan` can keep");
}

void keep_state(Graph& graph, const std::vector<AxisAnswer::LookingBack>& looking_back) {
  std::map<ValueId, int> axes;
  for (const auto& [output, axis] : looking_back) axes.emplace(output, axis);
  const ValueUses uses(graph);
  std::vector<GraphNode> nodes;
  for (const GraphNode& node : graph.nodes) {
    const auto found = axes.find(node.outputs.front());
    if (found == axes.end()) {
      nodes.push_back(node);
      continue;
    }
    const std::string_view name = node.info == nullptr ? std::string_view() : node.info->name;
    const NameScope scope(name.substr(0, name.rfind('/')), {.absolute = true});
    const auto run = [&](TensorSpan traced) {
      // State that starts from a constant needs no choice in each run.
      Tensors inputs = traced.to_vector();
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (const Tensor known = constant_in(graph, uses, node.inputs[i]); known.defined()) inputs[i] = known;
      }
      return run_with_state(graph, node, found->second, inputs);
    };
    append_in_place_of(node, run, graph, nodes);
  }
  graph.nodes = std::move(nodes);
}

Graph trace_blocks(FunctionRef<Tensors(TensorSpan)> function, const std::vector<StreamInput>& inputs,
                   std::int64_t blocks) {
  Signature signature;
  for (const auto& [block, has_time, is_open] : inputs)
    signature.emplace_back(has_time ? TensorSpec{block.dtype, block.shape.with(1, block.shape[1] * blocks)} : block);
  Graph graph = trace_call(function, signature).graph;
  remove_dead_code(graph);
  merge_pads(graph);  // Zeros before the first step make a convolution causal too.
  return graph;
}

}  // namespace

Stream trace_stream(FunctionRef<Tensors(TensorSpan)> function, const std::vector<TensorSpec>& specs,
                    const std::vector<TensorSpec>& declared, const StreamOptions& options) {
  if (options != StreamOptions()) throw ValueError("cannot stream with other than the default options");
  const std::vector<StreamInput> inputs = stream_inputs(specs, declared);
  Graph graph = trace_blocks(function, inputs, 1);
  AxisQuestion question{.whole = graph, .part = graph, .in_order = true};
  std::int64_t steps = 0;
  for (const StreamInput& input : inputs) {
    question.inputs.emplace_back();
    if (!input.has_time) continue;
    question.inputs.back() = {AxisFlow::Kind::along, {1, input.block.shape[1]}};
    steps = std::max(steps, input.block.shape[1]);
    if (input.block.shape[1] == 0) throw ValueError("cannot stream blocks of no steps");
  }
  if (steps == 0) throw ValueError("cannot stream: no input has an axis 1 to be time");

  const std::int64_t blocks = std::max<std::int64_t>(whole_sequence_steps / steps, 3);
  try {
    question.whole = trace_blocks(function, inputs, blocks);
    question.whole_entries = blocks;
  } catch (const Error& error) {
    // A model for one number of steps has no longer sequence to be compared with, and its own trace must do.
    if (std::ranges::any_of(inputs, &StreamInput::is_open))
      throw ValueError("cannot stream a model that takes no sequence of {} steps: {}", blocks * steps, error.what());
  }
  const AxisAnswer answer = follow_axis(std::move(question));
  if (answer.obstacle) refuse_to_stream(answer.obstacle->node, answer.obstacle->reason);
  keep_state(graph, answer.looking_back);
  return {std::move(graph)};
}

}  // namespace tinyml::detail
