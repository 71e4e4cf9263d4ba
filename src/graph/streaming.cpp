#include "graph/streaming.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "graph/passes/passes.hpp"
#include "graph/passes/products.hpp"
#include "graph/tracing.hpp"
#include "ops/recurrent_ops.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

constinit thread_local const Stream::Use* innermost_stream = nullptr;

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

/// How many earlier steps the convolution reads. Throws ValueError unless blocks can give what one sequence gives.
std::int64_t steps_of_history(const Convolution& op, const kernels::ConvShape& shape) {
  const kernels::ConvAxis& time = shape.axes[static_cast<std::size_t>(3 - op.strides.rank())];
  const std::int64_t overlap = time.reach(1) - time.stride;
  if (op.result != Convolution::Result::output) {
    if (overlap <= 0) return 0;
    throw ValueError("cannot stream a transposed convolution whose window of {} steps is longer than its stride of {}",
                     time.reach(1), time.stride);
  }
  if (time.input % time.stride != 0) {
    throw ValueError("cannot stream blocks of {} steps through a convolution with a stride of {}; use a multiple of it",
                     time.input, time.stride);
  }
  if (time.pad_before < overlap || time.output * time.stride != time.input) {
    throw ValueError(
        "cannot stream a convolution that is not causal along axis 1; use Padding::causal, or TimeDistributed if that "
        "axis is not time");
  }
  return time.pad_before;
}

/// The convolution, with the last inputs of the run before in place of the zeros before its first step.
Tensors convolve_with_history(Convolution op, const kernels::ConvShape& shape, TensorSpan inputs) {
  const std::int64_t history = steps_of_history(op, shape);
  op.padding = Padding::valid;
  op.pad_before = op.pad_after = {0};
  for (auto axis = shape.axes.end() - (op.strides.rank() - 1); axis != shape.axes.end(); ++axis) {
    op.pad_before.push_back(axis->pad_before);
    op.pad_after.push_back(std::max<std::int64_t>(axis->reach(axis->output) - axis->pad_before - axis->input, 0));
  }
  const Tensor& x = inputs[0];
  const KeptState past(zeros(x.shape().with(1, history), x.dtype()));
  const Tensor joined = concatenate({past.current().front(), x}, 1);
  past.keep(slice(joined, 1, {.start = x.dim(1)}));
  return {tinyml::apply(op, {joined, inputs[1]})};
}

Tensors recur_from_kept_state(Recurrent op, TensorSpan inputs) {
  Tensors operands = inputs.to_vector();
  const auto first = static_cast<std::ptrdiff_t>(op.state_input(0));
  if (!std::exchange(op.has_state, true)) {
    const Tensor start = zeros({inputs[0].dim(0), inputs[op.kernel_input(0) + 1].dim(0)}, inputs[0].dtype());
    operands.insert(operands.begin() + first, op.states(), start);
  }
  const KeptState state(std::span<const Tensor>(operands).subspan(op.state_input(0), op.states()));
  std::ranges::copy(state.current(), operands.begin() + first);
  Tensors outputs = tinyml::apply(op, operands);
  state.keep(std::span<const Tensor>(outputs).subspan(op.state_output(0), op.states()));
  return outputs;
}

/// The values that a graph assigns to its variables.
std::unordered_set<ValueId> assigned_values(const Graph& graph) {
  std::unordered_set<ValueId> values;
  for (const Graph::Assignment& assignment : graph.assignments) values.insert(assignment.value);
  return values;
}

}  // namespace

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

Stream::Use::Use(const Stream* stream)
    : stream_(stream), tracer_(modes().tracer), outer_(std::exchange(innermost_stream, this)) {}

Stream::Use::~Use() { innermost_stream = outer_; }

bool Stream::is_traced_here() {
  const Use* const use = innermost_stream;
  return use != nullptr && use->stream_ != nullptr && use->tracer_ == modes().tracer &&
         use->stream_->runs_along_time(NameScope::path());
}

bool Stream::runs_along_time(std::string_view path) const {
  const std::string enclosed = fmt::format("/{}/", path);
  return std::ranges::none_of(per_step_scopes_, [&](const std::string& scope) {
    return enclosed.find('/' + scope + '/') != std::string::npos;
  });
}

void Stream::keep_state(Graph& graph) const {
  remove_dead_code(graph);
  merge_pads(graph);  // Zeros before the first step make a convolution causal too.
  const std::unordered_set<ValueId> assigned = assigned_values(graph);
  std::vector<GraphNode> nodes;
  for (GraphNode& node : graph.nodes) {
    const auto* const convolution = node.as<Convolution>();
    const auto* const recurrent = node.as<Recurrent>();
    const std::string_view name = node.info == nullptr ? std::string_view() : node.info->name;
    if ((convolution == nullptr && recurrent == nullptr) || !runs_along_time(name)) {
      nodes.push_back(std::move(node));
      continue;
    }
    const std::size_t slash = name.rfind('/');
    const NameScope scope(name.substr(0, slash == std::string_view::npos ? name.size() : slash), {.absolute = true});
    if (recurrent != nullptr && (recurrent->directions != 1 || recurrent->reverse[0]))
      throw ValueError("cannot stream a recurrence that goes backwards");

    if (convolution != nullptr && steps_of_history(*convolution, geometry_of(graph, node)) != 0) {
      const kernels::ConvShape shape = geometry_of(graph, node);
      append_in_place_of(
          node, [&](TensorSpan x) { return convolve_with_history(*convolution, shape, x); }, graph, nodes);
    } else if (recurrent != nullptr && !assigned.contains(node.outputs[recurrent->state_output(0)])) {
      append_in_place_of(node, [&](TensorSpan x) { return recur_from_kept_state(*recurrent, x); }, graph, nodes);
    } else {
      nodes.push_back(std::move(node));
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace tinyml::detail
