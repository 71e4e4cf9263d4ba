// The weights that Keras 3 saves with `max_shard_size`: a `.weights.json` that lists HDF5 files beside it.
#pragma once
#include <filesystem>

#include "io/containers/hdf5.hpp"
#include "tinyml/core/config.hpp"

namespace tinyml::detail::keras {

struct Hdf5Contents;

/// Whether a file that starts with these bytes is such a list.
[[nodiscard]] inline bool is_shard_list(std::string_view start) {
  return start.starts_with('{') && start.find("\"weight_map\"") != std::string_view::npos;
}

/// All the shards that `list`, the content of the file at `path`, names, as one file. Throws FileError.
[[nodiscard]] Hdf5File open_shards(const std::filesystem::path& path, const Config& list);

/// The names of the shards that the file lists. None if it is no such list.
[[nodiscard]] std::vector<std::string> shard_files(const std::filesystem::path& path);

/// Spreads what a `.weights.h5` would hold over shards. It replaces them and their list at once or not at all.
void write_shards(const Hdf5Contents& whole, const std::filesystem::path& path, std::int64_t max_shard_bytes);

}  // namespace tinyml::detail::keras
