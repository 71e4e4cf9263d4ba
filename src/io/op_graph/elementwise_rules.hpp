// Reads the elementwise functions of a format by the names in their rows.
#pragma once
#include <algorithm>
#include <vector>

#include "io/op_graph/node_call.hpp"
#include "ops/elementwise/elementwise_table.hpp"

namespace tinyml::detail::op_graph {

template <std::string_view ForeignNames::* Format>
Values lower_by_row(const NodeCall& call) {
  const auto is_called = [&](const ElementRow& row) { return row.names.*Format == call.node.type; };
  const PublicFunction function = std::ranges::find_if(element_table, is_called)->call;
  if (function.unary != nullptr) return call.value().like(function.unary(call.value().stored(), {}));
  return broadcasting(Values{call.value(0), call.value(1)},
                      [&](const Tensors& x) { return function.binary(x[0], x[1], {}); });
}

/// `rules`, and one for each elementwise function that has a name in the format and no rule among them.
template <std::string_view ForeignNames::* Format>
[[nodiscard]] std::vector<OpRule> with_elementwise_rules(std::vector<OpRule> rules) {
  for (const ElementRow& row : element_table) {
    const std::string_view type = row.names.*Format;
    if (!type.empty() && std::ranges::count(rules, type, &OpRule::type) == 0)
      rules.push_back({type, lower_by_row<Format>});
  }
  return rules;
}

}  // namespace tinyml::detail::op_graph
