// A safetensors file whose header has been checked, and whose tensors are read when they are needed.
#pragma once
#include <filesystem>
#include <vector>

#include "io/named_weights.hpp"

namespace tinyml::detail {

struct SafetensorsFile {
  std::vector<StoredWeight> weights{};
  Config metadata{};  ///< Null if it has none.
};

[[nodiscard]] SafetensorsFile open_safetensors(const std::filesystem::path& path);

}  // namespace tinyml::detail
