// The files that make up a stored model.
#include "io/keras/saved_file.hpp"
#include "io/onnx/external_files.hpp"
#include "io/streams/file_set.hpp"
#include "io/tfjs/artifacts.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml {

std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& path) {
  namespace keras = detail::keras;
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(path, error);
  if (is_folder && !std::filesystem::exists(path / "model.json", error) &&
      std::filesystem::exists(path / keras::config_entry, error)) {
    return {path / keras::config_entry, path / keras::weights_entry, path / keras::metadata_entry};
  }
  const std::filesystem::path main = is_folder || !path.has_filename() ? path / "model.json" : path;
  std::vector<std::filesystem::path> files{main};
  for (const detail::PartNames names_in : {detail::tfjs::shard_names, detail::onnx::external_file_names}) {
    for (std::filesystem::path& part : detail::parts_of(main, names_in)) files.push_back(std::move(part));
  }
  return files;
}

}  // namespace tinyml
