// Finds where a loop stores a step's result. The converter writes that as a concatenation of the rows before it, the
// new row and the rows after it, whose shapes change with each step, so that the loop could not be traced.
#pragma once
#include <string_view>
#include <vector>

#include "io/op_graph/op_graph.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail::tflite {

/// Its inputs are the rows, the new row, and its index.
inline constexpr std::string_view list_write_type = "TensorListSetItem";

/// Makes each such concatenation a node of that type. `constant` gives an undefined tensor for any other value.
void join_list_writes(std::vector<op_graph::OpNode>& nodes, FunctionRef<Tensor(const std::string& value)> constant);

}  // namespace tinyml::detail::tflite
