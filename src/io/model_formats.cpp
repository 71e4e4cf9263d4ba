// The table of formats: how the files of each start, how their names end, and which library reads and writes them.
#include "io/model_formats.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "io/keras/files/saved_file.hpp"
#include "io/keras/weights/sharded_weights.hpp"
#include "io/streams/signatures.hpp"

namespace tinyml::detail {
namespace {

namespace fs = std::filesystem;
using Endings = std::array<std::string_view, 4>;

struct ModelFormat {
  std::string_view name;
  std::string_view target;
  const ModelCodec* (*codec)();
  bool (*sniff)(BytesAt file);
  Endings model_endings{};  ///< "/" stands for a folder.
  Endings weight_endings{};
};

// The place of its first table comes first, in four bytes.
bool starts_as_tflite(BytesAt file) { return file(4).starts_with("TFL3"); }

bool starts_as_keras(BytesAt file) {
  return is_zip_signature(file(0)) || keras::is_shard_list(file(0)) || holds_hdf5(file);
}

// The length of its header comes first, in eight bytes.
bool starts_as_safetensors(BytesAt file) { return file(4).starts_with(std::string_view("\0\0\0\0{", 5)); }

bool starts_as_json(BytesAt file) {
  const std::string start = file(0);
  const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  const bool utf16 = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
  return utf16 || (first != std::string::npos && start[first] == '{');
}

// A protobuf message has no mark, but ONNX's starts with its first field.
bool starts_as_onnx(BytesAt file) { return file(0).starts_with('\x08'); }

// The first row that matches counts, so the surest marks come first.
constexpr std::array<ModelFormat, 5> model_formats{{
    {"TensorFlow Lite", "tflite", linked_tflite, starts_as_tflite, {".tflite"}},
    {"Keras",
     "keras",
     linked_keras,
     starts_as_keras,
     {".keras", ".h5", ".hdf5"},
     {".weights.h5", ".weights.json", ".h5", ".hdf5"}},
    {"safetensors", "safetensors", linked_safetensors, starts_as_safetensors, {}, {".safetensors"}},
    {"TensorFlow.js", "tfjs", linked_tfjs, starts_as_json, {".json", "/"}},
    {"ONNX", "onnx", linked_onnx, starts_as_onnx, {".onnx"}},
}};
// In the same order, and null for a format that is only read. In the rows above, they would be linked by any program
// that reads a model.
using LinkedWriter = const ModelWriter* (*)();
constexpr auto model_writers = std::to_array<LinkedWriter>(
    {nullptr, linked_keras_writer, linked_safetensors_writer, linked_tfjs_writer, linked_onnx_writer});
static_assert(model_writers.size() == model_formats.size());

const ModelFormat* find_format(FunctionRef<bool(const ModelFormat&)> matches) {
  const auto* const found = std::ranges::find_if(model_formats, matches);
  return found == model_formats.end() ? nullptr : found;
}

const ModelFormat* format_of_name(const fs::path& path, Endings ModelFormat::* endings) {
  const auto fits = [&](std::string_view ending) { return !ending.empty() && has_ending(path, ending); };
  return find_format([&](const ModelFormat& format) { return std::ranges::any_of(format.*endings, fits); });
}

const ModelFormat* format_of_content(BytesAt file) {
  return find_format([&](const ModelFormat& format) { return format.sniff(file); });
}

const ModelFormat* format_of_file(const fs::path& path) {
  std::error_code error;
  // Keras's reader says what is wrong with a folder that is neither TensorFlow.js's nor an unzipped .keras file.
  if (fs::is_directory(path, error))
    return format_of_name(fs::exists(path / "model.json", error) ? ".json" : ".keras", &ModelFormat::model_endings);
  if (!fs::is_regular_file(path, error)) return nullptr;
  const ModelFormat* const format = format_of_content([&](std::size_t offset) { return bytes_at(path, offset); });
  // ONNX has no sure mark, so a damaged file is known by its name.
  return format == nullptr && has_ending(path, ".onnx") ? format_of_name(path, &ModelFormat::model_endings) : format;
}

const ModelCodec& codec_to_read(const ModelFormat* format, FunctionRef<std::string()> start) {
  if (format == nullptr) refuse_unknown_content(start());
  if (format->codec() != nullptr) return *format->codec();
  throw FileError("to read the files of {}, link the program with tinyml::{}", format->name, format->target);
}

LinkedWriter linked_writer_of(const ModelFormat& format) {
  return model_writers[static_cast<std::size_t>(&format - model_formats.data())];
}

const ModelWriter& writer_of(const fs::path& path, const ModelFormat* format, Endings ModelFormat::* endings) {
  if (format == nullptr) {
    std::vector<std::string_view> known;
    for (const ModelFormat& each : model_formats) {
      if (linked_writer_of(each) != nullptr) known.insert(known.end(), (each.*endings).begin(), (each.*endings).end());
    }
    std::erase(known, "");
    throw ValueError("{}: the name of this file must end in one of {}", path.string(), fmt::join(known, " "));
  }
  if (linked_writer_of(*format) == nullptr)
    throw ValueError("{}: tinyml reads the files of {}, but does not write them", path.string(), format->name);
  if (const ModelWriter* const writer = linked_writer_of(*format)()) return *writer;
  throw ValueError("{}: to write the files of {}, link the program with tinyml::{}", path.string(), format->name,
                   format->target);
}

}  // namespace

const ModelCodec& codec_of_file(const fs::path& path) {
  return codec_to_read(format_of_file(path), [&] { return start_of_file(path, 256); });
}

const ModelCodec& codec_of_bytes(std::string_view bytes) {
  const auto file = [&](std::size_t offset) { return bytes_at(bytes, offset); };
  return codec_to_read(format_of_content(file), [&] { return file(0); });
}

bool is_file_of(const ModelCodec* codec, const fs::path& path) {
  const ModelFormat* const format = format_of_file(path);
  return format != nullptr && format->codec() == codec;
}

bool is_json_file(const fs::path& path) {
  std::error_code error;
  const ModelFormat* const format = fs::is_regular_file(path, error) ? format_of_file(path) : nullptr;
  return format != nullptr && format->sniff == starts_as_json;
}

bool names_weights_alone(const fs::path& path) {
  return std::ranges::any_of(model_formats, [&](const ModelFormat& format) {
    return std::ranges::any_of(format.weight_endings, [&](std::string_view ending) {
      return !ending.empty() && has_ending(path, ending) && std::ranges::count(format.model_endings, ending) == 0;
    });
  });
}

const ModelWriter& writer_for_model(const fs::path& path) {
  if (names_weights_alone(path))
    throw ValueError("{}: this name is for weights alone; use save_weights", path.string());
  const ModelFormat* format = format_of_name(path, &ModelFormat::model_endings);
  if (std::error_code error; format == nullptr && (path.string().ends_with('/') || fs::is_directory(path, error)))
    format = find_format([](const ModelFormat& each) { return std::ranges::count(each.model_endings, "/") != 0; });
  return writer_of(path, format, &ModelFormat::model_endings);
}

const ModelWriter& writer_for_weights(const fs::path& path) {
  return writer_of(path, format_of_name(path, &ModelFormat::weight_endings), &ModelFormat::weight_endings);
}

}  // namespace tinyml::detail

std::vector<std::filesystem::path> tinyml::files_of_model(const std::filesystem::path& path) {
  namespace keras = detail::keras;
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(path, error);
  if (is_folder && !std::filesystem::exists(path / "model.json", error) &&
      std::filesystem::exists(path / keras::config_entry, error)) {
    return {path / keras::config_entry, path / keras::weights_entry, path / keras::metadata_entry};
  }
  const std::filesystem::path main = is_folder || !path.has_filename() ? path / "model.json" : path;
  const detail::ModelFormat* const format = detail::format_of_file(main);
  std::vector<std::filesystem::path> files;
  if (format != nullptr && format->codec() != nullptr && format->codec()->part_names != nullptr)
    files = detail::parts_of(main, format->codec()->part_names);
  files.insert(files.begin(), main);
  return files;
}
