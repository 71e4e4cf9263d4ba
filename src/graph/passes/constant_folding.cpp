// Computes the nodes that read only constants. Tracing does that itself, except inside loops and branches.
#include <algorithm>

#include "autograd/backward.hpp"
#include "core/execute.hpp"
#include "graph/passes/loop_passes.hpp"
#include "graph/passes/passes.hpp"
#include "support/lists.hpp"

namespace tinyml::detail {
namespace {

/// Empty if the op rejects these values: that is an error only for a run that reaches it.
TensorList try_to_execute(const Graph& graph, const GraphNode& node, TensorSpan inputs) {
  try {
    return execute(*node.op, inputs, graph.specs_of(node.inputs), graph.specs_of(node.outputs));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void fold_constants(Graph& graph) {
  Tensors constants(graph.specs.size());
  std::vector<GraphNode> nodes;
  for (GraphNode& node : graph.nodes) {
    if (node.kind == GraphNode::Kind::constant) constants[node.outputs.front()] = node.constant;
    TensorList results;
    if (node.kind == GraphNode::Kind::op && !node.op->traits().stateful && !is_control(node) &&
        node.resize == nullptr &&
        std::ranges::all_of(node.inputs, [&](ValueId value) { return constants[value].defined(); })) {
      results = try_to_execute(graph, node, elements_at(constants, node.inputs));
    }
    for (std::size_t k = 0; k < results.size(); ++k) {
      constants[node.outputs[k]] = results[k];
      nodes.push_back({.kind = GraphNode::Kind::constant, .outputs = {node.outputs[k]}, .constant = results[k]});
    }
    if (results.empty()) nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

void sink_constants(Graph& graph) {
  const ValueUses uses(graph);
  for (GraphNode& node : graph.nodes) {
    if (!is_control(node)) continue;
    // Either kind of subgraph has the node's inputs last.
    const auto sink = [&](Graph& subgraph, std::size_t count) {
      std::vector<GraphNode> sunk;
      for (std::size_t back = 1; back <= count; ++back) {
        const Tensor constant = constant_in(graph, uses, node.inputs[node.inputs.size() - back]);
        if (!constant.defined() || (constant.size() != 1 && !is_zeros_view(constant))) continue;
        ValueId& input = subgraph.inputs[subgraph.inputs.size() - back];
        sunk.push_back({.kind = GraphNode::Kind::constant, .outputs = {input}, .constant = constant});
        input = subgraph.add_value(constant.spec());
      }
      subgraph.nodes.insert(subgraph.nodes.begin(), sunk.rbegin(), sunk.rend());
      renew_input_nodes(subgraph);
    };
    if (const auto* loop = node.as<Loop>()) {
      LoopParts parts = *loop->parts;
      sink(parts.body, parts.invariants.size());
      node.set_op(Loop{*loop, std::make_shared<const LoopParts>(std::move(parts))});
      continue;
    }
    Branches branches = *node.as<Cond>()->branches;
    for (Graph& branch : branches.graphs) {
      const std::vector<ValueId> inputs = branch.inputs;
      sink(branch, inputs.size());
      // The start of a sum stays an operand, which `accumulate_in_place` may replace.
      for (const std::size_t operand : branches.sum_of) {
        if (operand != no_index) replace_uses(branch, inputs[operand], branch.inputs[operand]);
      }
    }
    close_cond(std::move(branches), node);
  }
}

}  // namespace tinyml::detail
