// A file of Keras's that is open for reading, whichever its format.
#pragma once
#include <filesystem>
#include <map>

#include "io/containers/hdf5.hpp"
#include "io/keras/saved_form.hpp"

namespace tinyml::detail::keras {

/// The entries of a `.keras` archive.
inline constexpr std::string_view metadata_entry = "metadata.json";
inline constexpr std::string_view config_entry = "config.json";
inline constexpr std::string_view weights_entry = "model.weights.h5";

struct SavedFile {
  Hdf5File weights;
  Dialect dialect{};
  /// The weights are laid out as `groups_by_class` has it. Otherwise `groups_by_name` starts at `weights_root`.
  bool by_class = false;
  std::string weights_root{};
  Config model{};     ///< Null in a file of weights alone.
  Config training{};  ///< The arguments of `compile`, or null.
  Config metadata{};  ///< What metadata.json holds, or the like attributes of an HDF5 file. May be null.
  /// For errors: where the config and the weights are. The latter is empty unless they are inside an archive.
  std::string model_place{};
  std::string weights_place{};
  /// The text of each "assets/.../vocabulary.txt", under that name.
  std::map<std::string, std::string> vocabularies{};
};

/// For a folder, or for content that starts as a zip archive, a list of shards or HDF5 does. Throws FileError.
[[nodiscard]] SavedFile open_saved_file(const std::filesystem::path& path);
[[nodiscard]] SavedFile open_saved_bytes(std::string_view bytes);

}  // namespace tinyml::detail::keras
