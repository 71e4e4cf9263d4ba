// Reading and writing models and their weights. docs/files.md describes the formats.
#pragma once
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/io/lambda_function.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml {

struct LoadModelOptions {
  /// Also restore the loss, the metrics and the optimizer with its state, if the file has them.
  bool compile = true;
  /// Called if the optimizer's saved state is dropped, because it does not fit the weights that are trainable now.
  std::function<void(std::string_view message)> warn{};
  /// What the file's Lambda layers do: `{{"double", [](const Tensor& x) { return 2 * x; }}}`. A name that replaces no
  /// layer is an error.
  LambdaFunctions lambdas{};
  /// Which of a `.tflite` file's functions to load. By default it is the first, as in its interpreter.
  std::string signature{};
};

/// Opens a `.keras` file (Keras 2.13 onward), the folder that it unzips to, an `.h5` file (Keras 1, 2 or 3), the
/// `model.json` of TensorFlow.js or its folder, an ONNX file or a `.tflite` file. The content decides the format, not
/// the name. No code in the file is run.
///
/// Throws FileError, naming the file and the entry, if it is missing, cut off or inconsistent. Lambda layers that are
/// not replaced, unknown classes and unknown options that change predictions are all listed in one FileError.
[[nodiscard]] Model load_model(const std::filesystem::path& path, const LoadModelOptions& options = {},
                               SourceLocation location = {});

/// The same for the content of a `.keras`, `.h5`, ONNX or `.tflite` file, such as one that `tinyml_embed_file` has put
/// into the program. The model keeps no reference to it. A model that needs a second file is a FileError.
[[nodiscard]] Model load_model_from_bytes(std::span<const std::byte> bytes, const LoadModelOptions& options = {},
                                          SourceLocation location = {});

/// Makes a model from the text that `to_json` of Keras 1, 2 or 3 or of tinyml gives. Its weights are new ones, from its
/// initializers. Throws FileError as `load_model` does.
[[nodiscard]] Model model_from_json(std::string_view json, const LoadModelOptions& options = {},
                                    SourceLocation location = {});

/// The same with the weights that `load_weights` finds in a file. No initializer runs, so none needs to be known.
[[nodiscard]] Model model_from_json_and_weights(std::string_view json, const std::filesystem::path& weights,
                                                const LoadModelOptions& options = {}, SourceLocation location = {});

struct ToJsonOptions {
  int keras_version = 3;  ///< Or 2, whose text never has the loss and the optimizer.
  /// Also describe the loss, the metrics and the optimizer, if the model is compiled.
  bool include_optimizer = true;
  /// As for `save_model`.
  std::function<void(std::string_view message)> warn{};
};

/// The layers of a built model, without weights, for `model_from_json` here or in Keras. Throws ValueError, naming each
/// layer that the version of Keras cannot express.
[[nodiscard]] std::string to_json(const Model& model, const ToJsonOptions& options = {});

struct SaveModelOptions {
  /// Also write the loss, the metrics and the optimizer with its state, if the model is compiled.
  bool include_optimizer = true;
  /// Called for each detail of training that tinyml will restore from the file and Keras will not.
  std::function<void(std::string_view message)> warn{};
  /// For TensorFlow.js: write the traced inference graph instead of the layers. A model that is a class of its own or
  /// an imported graph is always written so.
  bool as_graph = false;
};

/// Writes a name that ends in `.keras` as Keras 3 does, one that ends in `.h5` or `.hdf5` as Keras 2 does, one that
/// ends in `.json`, or a folder, for TensorFlow.js, and one that ends in `.onnx` as ONNX. The file is replaced at once
/// or not at all, and no file of another model in its folder is touched.
///
/// Throws ValueError for any other name, and for behaviour that the format cannot express, naming each such layer.
/// Throws FileError if the file cannot be written.
void save_model(const Model& model, const std::filesystem::path& path, const SaveModelOptions& options = {});

/// Throws what `save_model` would for this name and this model, so that a program can stop before it trains. It writes
/// nothing, so it does not check that the file can be written.
void require_savable(const Model& model, const std::filesystem::path& path, const SaveModelOptions& options = {});

/// The files that a stored model consists of, whether they exist or not: first the main one, which for a folder lies
/// within it, and then any shards or external data. For a missing or damaged model, it is the main one alone.
[[nodiscard]] std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& path);

struct LoadWeightsOptions {
  /// Leave a layer as it is if the file lacks any of its weights or has other shapes for them.
  bool skip_mismatch = false;
  /// Match layers by name instead of by position, and leave those that the file does not name.
  bool by_name = false;
  /// Called with the reason for each layer that keeps its old weights because of the two options above.
  std::function<void(std::string_view message)> warn{};
};

/// Replaces the weights of a built model with those in any file that `load_model` opens, or in a file of weights alone.
/// Those of safetensors and TensorFlow.js are always matched by name. Throws FileError if they do not fit the model, or
/// if no layer gets any, and then changes none.
void load_weights(const Model& model, const std::filesystem::path& path, const LoadWeightsOptions& options = {});

struct SaveWeightsOptions {
  /// For a name that ends in `.weights.json`: the most bytes of weights in one shard. A larger weight gets its own.
  std::int64_t max_shard_bytes = std::int64_t{5} << 30;
};

/// Writes the weights alone: to a name that ends in `.weights.h5` as Keras 3 does, to one that ends in `.weights.json`
/// as its list of shards, to any other that ends in `.h5` or `.hdf5` as Keras 2 does, and to one that ends in
/// `.safetensors` under names such as "dense/kernel". It replaces the file and throws as `save_model` does.
void save_weights(const Model& model, const std::filesystem::path& path);
void save_weights(const Model& model, const std::filesystem::path& path, const SaveWeightsOptions& options);

namespace detail {
/// Throws what `save_model` would for this name, whatever the model is.
void require_model_file_name(const std::filesystem::path& path);
/// Whether `save_weights` takes this name and `save_model` does not.
[[nodiscard]] bool names_weights_alone(const std::filesystem::path& path);
/// The text of a file that holds what `to_json` gives. Nothing for any other file.
[[nodiscard]] std::optional<std::string> architecture_in(const std::filesystem::path& path);
}  // namespace detail

}  // namespace tinyml
