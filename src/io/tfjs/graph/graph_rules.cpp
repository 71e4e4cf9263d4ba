#include "io/tfjs/graph/graph_rules.hpp"

#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail::tfjs {
namespace {

/// A traced branch or loop computes nothing ahead, but the shapes in it come from arithmetic on known integers.
Values lower_folding_integers(const NodeCall& call) {
  std::optional<EagerScope> eager;
  if (modes().tracer != nullptr && op_graph::reads_known_integers(call)) eager.emplace();
  return graph_rules().at(call.node.type).lower(call);
}

}  // namespace

const GraphRules& graph_rules() {
  static const GraphRules rules = [] {
    GraphRules all;
    for (const OpRules& group :
         {math_rules(), network_rules(), shape_rules(), selection_rules(), control_rules(), list_rules()}) {
      for (const OpRule& rule : group) all.emplace(rule.type, rule);
    }
    return all;
  }();
  return rules;
}

const OpRule* find_inner_rule(std::string_view type) {
  static const GraphRules rules = [] {
    GraphRules all = graph_rules();
    for (auto& [name, rule] : all) rule.lower = lower_folding_integers;
    return all;
  }();
  return &rules.at(type);
}

const OpRule* find_graph_rule(std::string_view type) {
  const auto found = graph_rules().find(type);
  return found == graph_rules().end() ? nullptr : &found->second;
}

}  // namespace tinyml::detail::tfjs
