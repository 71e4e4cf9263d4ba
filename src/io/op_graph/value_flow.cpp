#include "io/op_graph/value_flow.hpp"

#include <algorithm>

#include "io/op_graph/node_call.hpp"

namespace tinyml::detail::op_graph {
namespace {

/// The values whose elements the node's rule, or one in its graphs, needs in order to choose its ops.
Names read_at_once_by(const OpNode& node) {
  Names names;
  bool all_inputs = false;
  for (const auto& [attribute, inner] : node.graphs) {
    const std::set<std::string> inside = static_values(*inner);
    for (const std::string& name : inner->captures) {
      if (inside.contains(name)) names.push_back(name);
    }
    for (const Port& input : inner->inputs) all_inputs = all_inputs || inside.contains(input.name);
  }
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (all_inputs || node.rule->role(i) == Role::value) names.push_back(node.inputs[i]);
  }
  return names;
}

/// Whether two runs on the same inputs may differ. Nothing says that of a user's op.
bool may_draw(const OpNode& node) {
  const auto draws_inside = [](const auto& entry) { return std::ranges::any_of(entry.second->nodes, may_draw); };
  return node.rule->knows("seed") || !node.domain.empty() || std::ranges::any_of(node.graphs, draws_inside);
}

}  // namespace

Names elements_read_by(const OpNode& node) {
  Names names;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.rule->role(i) != Role::type && !node.inputs[i].empty()) names.push_back(node.inputs[i]);
  }
  for (const auto& [attribute, inner] : node.graphs)
    names.insert(names.end(), inner->captures.begin(), inner->captures.end());
  return names;
}

ValueFlow::ValueFlow(const OpGraph& graph, const std::set<std::size_t>& untraceable) {
  const auto any_in = [](const std::set<std::string>& set, const Names& names) {
    return std::ranges::any_of(names, [&](const std::string& name) { return !name.empty() && set.contains(name); });
  };
  const auto add_options = [&](const Names& names) {
    for (const std::string& name : names) {
      if (!varies(name)) options_.insert(name);
    }
  };
  for (const Port& input : graph.inputs) varying_.insert(input.name);
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const OpNode& node = graph.nodes[index];
    const Names at_once = read_at_once_by(node);
    add_options(at_once);
    if (untraceable.contains(index) || any_in(varying_, at_once)) needing_.insert(index);
    if (needs_values(index) || may_draw(node) || any_in(varying_, elements_read_by(node))) {
      for (const std::string& name : node.outputs) varying_.insert(name);
    }
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (any_in(options_, node->outputs)) add_options(elements_read_by(*node));
  }
}

}  // namespace tinyml::detail::op_graph
