// From a graph of ops to an ONNX file.
#pragma once
#include <filesystem>

#include "io/op_graph/imported_model.hpp"

namespace tinyml::detail::onnx {

/// Protobuf's limit is 2 GiB for the whole message.
inline constexpr std::int64_t most_inline_bytes = 2'000'000'000;

/// Replaces the file at once or not at all. The header is that of `decode_model`. If the initializers have more than
/// `inline_bytes`, the large ones go to a file beside it, whose name is its own and ".data".
void write_graph(const op_graph::ImportedGraph& source, const std::filesystem::path& path,
                 std::int64_t inline_bytes = most_inline_bytes);

}  // namespace tinyml::detail::onnx
