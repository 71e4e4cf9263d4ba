// The formats of model files. A file's content decides its format when it is read, and its name when it is written.
#pragma once
#include <filesystem>
#include <functional>
#include <string_view>

#include "io/keras/weights/layer_tree.hpp"
#include "io/streams/file_set.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::detail {

/// Writes a model that its format has accepted. It is called at most once, while the model is unchanged.
using PendingWrite = std::function<void()>;

/// What a format's library does; what the format cannot do is null. `options.warn` is set for a whole model, and the
/// caller adds the file's name to its warnings and to the errors of reading.
struct ModelCodec {
  using Path = std::filesystem::path;

  Model (*read)(const Path& path, const LoadModelOptions& options) = nullptr;
  Model (*read_bytes)(std::string_view bytes, const LoadModelOptions& options) = nullptr;
  void (*read_weights)(const keras::LayerTree& model, const Path& path, const LoadWeightsOptions& options) = nullptr;
  PartNames part_names = nullptr;
  bool has_signatures = false;  ///< Whether it takes `LoadModelOptions::signature`.
};

/// The same for writing. It stands apart so that a program which saves no model links no writer.
struct ModelWriter {
  using Path = std::filesystem::path;

  /// The first of a save's two steps, which can refuse a model without touching the disk.
  PendingWrite (*prepare_write)(const Model& model, const Path& path, const SaveModelOptions& options) = nullptr;
  void (*write_weights)(const keras::LayerTree& model, const Path& path) = nullptr;
  /// For a name that ends in `.weights.json`.
  void (*write_shards)(const keras::LayerTree& model, const Path& path, std::int64_t max_shard_bytes) = nullptr;
};

/// Each is null unless the program links the target of that name; cmake/parts.cmake explains how.
[[nodiscard]] const ModelCodec* linked_keras();
[[nodiscard]] const ModelCodec* linked_safetensors();
[[nodiscard]] const ModelCodec* linked_tfjs();
[[nodiscard]] const ModelCodec* linked_onnx();
[[nodiscard]] const ModelCodec* linked_tflite();
[[nodiscard]] const ModelWriter* linked_keras_writer();
[[nodiscard]] const ModelWriter* linked_safetensors_writer();
[[nodiscard]] const ModelWriter* linked_tfjs_writer();
[[nodiscard]] const ModelWriter* linked_onnx_writer();

/// They throw FileError for unknown content, and name the target to link if the format's library is missing.
[[nodiscard]] const ModelCodec& codec_of_file(const std::filesystem::path& path);
[[nodiscard]] const ModelCodec& codec_of_bytes(std::string_view bytes);
[[nodiscard]] bool is_file_of(const ModelCodec* codec, const std::filesystem::path& path);
[[nodiscard]] bool is_json_file(const std::filesystem::path& path);

/// The frame around the reading of any model: its limits, its name in errors and warnings, and its first state.
[[nodiscard]] Model load_named(const std::string& name, const LoadModelOptions& options, SourceLocation location,
                               FunctionRef<Model(const LoadModelOptions&)> read);

/// They throw ValueError if the name asks for no format, or for one whose library is missing.
[[nodiscard]] const ModelWriter& writer_for_model(const std::filesystem::path& path);
[[nodiscard]] const ModelWriter& writer_for_weights(const std::filesystem::path& path);

}  // namespace tinyml::detail
