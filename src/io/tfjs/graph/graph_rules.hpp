// How TensorFlow's ops become ours. The reader of .tflite files calls these rules too.
#pragma once
#include <map>

#include "io/op_graph/branches.hpp"
#include "io/op_graph/node_call.hpp"
#include "ops/shape/sized.hpp"

namespace tinyml::detail::tfjs {

using op_graph::as_values, op_graph::keeping_sizes_open;
using op_graph::binary, op_graph::broadcasting, op_graph::to_axes, op_graph::to_shape, op_graph::unary;
using op_graph::Integers, op_graph::Names, op_graph::Value, op_graph::Values;
using op_graph::NodeCall, op_graph::OpNode, op_graph::OpRule, op_graph::OpRules, op_graph::Port;
using Call = const NodeCall&;

[[nodiscard]] OpRules math_rules();
[[nodiscard]] OpRules network_rules();
[[nodiscard]] OpRules shape_rules();
[[nodiscard]] OpRules selection_rules();
[[nodiscard]] OpRules control_rules();
[[nodiscard]] OpRules list_rules();

/// Our ops count a negative index from the end, and TensorFlow's refuse it.
[[nodiscard]] Tensor past_end_if_negative(const Tensor& index, std::int64_t size);

using GraphRules = std::map<std::string_view, OpRule>;
/// All of the above, by type.
[[nodiscard]] const GraphRules& graph_rules();
/// Null for an op that tinyml lacks.
[[nodiscard]] const OpRule* find_graph_rule(std::string_view type);
/// The rule of an op that tinyml has, for a node inside a branch or a loop.
[[nodiscard]] const OpRule* find_inner_rule(std::string_view type);

/// An input that holds one axis.
[[nodiscard]] inline int axis_at(const NodeCall& call, std::size_t input) {
  return static_cast<int>(call.integer(input));
}

}  // namespace tinyml::detail::tfjs
