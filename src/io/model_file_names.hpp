// The name of a file decides the format that it is written in.
#pragma once
#include <filesystem>
#include <string>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {

[[nodiscard]] inline bool has_ending(const std::filesystem::path& path, std::string_view ending) {
  std::string name = path.filename().string();
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name.ends_with(ending);
}

/// The version of Keras whose format the name asks for. They throw ValueError if it asks for none.
[[nodiscard]] inline int keras_version_for_model(const std::filesystem::path& path) {
  if (has_ending(path, ".weights.h5")) throw ValueError("{}: this name is for weights alone; use save_weights", path.string());
  if (has_ending(path, ".keras")) return 3;
  if (has_ending(path, ".h5") || has_ending(path, ".hdf5")) return 2;
  throw ValueError("{}: the name of a model's file must end in .keras, .h5 or .hdf5", path.string());
}

[[nodiscard]] inline int keras_version_for_weights(const std::filesystem::path& path) {
  if (has_ending(path, ".weights.h5")) return 3;
  if (has_ending(path, ".h5") || has_ending(path, ".hdf5")) return 2;
  throw ValueError("{}: the name of a file of weights must end in .weights.h5, .h5 or .hdf5", path.string());
}

}  // namespace tinyml::detail
