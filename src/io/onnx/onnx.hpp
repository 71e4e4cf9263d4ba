// ONNX files, as `load_model` and `save_model` see them.
#pragma once
#include <filesystem>

#include "io/streams/pending_write.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::onnx {

/// Every failure is a FileError that names the node or the tensor.
[[nodiscard]] Model read_model(const std::filesystem::path& path);
[[nodiscard]] Model read_model_bytes(std::string_view bytes);

/// A model that came from an ONNX file keeps its nodes, and any other is traced. Throws ValueError, listing the ops
/// that ONNX cannot express.
[[nodiscard]] PendingWrite prepare_write(const Model& model, const std::filesystem::path& path);

}  // namespace tinyml::detail::onnx
