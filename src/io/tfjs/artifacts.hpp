// What TensorFlow.js's two kinds of model share: a model.json, and the files of weights that it lists.
#pragma once
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "io/named_weights.hpp"
#include "io/tfjs/saved_form.hpp"
#include "tinyml/core/config.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::detail::tfjs {

struct Artifacts {
  Config json{};
  std::vector<StoredWeight> weights{};  ///< Quantized ones are read as the numbers that they stand for.
  std::vector<StoredWeight> optimizer_weights{};

  [[nodiscard]] bool is_graph() const;
  [[nodiscard]] ModelMetadata metadata() const;
};

/// Gives `json` the author's metadata of a model that came from TensorFlow.js.
void keep_user_metadata(const Model& model, Config& json);

/// Opens a model.json or its folder, and checks that the shards hold what it lists. Throws FileError; the caller adds
/// the file's name.
[[nodiscard]] Artifacts open_artifacts(const std::filesystem::path& path);

/// The shards that a model's JSON lists. None for a file of another kind. Throws an Error for a damaged one.
[[nodiscard]] std::vector<std::string> shard_names(const std::filesystem::path& json_path);

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// Writes `json` with a manifest of `weights`, which are float32, int32 or bool, and their shards. `path` is the JSON
/// file or its folder, which is made if need be. No file is replaced before all are written.
void write_artifacts(const std::filesystem::path& path, Config json, const NamedTensors& weights,
                     const NamedTensors& optimizer_weights = {});

}  // namespace tinyml::detail::tfjs
