// Causal attention over a cache in which each sample has a length of its own.
#pragma once
#include "io/onnx/rules/rules.hpp"

namespace tinyml::detail::onnx {

[[nodiscard]] Values lower_group_query_attention(const NodeCall& call);

}  // namespace tinyml::detail::onnx
