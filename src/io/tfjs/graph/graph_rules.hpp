// How TensorFlow's ops become ours.
#pragma once
#include <span>

#include "io/op_graph/node_call.hpp"

namespace tinyml::detail::tfjs {

[[nodiscard]] std::span<const op_graph::OpRule> math_rules();
[[nodiscard]] std::span<const op_graph::OpRule> network_rules();
[[nodiscard]] std::span<const op_graph::OpRule> shape_rules();

/// An input that holds one axis.
[[nodiscard]] inline int axis_at(const op_graph::NodeCall& call, std::size_t input) {
  return static_cast<int>(call.integer(input));
}

}  // namespace tinyml::detail::tfjs
