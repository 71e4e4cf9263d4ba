#include "graph/plan/plan.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/passes/passes.hpp"
#include "graph/run/control_steps.hpp"
#include "graph/run/node_records.hpp"
#include "ops/axis_rules.hpp"
#include "ops/shape/rearrange.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {
namespace {

/// Writes out a view that has gaps.
struct CopyView {
  static constexpr std::string_view name = "Copy";
  static constexpr OpTraits traits{.strided_inputs = true};

  static TensorSpec infer(SpecSpan inputs) { return inputs.front(); }
  static AxisRules axis_rules(SpecSpan inputs) { return in_parts(apart_axes(inputs[0].rank())); }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static void run(const KernelCall& call) { copy_into(call.input(), call.output(), call.workers); }
  static void reference(const KernelCall& call) { run(call); }
};

bool has_results(const Graph& graph, const GraphNode& node) {
  return std::ranges::any_of(node.outputs, [&](ValueId value) { return graph.specs[value].size() != 0; });
}

/// Turns nodes into steps, and gives each value a place. A view gets no step: it is a place in its input's buffer.
class StepPlanner {
 public:
  StepPlanner(Graph& graph, const Backend& backend, Workers workers)
      : graph_(graph), uses_(graph), places_(graph.specs.size()) {
    plan_.backend = &backend;
    plan_.workers = workers;
    plan_.has_step.resize(graph.nodes.size());
    plan_.steps.reserve(graph.nodes.size());
    plan_.buffers.reserve(graph.nodes.size());
    kernels_.reserve(graph.nodes.size());
    for (const GraphNode& node : graph.nodes)
      kernels_.push_back(node.kind == GraphNode::Kind::op ? kernel_of(backend, graph, node, workers) : Kernel());
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) input_positions_.try_emplace(graph.inputs[i], i);
  }

  [[nodiscard]] Plan finish(bool keeps_origins) && {
    std::vector<std::size_t> steps;
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      const std::size_t first = plan_.steps.size();
      if (graph_.nodes[index].kind != GraphNode::Kind::op) {
        add_source(index);
      } else if (!add_view(index)) {
        add_op(index);
      }
      steps.push_back(plan_.steps.size() == first ? no_index : first);
      keeps_origins = keeps_origins && plan_.steps.size() <= first + 1;
    }
    const std::size_t steps_of_nodes = plan_.steps.size();
    for (const ValueId value : graph_.outputs) {
      plan_.outputs.push_back(value == no_index ? Plan::Place{} : escaping(places_[value]));
    }
    for (const Graph::Assignment& assignment : graph_.assignments) {
      plan_.assignments.push_back({assignment.variable, escaping(contiguous(places_[assignment.value]))});
    }
    plan_.nodes = std::move(graph_.nodes);
    if (keeps_origins && plan_.steps.size() == steps_of_nodes && !plan_.backend->may_schedule(plan_))
      plan_.origins = {std::move(places_), std::move(steps)};
    return std::move(plan_);
  }

 private:
  using Kind = Plan::Buffer::Kind;

  Plan::Place add_buffer(const Plan::Buffer& buffer) {
    plan_.buffers.push_back(buffer);
    return {plan_.buffers.size() - 1, 0, {buffer.spec, contiguous_strides(buffer.spec.shape), nullptr}};
  }

  Plan::Place add_written(const TensorSpec& spec) { return add_buffer({.spec = spec}); }

  [[nodiscard]] bool may_be_strided(ValueId value) const {
    const std::vector<std::size_t>& consumers = uses_.consumers[value];
    return std::all_of(consumers.begin(), consumers.end(), [&](std::size_t n) { return kernels_[n].strided_inputs; });
  }

  void add_source(std::size_t index) {
    GraphNode& node = graph_.nodes[index];
    const ValueId value = node.outputs.front();
    Plan::Buffer buffer{.kind = Kind::derived, .spec = graph_.specs[value], .node = index};
    if (node.kind == GraphNode::Kind::variable) buffer.kind = Kind::variable;
    if (node.kind == GraphNode::Kind::constant) buffer.kind = Kind::constant;
    if (node.kind == GraphNode::Kind::input) {
      buffer.kind = Kind::input;
      const auto position = input_positions_.find(value);
      buffer.input = position == input_positions_.end() ? graph_.inputs.size() : position->second;
    }
    places_[value] = add_buffer(buffer);
    if (buffer.kind == Kind::constant) {
      if (!may_be_strided(value)) node.constant = node.constant.contiguous();
      places_[value].view.strides = node.constant.view().strides;
    }
  }

  bool add_view(std::size_t index) {
    const GraphNode& node = graph_.nodes[index];
    if (node.inputs.empty() || node.outputs.size() != 1 || graph_.specs[node.outputs.front()].size() == 0) return false;
    const Plan::Place& source = places_[node.inputs.front()];
    const std::optional<Layout> layout = node.op->view(source.view);
    if (!layout) return false;
    const ValueId value = node.outputs.front();
    const Plan::Place place{source.buffer,
                            source.byte_offset + layout->offset * size_of(source.view.dtype()),
                            {graph_.specs[value], layout->strides, nullptr}};
    if (place.view.is_contiguous() || may_be_strided(value)) {
      places_[value] = place;
    } else if (plan_.backend != &reference_backend()) {
      places_[value] = contiguous(place, index, false);
    } else {
      return false;
    }
    return true;
  }

  Plan::Place contiguous(const Plan::Place& place, std::size_t node = no_index, bool prepares = true) {
    if (place.view.is_contiguous()) return place;
    const Plan::Place copy = add_written(place.view.spec);
    const std::shared_ptr<const Op> op = OpAdapter<CopyView>({}).clone();
    add_step({.op = op,
              .kernel = own_kernel(*op, {&place.view.spec, 1}, plan_.workers),
              .inputs = {place},
              .outputs = {copy},
              .node = node,
              .prepares = prepares});
    return copy;
  }

  void add_op(std::size_t index) {
    const GraphNode& node = graph_.nodes[index];
    Plan::Step step{.op = node.op, .kernel = kernels_[index], .node = index};
    if (is_control(node)) {
      plan_control(graph_, node, plan_, step);
    } else if (!has_results(graph_, node)) {
      for (const ValueId value : node.outputs) places_[value] = add_buffer({.spec = graph_.specs[value]});
      return;
    }
    const bool strided = step.kernel.strided_inputs;
    step.inputs.reserve(node.inputs.size());
    for (const ValueId value : node.inputs)
      step.inputs.push_back(strided ? places_[value] : contiguous(places_[value], index));
    for (const ValueId value : node.outputs) step.outputs.push_back(places_[value] = add_written(graph_.specs[value]));
    if (step.kernel.scratch_bytes != 0) step.scratch = add_written({DType::uint8, {step.kernel.scratch_bytes}}).buffer;
    add_step(std::move(step));
  }

  void add_step(Plan::Step step) {
    if (step.node != no_index && graph_.nodes[step.node].info == nullptr) {
      // A node that a pass added is charged to the first one that needs it.
      const std::vector<std::size_t>& readers = uses_.consumers[graph_.nodes[step.node].outputs.front()];
      if (!readers.empty() && graph_.nodes[readers.front()].info != nullptr &&
          !graph_.as_view(graph_.nodes[readers.front()])) {
        step.node = readers.front();
        step.prepares = true;
      }
    }
    if (!step.prepares) plan_.has_step[step.node] = true;
    step.can_fail = !step.kernel.tuned || step.op->traits().checks_values;
    for (const Plan::Place& output : step.outputs) plan_.buffers[output.buffer].writer = step.node;
    plan_.steps.push_back(std::move(step));
  }

  /// Moves a place out of the arena.
  Plan::Place escaping(const Plan::Place& place) {
    Plan::Buffer& buffer = plan_.buffers[place.buffer];
    if (buffer.kind == Kind::arena) buffer.kind = Kind::result;
    return place;
  }

  Graph& graph_;
  ValueUses uses_;
  std::vector<Plan::Place> places_;
  std::vector<Kernel> kernels_;  ///< For each node.
  std::unordered_map<ValueId, std::size_t> input_positions_;
  Plan plan_;
};

}  // namespace

