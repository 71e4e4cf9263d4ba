#include "graph/control/control_ops.hpp"

#include <algorithm>

namespace tinyml::detail {
namespace {

bool has_stateful_node(const Graph& graph) { return std::ranges::any_of(graph.nodes, &GraphNode::is_stateful); }

}  // namespace

void ControlOp::reference(const KernelCall& /*call*/) { throw StateError("a loop or a branch runs only in a graph"); }

void renew_input_nodes(Graph& graph) {
  std::vector<GraphNode> nodes;
  nodes.reserve(graph.inputs.size());
  for (const ValueId value : graph.inputs) nodes.push_back({.kind = GraphNode::Kind::input, .outputs = {value}});
  for (GraphNode& node : graph.nodes) {
    if (node.kind != GraphNode::Kind::input && node.kind != GraphNode::Kind::removed) nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

void LoopParts::Link::replace(GraphNode& node, const NodeInfoPointer& charged) {
  GraphNode taken;
  taken.absorb(node);
  for (const NodeInfoPointer& info : taken.fused) replaced.push_back({info, charged});
}

void LoopParts::update_body() {
  body.inputs = {index};
  body.outputs = {proceed};
  for (const Carried& each : carried) {
    body.inputs.push_back(each.current);
    body.outputs.push_back(each.next);
  }
  for (const Link& link : sequences) body.inputs.push_back(link.inner);
  for (const Link& link : invariants) body.inputs.push_back(link.inner);
  for (const Link& link : stacks) body.outputs.push_back(link.inner);
  renew_input_nodes(body);
}

LoopParts open_loop(const GraphNode& node) {
  LoopParts parts = *node.as<Loop>()->parts;
  auto input = node.inputs.begin();
  auto output = node.outputs.begin();
  auto inner_input = parts.body.inputs.begin();
  auto inner_output = parts.body.outputs.begin();
  parts.count = *input++;
  parts.enter = *input++;
  parts.trips = *output++;
  parts.index = *inner_input++;
  parts.proceed = *inner_output++;
  for (LoopParts::Carried& each : parts.carried)
    each = {*input++, *inner_input++, *inner_output++, *output++, each.sums};
  for (std::vector<LoopParts::Link>* links : {&parts.sequences, &parts.invariants}) {
    for (LoopParts::Link& link : *links) {
      link.outer = *input++;
      link.inner = *inner_input++;
    }
  }
  for (LoopParts::Link& link : parts.stacks) {
    link.outer = *output++;
    link.inner = *inner_output++;
  }
  parts.update_body();
  return parts;
}

void close_loop(LoopParts parts, const Graph& outer, GraphNode& node) {
  parts.update_body();
  node.inputs = {parts.count, parts.enter};
  node.outputs = {parts.trips};
  for (const LoopParts::Carried& each : parts.carried) {
    node.inputs.push_back(each.initial);
    node.outputs.push_back(each.last);
  }
  for (const LoopParts::Link& link : parts.sequences) node.inputs.push_back(link.outer);
  for (const LoopParts::Link& link : parts.invariants) node.inputs.push_back(link.outer);
  for (const LoopParts::Link& link : parts.stacks) node.outputs.push_back(link.outer);
  ControlOp base{outer.specs_of(node.outputs), has_stateful_node(parts.body)};
  node.set_op(Loop{std::move(base), std::make_shared<const LoopParts>(std::move(parts))});
}

void close_cond(Branches branches, GraphNode& node) {
  for (Graph& graph : branches.graphs) renew_input_nodes(graph);
  const Graph& first = branches.graphs.front();
  branches.sum_of.resize(first.outputs.size(), no_index);
  ControlOp base{first.specs_of(first.outputs), std::ranges::any_of(branches.graphs, has_stateful_node)};
  node.set_op(Cond{std::move(base), std::make_shared<const Branches>(std::move(branches))});
}

std::vector<const Graph*> subgraphs_of(const GraphNode& node) {
  if (const auto* loop = node.as<Loop>()) return {&loop->parts->body};
  if (const auto* cond = node.as<Cond>()) return {&cond->branches->graphs.front(), &cond->branches->graphs.back()};
  return {};
}

void edit_subgraphs(Graph& graph, FunctionRef<void(Graph&)> edit) {
  for (GraphNode& node : graph.nodes) {
    if (const auto* loop = node.as<Loop>()) {
      LoopParts parts = *loop->parts;
      edit(parts.body);
      node.set_op(Loop{*loop, std::make_shared<const LoopParts>(std::move(parts))});
    } else if (const auto* cond = node.as<Cond>()) {
      Branches branches = *cond->branches;
      for (Graph& branch : branches.graphs) edit(branch);
      close_cond(std::move(branches), node);
    }
  }
}

}  // namespace tinyml::detail
