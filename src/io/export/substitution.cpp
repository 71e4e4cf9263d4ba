#include "io/export/substitution.hpp"

#include <algorithm>
#include <array>

#include "graph/passes/passes.hpp"
#include "graph/trace/tracing.hpp"

namespace tinyml::detail::exporting {
namespace {

bool is_read(const TracedGraph& graph, ValueId value) {
  const auto has_value = [&](const std::vector<ValueId>& values) { return std::ranges::count(values, value) != 0; };
  return has_value(graph.outputs) || std::ranges::any_of(graph.nodes, has_value, &TracedNode::inputs);
}

}  // namespace

std::vector<ValueId> Substitution::add_traces(const Graph& first, const Graph& second,
                                              std::span<const ValueId> arguments) {
  Tensors known;
  for (const ValueId id : arguments)
    known.push_back(graph_.values[id].is_fixed_constant() ? graph_.values[id].constant : Tensor());
  const TracedGraph inner = pair_traces(first, second, known);
  std::vector<ValueId> ids;
  for (const TracedValue& value : inner.values) {
    ids.push_back(graph_.values.size());
    graph_.values.emplace_back(value).name = node.name + "/constant";
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (inner.inputs[i] != no_index) ids[inner.inputs[i]] = arguments[i];
  }
  const auto outer = [&](std::vector<ValueId> values) {
    for (ValueId& id : values) id = id == no_index ? id : ids[id];
    return values;
  };
  for (const TracedNode& each : inner.nodes)
    nodes_.push_back({node.name, each.op, each.second_op, outer(each.inputs), outer(each.outputs), node.depth + 1});
  return outer(inner.outputs);
}

std::vector<ValueId> Substitution::add_formula(Formula first, Formula second, std::span<const ValueId> arguments) {
  std::array<Signature, 2> signatures;
  for (const ValueId id : arguments) {
    const TracedValue& value = graph_.values[id];
    signatures[0].emplace_back(TensorSpec{value.dtype, value.first});
    signatures[1].emplace_back(TensorSpec{value.dtype, value.second});
  }
  return add_traces(trace_call(first, signatures[0]).graph, trace_call(second, signatures[1]).graph, arguments);
}

void Substitution::finish(const std::vector<ValueId>& results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (TracedNode& later : graph_.nodes) std::ranges::replace(later.inputs, node.outputs[i], results[i]);
    std::ranges::replace(graph_.outputs, node.outputs[i], results[i]);
  }
  const auto place = graph_.nodes.erase(graph_.nodes.begin() + static_cast<std::ptrdiff_t>(at_));
  graph_.nodes.insert(place, nodes_.begin(), nodes_.end());
}

void replace_node(TracedGraph& graph, std::size_t at, Formula formula) {
  Substitution substitution(graph, at);
  substitution.finish(substitution.add_formula(formula, formula, substitution.node.inputs));
}

bool decompose_node(TracedGraph& graph, std::size_t at) {
  Substitution substitution(graph, at);
  const TracedNode& node = substitution.node;
  const auto formula_of = [&](const Op& op) {
    return [&](TensorSpan inputs) {
      Tensors results = decomposition_of(op, inputs, node.depth);
      // Without the results that nothing reads, the ops that only they need are not written.
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (!is_read(graph, node.outputs[i])) results[i] = Tensor();
      }
      return results;
    };
  };
  const std::vector<ValueId> results =
      substitution.add_formula(formula_of(*node.op), formula_of(*node.second_op), node.inputs);
  if (!results.empty()) substitution.finish(results);
  return !results.empty();
}

}  // namespace tinyml::detail::exporting