Kernel kernel_of(const Backend& backend, const Graph& graph, const GraphNode& node, Workers workers) {
  if (is_control(node)) return {};
  if (!has_results(graph, node)) return {.strided_inputs = true};
  return backend.kernel_for(*node.op, graph.specs_of(node.inputs), workers);
}

bool is_view_copy(const Plan::Step& step) { return step.op->as<CopyView>() != nullptr; }

Plan plan_steps(Graph graph, const Backend& backend, Workers workers, const Passes* scheduling, bool recordable) {
  Plan plan = StepPlanner(graph, backend, workers).finish(!recordable);
  if (scheduling != nullptr) backend.schedule(plan, *scheduling);
  if (recordable) plan.records = std::make_shared<const RecordTable>(plan);
  const std::size_t end = plan.steps.size();
  for (std::size_t at = 0; at < end; ++at) {
    const Plan::Step& step = plan.steps[at];
    for (const Plan::Place& input : step.inputs) plan.buffers[input.buffer].last_read_at = at;
    for (const Plan::Place& output : step.outputs) plan.buffers[output.buffer].written_at = at;
  }
  for (const Plan::Place& output : plan.outputs) {
    if (output.buffer != no_index) plan.buffers[output.buffer].last_read_at = end;
  }
  for (const Plan::Assignment& assignment : plan.assignments) plan.buffers[assignment.value.buffer].last_read_at = end;
  return plan;
}

Plan plan_lowered(Graph graph, const Passes& passes, bool recordable) {
  Plan plan = plan_steps(std::move(graph), active_backend(), Workers(num_threads()), &passes, recordable);
  plan_memory(plan);
  return plan;
}

Plan make_plan(Graph graph, const Passes& passes) {
  optimize(graph, passes, active_backend());
  return plan_lowered(std::move(graph), passes, true);
}

}  // namespace tinyml::detail
