// The entries of a safetensors file, for reading one at a time.
#pragma once
#include "io/named_weights.hpp"

namespace tinyml::detail {

/// Checks the whole header. Throws FileError; the caller adds the file's name.
[[nodiscard]] std::vector<StoredWeight> open_safetensors(const std::filesystem::path& path);

}  // namespace tinyml::detail
