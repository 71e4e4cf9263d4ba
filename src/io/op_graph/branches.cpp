#include "io/op_graph/branches.hpp"

#include <algorithm>

#include "tinyml/graph/control_flow.hpp"

namespace tinyml::detail::op_graph {

Tensors as_tensors(std::span<const Value> values) {
  return transformed(values, [](const Value& value) {
    if (value.is_sequence()) throw TraceError("a sequence cannot leave a traced branch or loop");
    return value.tensor();
  });
}

Values as_values(const Tensors& first, const Tensors& second) {
  Values values(first.begin(), first.end());
  values.insert(values.end(), second.begin(), second.end());
  return values;
}

bool reads_known_integers(const NodeCall& call) {
  const auto is_known_integer = [](const Value& x) {
    return x.defined() && !x.is_sequence() && x.stored().has_value() && !is_floating(x.dtype());
  };
  return call.node.graphs.empty() && std::ranges::all_of(call.inputs, is_known_integer);
}

Values lower_if(const NodeCall& call) {
  const auto branch = [&](bool truth) { return call.run(call.graph(truth ? "then_branch" : "else_branch"), {}); };
  if (const std::optional<double> known = call.known(0)) return branch(*known != 0);
  return as_values(
      cond(call.tensor(), [&] { return as_tensors(branch(true)); }, [&] { return as_tensors(branch(false)); }));
}

}  // namespace tinyml::detail::op_graph
