// From any model that can be traced to a graph of ONNX's ops.
#pragma once
#include <string_view>
#include <vector>

#include "io/op_graph/imported_model.hpp"

namespace tinyml::detail::onnx {

inline constexpr std::int64_t written_opset = 18;

/// The model's inference, with its open sizes left open. Throws ValueError, listing all that ONNX cannot express.
[[nodiscard]] op_graph::ImportedGraph export_model(const Model& model);

/// The names of tinyml's ops that can be written, sorted.
[[nodiscard]] std::vector<std::string_view> exported_ops();

}  // namespace tinyml::detail::onnx
