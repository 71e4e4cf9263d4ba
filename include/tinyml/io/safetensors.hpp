// The safetensors format: tensors by name. `load_weights` and `save_weights` use it for a model's weights.
#pragma once
#include <filesystem>
#include <map>
#include <string>

#include "tinyml/core/tensor.hpp"

namespace tinyml::io {

/// Types that a Tensor lacks are widened as by `read_npy`, and bfloat16 to float32. Throws FileError, naming the entry,
/// for a file that is cut off or inconsistent, and for floats of fewer than 16 bits.
[[nodiscard]] std::map<std::string, Tensor> read_safetensors(const std::filesystem::path& path);

/// Replaces the file atomically. Throws ValueError for the name "__metadata__", which the format reserves.
void write_safetensors(const std::filesystem::path& path, const std::map<std::string, Tensor>& tensors);

}  // namespace tinyml::io
