#include "graph/control/loop_editor.hpp"

#include <algorithm>

#include "autograd/identity.hpp"
#include "graph/control/array_write.hpp"
#include "graph/trace/tracing.hpp"

namespace tinyml::detail {

ValueId emit_ops(Graph& graph, std::vector<GraphNode>& nodes, const std::vector<ValueId>& inputs,
                 const NodeInfoPointer& origin, std::string_view label, FunctionRef<Tensor(TensorSpan)> make) {
  return emit_ops_of_many(graph, nodes, inputs, origin, label, [&](TensorSpan x) { return Tensors{make(x)}; }).front();
}

std::vector<ValueId> emit_ops_of_many(Graph& graph, std::vector<GraphNode>& nodes, const std::vector<ValueId>& inputs,
                                      const NodeInfoPointer& origin, std::string_view label,
                                      FunctionRef<Tensors(TensorSpan)> make) {
  const NameScope scope(fmt::format("{}/{}", origin == nullptr ? "" : origin->name, label), {.absolute = true});
  const SpecList specs = graph.specs_of(inputs);
  Graph made = trace_call(make, Signature(specs.begin(), specs.end())).graph;
  std::vector<ValueId> renamed(made.specs.size(), no_index);
  for (std::size_t i = 0; i < inputs.size(); ++i) renamed[made.inputs[i]] = inputs[i];
  for (GraphNode& node : made.nodes) {
    if (node.kind == GraphNode::Kind::input) continue;
    for (ValueId& value : node.inputs) value = renamed[value];
    for (ValueId& value : node.outputs) value = renamed[value] = graph.add_value(made.specs[value]);
    NodeInfo info = *node.info;
    std::ranges::fill(info.inputs, "");
    info.float_ops = 0;
    if (origin != nullptr) info.frames = origin->frames;
    node.info = node.kind == GraphNode::Kind::op ? std::make_shared<const NodeInfo>(std::move(info)) : nullptr;
    nodes.push_back(std::move(node));
  }
  for (ValueId& value : made.outputs) value = renamed[value];
  return made.outputs;
}

ValueId emit_constant(Graph& graph, std::vector<GraphNode>& nodes, const Tensor& constant) {
  nodes.push_back(
      {.kind = GraphNode::Kind::constant, .outputs = {graph.add_value(constant.spec())}, .constant = constant});
  return nodes.back().outputs.front();
}

void emit_alias(std::vector<GraphNode>& nodes, ValueId value, ValueId alias) {
  nodes.push_back({.inputs = {value}, .outputs = {alias}});
  nodes.back().set_op(PassOn{});
}

Tensor constant_in(const Graph& graph, const ValueUses& uses, ValueId value) {
  const std::size_t producer = value < uses.producer.size() ? uses.producer[value] : no_index;
  return producer == no_index ? Tensor() : graph.nodes[producer].constant;
}

void replace_uses(Graph& graph, ValueId from, ValueId to) {
  for (GraphNode& node : graph.nodes) std::ranges::replace(node.inputs, from, to);
  std::ranges::replace(graph.outputs, from, to);
}

Tensor LoopEditor::outer_constant(ValueId value) const {
  for (const GraphNode& node : before) {
    if (node.kind == GraphNode::Kind::constant && node.outputs.front() == value) return node.constant;
  }
  return constant_in(outer, outer_uses, value);
}

const LoopParts::Link* LoopEditor::find(const std::vector<Link>& links, ValueId inner) {
  const auto found = std::ranges::find(links, inner, &Link::inner);
  return found == links.end() ? nullptr : &*found;
}

ValueId LoopEditor::outside(const ValueUses& uses, ValueId inner) {
  if (const Link* link = find(invariants, inner)) return link->outer;
  const Tensor constant = constant_in(body, uses, inner);
  return constant.defined() ? emit_constant(outer, before, constant) : no_index;
}

ValueId LoopEditor::add_invariant(ValueId value) {
  invariants.push_back({value, body.add_value(outer.specs[value])});
  return invariants.back().inner;
}

void edit_loops(Graph& graph, FunctionRef<void(LoopEditor&)> edit) {
  if (std::ranges::none_of(graph.nodes, [](const GraphNode& node) { return node.as<Loop>() != nullptr; })) return;
  const ValueUses uses(graph);
  std::vector<GraphNode> nodes;
  for (GraphNode node : graph.nodes) {
    if (node.as<Loop>() == nullptr) {
      nodes.push_back(std::move(node));
      continue;
    }
    LoopEditor loop(graph, uses, node);
    edit(loop);
    nodes.insert(nodes.end(), loop.before.begin(), loop.before.end());
    close_loop(std::move(static_cast<LoopParts&>(loop)), graph, node);
    nodes.push_back(std::move(node));
    nodes.insert(nodes.end(), loop.after.begin(), loop.after.end());
  }
  graph.nodes = std::move(nodes);
}

std::optional<std::int64_t> entries_of(const LoopParts& loop, const Graph& outer) {
  std::optional<std::int64_t> fewest;
  const auto meet = [&](const TensorSpec& spec) {
    if (!is_stash(spec)) fewest = std::min(fewest.value_or(INT64_MAX), spec.shape.front());
  };
  for (const LoopParts::Link& link : loop.sequences) meet(outer.specs[link.outer]);
  for (const LoopParts::Link& link : loop.stacks) meet(outer.specs[link.outer]);
  for (const GraphNode& node : loop.body.nodes) {
    if (node.as<ArrayWrite>() != nullptr && node.inputs[1] == loop.index) meet(loop.body.specs[node.inputs[0]]);
  }
  return fewest;
}

}  // namespace tinyml::detail
