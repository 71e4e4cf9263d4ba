#include "graph/control/subtrace.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/tensor_data.hpp"
#include "graph/control/loop_editor.hpp"
#include "graph/passes/loop_passes.hpp"
#include "support/lists.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

/// As `apply` does under tracing, but it never folds, and keeps the name that `node` has.
TensorList trace_node(const GraphNode& node, TensorSpan inputs, const CallSite& site) {
  SpecList specs;
  for (const Tensor& input : inputs) specs.push_back(input.spec());
  const Modes& current = modes();
  const SpecList output_specs = node.op->infer(specs);
  std::shared_ptr<NodeInfo> info;
  if (node.info == nullptr) {
    info = current.namer->describe(*node.op, specs, output_specs, site);
  } else {
    info = std::make_shared<NodeInfo>(*node.info);
    info->inputs.resize(inputs.size());
    info->input_specs.assign(specs.begin(), specs.end());
    info->output_specs.assign(output_specs.begin(), output_specs.end());
  }
  TensorList outputs = current.tracer->trace(*node.op, inputs, info, nullptr);
  for (TapeHook* tape = current.tape; tape != nullptr; tape = tape->outer)
    tape->record(*node.op, inputs, outputs, info);
  return outputs;
}

Tensors trace_graph(const Graph& graph, TensorSpan inputs, const CallSite& site) {
  Tensors tensors(graph.specs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs[i]] = inputs[i];
  for (const GraphNode& node : graph.nodes) {
    if (node.kind == GraphNode::Kind::constant) tensors[node.outputs.front()] = node.constant;
    if (node.kind != GraphNode::Kind::op) continue;
    const TensorList outputs = trace_node(node, elements_at(tensors, node.inputs), site);
    for (std::size_t i = 0; i < outputs.size(); ++i) tensors[node.outputs[i]] = outputs[i];
  }
  return elements_at(tensors, graph.outputs);
}

}  // namespace

PendingLoop::PendingLoop(const Tensor& count, const Tensor& enter) {
  parts.count = operand(count);
  parts.enter = operand(enter);
  parts.trips = graph_.add_value({DType::int32, {}});
}

void PendingLoop::add_carried(const Tensor& initial, ValueId current, ValueId next, bool sums) {
  parts.carried.push_back({operand(initial), current, next, graph_.add_value(initial.spec()), sums});
}

void PendingLoop::add_stack(ValueId entry, std::int64_t length) {
  const TensorSpec spec = parts.body.specs[entry];
  parts.stacks.push_back({graph_.add_value({spec.dtype, concatenate(Shape{length}, spec.shape)}), entry});
}

ValueId PendingLoop::operand(const Tensor& tensor) {
  if (tensor.has_value()) return emit_constant(graph_, graph_.nodes, tensor);
  operands_.push_back(tensor);
  return graph_.inputs.emplace_back(graph_.add_value(tensor.spec()));
}

Tensors PendingLoop::emit(const CallSite& site) && {
  GraphNode node;
  close_loop(std::move(parts), graph_, node);
  node.info = modes().namer->describe(*node.op, graph_.specs_of(node.inputs), graph_.specs_of(node.outputs), site);
  graph_.outputs.assign(node.outputs.begin() + 1, node.outputs.end());
  graph_.nodes.push_back(std::move(node));
  renew_input_nodes(graph_);
  // A gradient would otherwise keep a copy of each value that is made from the weights, for each step.
  if (modes().tape != nullptr || GraphBuilder::current()->is_under_tape())
    hoist_invariants(graph_, Hoisting::unconditional);
  edit_loops(graph_, [](LoopEditor& loop) { normalize_loop(loop); });
  return trace_graph(graph_, operands_, site.unnamed());
}

