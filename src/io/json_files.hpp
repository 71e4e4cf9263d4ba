// The files of models that are JSON: TensorFlow.js's, and Keras's architectures.
#pragma once
#include <filesystem>
#include <string>

#include "tinyml/core/config.hpp"

namespace tinyml::detail {

/// As UTF-8, although an editor may have saved it with a byte order mark, or as UTF-16.
[[nodiscard]] std::string read_json_text(const std::filesystem::path& path);

/// Whether it has the form of what Keras's `to_json` gives.
[[nodiscard]] inline bool is_architecture(const Config& json) {
  return json.find("class_name") != nullptr && json.find("config") != nullptr;
}

}  // namespace tinyml::detail
