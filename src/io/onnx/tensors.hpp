// ONNX's tensors, whose elements are in the message or in a file beside the model.
#pragma once
#include <filesystem>

#include "io/onnx/wire.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::detail::onnx {

/// ONNX's name for an element type, such as "int8".
[[nodiscard]] std::string type_name(std::int64_t type);

/// What becomes of the bytes of a tensor's elements once they are read.
enum class ReadBytes : std::uint8_t {
  kept,
  discarded,  ///< Their memory goes back to the system as they are copied, and must not be read again.
};

/// Throws FileError, naming the tensor, if its type has no dtype, or if its elements are missing or too few.
[[nodiscard]] Tensor decode_tensor(const Message& message, const std::filesystem::path& model_file,
                                   ReadBytes read = ReadBytes::kept);

/// The dense form of a sparse tensor. Throws as `decode_tensor` does.
[[nodiscard]] Tensor decode_sparse_tensor(const Message& message, const std::filesystem::path& model_file);

/// The value of a key among the entries of a field of metadata; empty if there is none.
[[nodiscard]] std::string_view metadata_entry(const Message& message, Message::Number field, std::string_view key);

/// The whole of a regular file.
[[nodiscard]] std::string read_bytes(const std::filesystem::path& path);

}  // namespace tinyml::detail::onnx
