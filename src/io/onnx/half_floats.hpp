// ONNX's two 16-bit floats. They are computed in float32, and rounded where a file casts to them or gives them out.
#pragma once
#include <map>

#include "io/op_graph/op_graph.hpp"

namespace tinyml::detail::onnx {

/// The values that a file declares as float16 or bfloat16, with ONNX's number for that type.
using HalfTypes = std::map<std::string, std::int64_t>;

/// The name of the op behind `rounded_to_half`, whose attribute "to" is the type.
inline constexpr std::string_view half_rounding_name = "RoundToHalf";

/// The nearest numbers of the type, ties to even, as float32. Gradients pass through.
[[nodiscard]] Tensor rounded_to_half(const Tensor& x, std::int64_t type);

/// Makes a linked graph, whose tensors are widened already, say in Cast nodes where it has 16 bits. Its inputs and
/// outputs keep their types, so it can be written as it is, and any runtime then computes what we do.
void widen_half_floats(op_graph::OpGraph& graph, HalfTypes declared);

}  // namespace tinyml::detail::onnx
