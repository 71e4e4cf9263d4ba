// The first bytes and the endings of each format of model files.
#include "io/model_formats.hpp"

#include <algorithm>
#include <fstream>
#include <string>

#include "io/containers/hdf5.hpp"
#include "io/keras/weights/sharded_weights.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {

bool has_ending(const std::filesystem::path& path, std::string_view ending) {
  std::string name = path.filename().string();
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name.ends_with(ending);
}

ModelFormat format_of_bytes(std::string_view start) {
  if (holds_hdf5(start)) return ModelFormat::keras3;
  // The length of its header comes first, in eight bytes.
  if (start.size() > 4 && start.substr(4).starts_with(std::string_view("\0\0\0\0{", 5)))
    return ModelFormat::safetensors;
  const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  const bool utf16 = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
  if (utf16 || (first != std::string::npos && start[first] == '{')) return ModelFormat::tfjs;
  // A protobuf message has no mark, but ONNX's starts with its first field.
  return start.starts_with('\x08') ? ModelFormat::onnx : ModelFormat::keras3;
}

ModelFormat format_of_file(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::exists(path / "model.json", error)) return ModelFormat::tfjs;
  if (!std::filesystem::is_regular_file(path, error) || is_hdf5_file(path)) return ModelFormat::keras3;
  std::string start(256, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (keras::is_shard_list(start)) return ModelFormat::keras3;
  const ModelFormat format = format_of_bytes(start);
  // The name decides only for a damaged file.
  const bool unknown = format == ModelFormat::keras3 && !start.starts_with("PK");
  return unknown && has_ending(path, ".onnx") ? ModelFormat::onnx : format;
}

ModelFormat format_for_model(const std::filesystem::path& path) {
  if (has_ending(path, ".weights.h5") || has_ending(path, ".safetensors")) {
    throw ValueError("{}: this name is for weights alone; use save_weights", path.string());
  }
  if (has_ending(path, ".keras")) return ModelFormat::keras3;
  if (has_ending(path, ".onnx")) return ModelFormat::onnx;
  if (has_ending(path, ".h5") || has_ending(path, ".hdf5")) return ModelFormat::keras2;
  std::error_code error;
  if (has_ending(path, ".json") || path.string().ends_with('/') || std::filesystem::is_directory(path, error)) {
    return ModelFormat::tfjs;
  }
  throw ValueError(
      "{}: the name of a model's file must end in .keras, .h5, .hdf5, .onnx, or for TensorFlow.js in .json or /",
      path.string());
}

ModelFormat format_for_weights(const std::filesystem::path& path) {
  if (has_ending(path, ".weights.h5")) return ModelFormat::keras3;
  if (has_ending(path, ".h5") || has_ending(path, ".hdf5")) return ModelFormat::keras2;
  if (has_ending(path, ".safetensors")) return ModelFormat::safetensors;
  throw ValueError("{}: the name of a file of weights must end in .weights.h5, .h5, .hdf5 or .safetensors",
                   path.string());
}

}  // namespace tinyml::detail
