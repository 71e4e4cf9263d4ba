// What the formats share of their rules for branches and loops.
#pragma once
#include <span>

#include "io/op_graph/node_call.hpp"

namespace tinyml::detail::op_graph {

/// What a traced branch or loop carries. Throws TraceError for a sequence.
[[nodiscard]] Tensors as_tensors(std::span<const Value> values);
[[nodiscard]] Values as_values(const Tensors& first, const Tensors& second = {});

/// Whether it is a plain op on integers that are known now.
[[nodiscard]] bool reads_known_integers(const NodeCall& call);

/// Runs the graph "then_branch" or "else_branch", as input 0 says. They take no inputs.
[[nodiscard]] Values lower_if(const NodeCall& call);

}  // namespace tinyml::detail::op_graph
