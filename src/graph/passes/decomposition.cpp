// Replaces ops with the simpler ones that their `decompose` gives.
#include <algorithm>
#include <iterator>

#include "graph/control/loop_editor.hpp"
#include "graph/passes/passes.hpp"

namespace tinyml::detail {
namespace {

/// The nodes that compute the outputs of `node`, under the same value ids; none if its op has no decomposition.
std::vector<GraphNode> decomposed_nodes(Graph& graph, const GraphNode& node, int depth) {
  std::vector<GraphNode> parts;
  std::vector<ValueId> results = emit_ops_of_many(graph, parts, node.inputs, node.info, "decomposed",
                                                  [&](TensorSpan x) { return decomposition_of(*node.op, x, depth); });
  if (results.empty()) return {};
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ValueId result = results[i];
    // An input of the node, or a result that an earlier output has taken, keeps its id.
    if (std::ranges::count(node.inputs, result) + std::ranges::count(node.outputs, result) != 0) {
      emit_alias(parts, result, node.outputs[i]);
      continue;
    }
    std::ranges::replace(results, result, node.outputs[i]);
    for (GraphNode& part : parts) {
      std::ranges::replace(part.inputs, result, node.outputs[i]);
      std::ranges::replace(part.outputs, result, node.outputs[i]);
    }
  }
  // The maker of the first output takes over the profile's node and its float ops. The others are named under it.
  const auto maker = std::ranges::find_if(
      parts, [&](const GraphNode& part) { return std::ranges::count(part.outputs, node.outputs.front()) != 0; });
  maker->info = node.info;
  maker->fused = node.fused;
  return parts;
}

/// `given`, which came out of `depth` decompositions, with the lacking ops replaced.
std::vector<GraphNode> without_lacking(Graph& graph, std::vector<GraphNode> given, LacksOp lacks, int depth) {
  Graph level;
  level.nodes = std::move(given);
  edit_subgraphs(level, [&](Graph& inner) { inner.nodes = without_lacking(inner, inner.nodes, lacks, depth); });
  std::vector<GraphNode> nodes;
  for (GraphNode& node : level.nodes) {
    const bool is_lacking = node.kind == GraphNode::Kind::op && lacks(graph, node);
    std::vector<GraphNode> parts = is_lacking ? decomposed_nodes(graph, node, depth) : std::vector<GraphNode>();
    if (parts.empty()) {
      nodes.push_back(std::move(node));
    } else {
      std::ranges::move(without_lacking(graph, std::move(parts), lacks, depth + 1), std::back_inserter(nodes));
    }
  }
  return nodes;
}

}  // namespace

Tensors decomposition_of(const Op& op, TensorSpan inputs, int depth) {
  constexpr int most_levels = 10;  // The library's own ops need 4.
  Tensors results;
  try {
    results = op.decompose(inputs);
  } catch (const TraceError& error) {
    throw ValueError("the op {}, whose `decompose` cannot be traced: {}", op.name(), error.message());
  }
  if (results.empty()) return results;
  if (depth >= most_levels) throw ValueError("the op {}, whose `decompose` leads back to itself", op.name());
  SpecList specs;
  for (const Tensor& input : inputs) specs.push_back(input.spec());
  const SpecList expected = op.infer(specs);
  const auto fits = [](const Tensor& result, const TensorSpec& spec) {
    return result.defined() && result.spec() == spec;
  };
  if (!std::ranges::equal(results, expected, fits))
    throw ValueError("the op {}, whose `decompose` does not give the dtypes and shapes of its `infer`", op.name());
  return results;
}

void decompose_ops(Graph& graph, LacksOp lacks) { graph.nodes = without_lacking(graph, graph.nodes, lacks, 0); }

}  // namespace tinyml::detail