Tensors emit_cond(const Tensor& predicate, std::array<TracedBranch, 2> branches, TensorSpan sum_of,
                  const CallSite& site) {
  Tensors inputs{predicate};
  std::unordered_map<std::uint64_t, std::size_t> operand_of;
  for (const TracedBranch& branch : branches) {
    for (const GraphBuilder::Capture& capture : branch.operands) {
      if (operand_of.emplace(id_of(capture.outer), inputs.size() - 1).second) inputs.push_back(capture.outer);
    }
  }
  Branches both;
  for (std::size_t side = 0; side < 2; ++side) {
    Graph& graph = both.graphs[side] = std::move(branches[side].graph);
    for (const Tensor& operand : std::span(inputs).subspan(1)) graph.inputs.push_back(graph.add_value(operand.spec()));
    std::vector<ValueId> renamed(graph.specs.size());
    std::iota(renamed.begin(), renamed.end(), ValueId{0});
    for (const GraphBuilder::Capture& capture : branches[side].operands)
      renamed[capture.value] = graph.inputs[operand_of.at(id_of(capture.outer))];
    for (GraphNode& node : graph.nodes) {
      for (ValueId& input : node.inputs) input = renamed[input];
    }
    for (ValueId& output : graph.outputs) output = renamed[output];
  }
  for (const Tensor& start : sum_of) both.sum_of.push_back(start.defined() ? operand_of.at(id_of(start)) : no_index);
  GraphNode node;
  close_cond(std::move(both), node);
  return TensorSpan(trace_node(node, inputs, site)).to_vector();
}

BodyTrace::BodyTrace(std::string_view who, GraphBuilder& parent, Carried& carried, TensorSpan initial)
    : who_(who),
      carried_(carried),
      initial_(initial.to_vector()),
      builder_(parent),
      modes_(builder_.tracing_modes()),
      index_(builder_.add_input({DType::int32, {}})) {
  parts_.index = builder_.value_of(index_);
  Tensors current;
  for (const Tensor& tensor : initial) {
    current.push_back(builder_.add_input(tensor.spec(), tensor));
    parts_.carried.push_back({.current = builder_.value_of(current.back())});
  }
  auto next = current.begin();
  carried.visit([&](Tensor& tensor) { tensor = *next++; });
}

Tensor BodyTrace::add_sequence(const Tensor& sequence) {
  Tensor entry = builder_.add_input({sequence.dtype(), sequence.shape().slice(1)}, sequence);
  parts_.sequences.push_back({.inner = builder_.value_of(entry)});
  return entry;
}

std::vector<ValueId> BodyTrace::carried_values() {
  const Tensors now = tensors_of(carried_);
  if (now.size() != initial_.size()) {
    throw TraceError(
        "{}: it carries {} tensors into its body and {} out of it; give each a value before the loop, and "
        "collect results in a TensorArray",
        who_, initial_.size(), now.size());
  }
  std::vector<ValueId> values;
  for (std::size_t k = 0; k < now.size(); ++k) {
    if (now[k].spec() != initial_[k].spec()) {
      throw TraceError(
          "{}: carried tensor {} enters the body as {} and leaves it as {}; start it with the shape and "
          "dtype that it keeps, and collect what grows in a TensorArray",
          who_, k, initial_[k].spec(), now[k].spec());
    }
    values.push_back(builder_.value_of(now[k]));
  }
  return values;
}

void BodyTrace::continue_if(const Tensor& condition, const CallSite& site) {
  Exit exit{0, builder_.value_of(condition), carried_values(), {}, {}};
  exit.variables = transformed(builder_.variables(), &GraphBuilder::VariableUse::assigned);
  exit.position = builder_.graph().nodes.size();
  exit.info = modes().namer->describe(OpAdapter<Cond>({}), {}, {}, site);
  exits_.push_back(std::move(exit));
}

BodyTrace::Result BodyTrace::finish(TensorSpan stacked) {
  const std::vector<ValueId> next = carried_values();
  for (std::size_t k = 0; k < next.size(); ++k) parts_.carried[k].next = next[k];
  for (const Tensor& entry : stacked) parts_.stacks.push_back({.inner = builder_.value_of(entry)});

  Result result{std::move(parts_), initial_, {}, {}};
  std::vector<GraphBuilder::Capture> invariants = builder_.captures();
  for (std::size_t v = 0; v < builder_.variables().size(); ++v) {
    const GraphBuilder::VariableUse& use = builder_.variables()[v];
    if (use.assigned == no_index) {
      invariants.push_back(use.initial);
      continue;
    }
    result.parts.carried.push_back({.current = use.initial.value, .next = use.assigned});
    result.initial.push_back(use.initial.outer);
    result.assigned.push_back(use.variable);
    for (Exit& exit : exits_) {
      const bool was_assigned = v < exit.variables.size() && exit.variables[v] != no_index;
      exit.carried.push_back(was_assigned ? exit.variables[v] : use.initial.value);
    }
  }
  for (const GraphBuilder::Capture& capture : invariants) {
    result.parts.invariants.push_back({.inner = capture.value});
    result.invariants.push_back(capture.outer);
  }
  result.parts.body = std::move(builder_.graph());
  for (auto exit = exits_.rbegin(); exit != exits_.rend(); ++exit) branch_at(*exit, exit->carried, result.parts);
  result.parts.update_body();
  return result;
}

