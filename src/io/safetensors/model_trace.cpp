#include "io/safetensors/model_trace.hpp"

#include <unordered_set>

#include "graph/trace/tracing.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/shape_probe.hpp"

namespace tinyml::detail::torch {
namespace {

Graph inference_graph_of(const Model& model) {
  Graph graph;
  const auto trace = [&](const TensorSpecs& inputs) {
    const auto infer = [&](TensorSpan x) { return model.call_all(x, {.training = false}); };
    if (graph.nodes.empty()) graph = trace_call(infer, Signature(inputs.begin(), inputs.end())).graph;
    return TensorSpecs();
  };
  try {
    static_cast<void>(probe_open_sizes(LayerAccess::state(*model).build_specs, trace));
  } catch (const Error&) {
    return {};  // It needs values, or more than its inputs. What only a graph could show must then be said in options.
  }
  return graph;
}

}  // namespace

ModelTrace::ModelTrace(const Model& model)
    : graph_(inference_graph_of(model)), uses_(graph_), first_uses_(graph_.specs.size(), no_index) {
  std::vector<bool> from_input(graph_.specs.size());
  const auto takes_input = [&](const GraphNode& node) {
    return node.kind == GraphNode::Kind::input ||
           std::ranges::any_of(node.inputs, [&](ValueId value) { return from_input[value]; });
  };
  for (const GraphNode& node : graph_.nodes) {
    if (node.kind == GraphNode::Kind::variable) variables_.emplace(node.variable.id(), node.outputs.front());
    for (const ValueId value : node.outputs) from_input[value] = takes_input(node);
  }
  for (std::size_t i = graph_.nodes.size(); i-- > 0;) {
    const GraphNode& node = graph_.nodes[i];
    std::size_t use = takes_input(node) ? i : no_index;
    for (const ValueId value : node.outputs) use = std::min(use, first_uses_[value]);
    for (const ValueId value : node.inputs) first_uses_[value] = std::min(first_uses_[value], use);
  }
}

ValueId ModelTrace::value_of(const Variable& variable) const {
  const auto found = variables_.find(variable.id());
  return found == variables_.end() ? no_index : found->second;
}

std::size_t ModelTrace::reads(const Variable& variable) const {
  const ValueId value = value_of(variable);
  return value == no_index ? 0 : uses_.consumers[value].size();
}

std::size_t ModelTrace::first_use(const Variable& variable) const {
  const ValueId value = value_of(variable);
  return value == no_index ? no_index : first_uses_[value];
}

bool ModelTrace::feeds(std::size_t from, std::size_t to) const {
  if (to == no_index || from >= to) return false;
  std::vector<std::size_t> waiting{to};
  std::unordered_set<std::size_t> seen;
  while (!waiting.empty()) {
    const GraphNode& node = graph_.nodes[waiting.back()];
    waiting.pop_back();
    for (const ValueId value : node.inputs) {
      const std::size_t producer = uses_.producer[value];
      if (producer == from) return true;
      if (producer > from && producer != no_index && seen.insert(producer).second) waiting.push_back(producer);
    }
  }
  return false;
}

}  // namespace tinyml::detail::torch
