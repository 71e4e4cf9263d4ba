#include "io/op_graph/branches.hpp"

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

Values lower_if(const NodeCall& call) {
  const auto branch = [&](bool truth) { return call.run(call.graph(truth ? "then_branch" : "else_branch"), {}); };
  if (const std::optional<double> known = call.known(0)) return branch(*known != 0);
  return as_values(
      cond(call.tensor(), [&] { return as_tensors(branch(true)); }, [&] { return as_tensors(branch(false)); }));
}

}  // namespace tinyml::detail::op_graph
