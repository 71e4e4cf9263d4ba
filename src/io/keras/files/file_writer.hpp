// Writes Keras's files. The name chooses between the layouts of Keras 3 and Keras 2.
#pragma once
#include "io/model_formats.hpp"

namespace tinyml::detail::keras {

[[nodiscard]] PendingWrite prepare_write(const Model& model, const std::filesystem::path& path,
                                         const SaveModelOptions& options);
void write_weights(const LayerTree& model, const std::filesystem::path& path);
void write_sharded_weights(const LayerTree& model, const std::filesystem::path& path, std::int64_t max_shard_bytes);

}  // namespace tinyml::detail::keras
