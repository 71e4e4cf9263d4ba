#include "graph/graph.hpp"

namespace tinyml::detail {

void GraphNode::absorb(GraphNode& other) {
  if (other.info != nullptr) fused.push_back(other.info);
  fused.insert(fused.end(), other.fused.begin(), other.fused.end());
  other = {.kind = Kind::removed};
}

ValueId Graph::add_value(const TensorSpec& spec) {
  specs.push_back(spec);
  return specs.size() - 1;
}

SpecList Graph::specs_of(const std::vector<ValueId>& values) const {
  SpecList result;
  result.reserve(values.size());
  for (const ValueId value : values) result.push_back(specs[value]);
  return result;
}

std::optional<TensorView> Graph::as_view(const GraphNode& node) const {
  if (node.kind != GraphNode::Kind::op || node.inputs.empty() || node.outputs.size() != 1) return std::nullopt;
  const std::optional<Layout> layout = view_of_row_major(*node.op, specs[node.inputs.front()]);
  if (!layout) return std::nullopt;
  return TensorView{specs[node.outputs.front()], layout->strides, nullptr};
}

void Graph::compact() {
  std::erase_if(nodes, [](const GraphNode& node) { return node.kind == GraphNode::Kind::removed; });
}

ValueUses::ValueUses(const Graph& graph)
    : producer(graph.specs.size(), no_index), consumers(graph.specs.size()), escapes(graph.specs.size(), false) {
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const GraphNode& node = graph.nodes[index];
    if (node.kind == GraphNode::Kind::removed) continue;
    for (const ValueId value : node.outputs) producer[value] = index;
    if (node.kind != GraphNode::Kind::op) continue;
    for (const ValueId value : node.inputs) consumers[value].push_back(index);
  }
  for (const ValueId value : graph.outputs) {
    if (value != no_index) escapes[value] = true;
  }
  for (const Graph::Assignment& assignment : graph.assignments) escapes[assignment.value] = true;
}

}  // namespace tinyml::detail