/// Moves the ops after `exit` into a branch, whose other side gives `kept` as the next values.
void BodyTrace::branch_at(const Exit& exit, std::vector<ValueId> kept, LoopParts& parts) {
  Graph& body = parts.body;
  Branches branches;
  Graph& rest = branches.graphs[0];
  Graph& stop = branches.graphs[1];
  for (GraphNode& node : std::span(body.nodes).subspan(exit.position)) {
    if (node.kind == GraphNode::Kind::op) rest.nodes.push_back(std::exchange(node, {.kind = GraphNode::Kind::removed}));
  }
  body.compact();

  std::vector<ValueId*> results;
  for (LoopParts::Carried& each : parts.carried) results.push_back(&each.next);
  if (parts.proceed == no_index) parts.proceed = exit.condition;
  results.push_back(&parts.proceed);
  kept.push_back(exit.condition);
  GraphNode node{.inputs = {exit.condition}};
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (*results[k] == kept[k]) continue;
    rest.outputs.push_back(*results[k]);
    stop.outputs.push_back(kept[k]);
    *results[k] = node.outputs.emplace_back(body.add_value(TensorSpec(body.specs[kept[k]])));
  }
  if (node.outputs.empty() && rest.nodes.empty()) return;

  // The branches keep the body's numbering of values.
  rest.specs = stop.specs = body.specs;
  const ValueUses uses(rest);
  for (ValueId value = 0; value < rest.specs.size(); ++value) {
    const bool is_read = !uses.is_unused(value) || std::ranges::count(stop.outputs, value) != 0;
    if (is_read && uses.producer[value] == no_index) node.inputs.push_back(rest.inputs.emplace_back(value));
  }
  stop.inputs = rest.inputs;
  close_cond(std::move(branches), node);
  NodeInfo info = *exit.info;
  info.inputs.resize(node.inputs.size());
  for (const ValueId value : node.inputs) info.input_specs.push_back(body.specs[value]);
  for (const ValueId value : node.outputs) info.output_specs.push_back(body.specs[value]);
  node.info = std::make_shared<const NodeInfo>(std::move(info));
  body.nodes.push_back(std::move(node));
}

Tensors emit_loop(BodyTrace::Result body, Carried& carried, const Tensor& count, const Tensor& enter,
                  TensorSpan sequences, std::int64_t length, const CallSite& site) {
  LoopParts& traced = body.parts;
  PendingLoop loop(count, enter);
  loop.parts.index = traced.index;
  loop.parts.proceed = traced.proceed;
  loop.parts.reverse = traced.reverse;
  loop.parts.body = std::move(traced.body);
  for (std::size_t k = 0; k < traced.carried.size(); ++k) {
    loop.add_carried(body.initial[k], traced.carried[k].current, traced.carried[k].next);
  }
  for (std::size_t k = 0; k < sequences.size(); ++k) loop.add_sequence(sequences[k], traced.sequences[k].inner);
  for (std::size_t k = 0; k < body.invariants.size(); ++k)
    loop.add_invariant(body.invariants[k], traced.invariants[k].inner);
  for (const LoopParts::Link& stack : traced.stacks) loop.add_stack(stack.inner, length);

  const Tensors results = std::move(loop).emit(site);
  auto next = results.begin();
  carried.visit([&](Tensor& tensor) { tensor = *next++; });
  for (const Variable& variable : body.assigned) variable.assign(*next++);
  return {next, results.end()};
}

Tensors tensors_of(Carried& carried) {
  Tensors tensors;
  carried.visit([&](Tensor& tensor) { tensors.push_back(tensor); });
  return tensors;
}

Tensor single_truth(std::string_view what, const Tensor& x, const CallSite& site) {
  if (x.shape().is_concrete() && x.size() != 1) {
    throw ShapeError(
        "{} must have one element, got the shape {}; reduce it with any or all, or choose element by "
        "element with where",
        what, x.shape());
  }
  const Tensor truth = x.dtype() == DType::boolean ? x : cast(x, DType::boolean, site.unnamed());
  return truth.rank() == 0 ? truth : reshape(truth, {}, site.unnamed());
}

}  // namespace tinyml::detail
