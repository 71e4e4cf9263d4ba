// How TensorFlow's ops become ours.
#pragma once

#include "io/op_graph/node_call.hpp"

namespace tinyml::detail::tfjs {

using op_graph::binary, op_graph::broadcasting, op_graph::to_axes, op_graph::to_shape, op_graph::unary;
using op_graph::Integers, op_graph::Value, op_graph::Values;
using op_graph::NodeCall, op_graph::OpNode, op_graph::OpRule, op_graph::OpRules, op_graph::Port;
using Call = const NodeCall&;

[[nodiscard]] OpRules math_rules();
[[nodiscard]] OpRules network_rules();
[[nodiscard]] OpRules shape_rules();

/// An input that holds one axis.
[[nodiscard]] inline int axis_at(const NodeCall& call, std::size_t input) {
  return static_cast<int>(call.integer(input));
}

}  // namespace tinyml::detail::tfjs
