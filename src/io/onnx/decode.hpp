// From the bytes of an ONNX file to a graph of ops.
#pragma once
#include <filesystem>
#include <string_view>

#include "io/onnx/tensors.hpp"
#include "io/op_graph/imported_model.hpp"

namespace tinyml::detail::onnx {

/// The graph is linked, and the file's own functions are inlined. The header has "ir_version", "opset" and "metadata".
/// All ops, attributes and element types that tinyml lacks are listed in one FileError. Without a `model_file`,
/// external data is refused.
[[nodiscard]] op_graph::ImportedGraph decode_model(std::string_view bytes, const std::filesystem::path& model_file,
                                                   ReadBytes read = ReadBytes::kept);

}  // namespace tinyml::detail::onnx
