// The files in which an ONNX model keeps tensors, found without importing the model.
#pragma once
#include <filesystem>
#include <string>
#include <vector>

namespace tinyml::detail::onnx {

/// Their names, as the model has them. None for a file of another format. Throws FileError for a damaged one.
[[nodiscard]] std::vector<std::string> external_file_names(const std::filesystem::path& path);

}  // namespace tinyml::detail::onnx
