// Opens `.keras` archives, the folders that they unzip to, and HDF5 files.
#include "io/keras/files/saved_file.hpp"

#include <algorithm>
#include <utility>

#include "io/containers/zip.hpp"
#include "io/keras/weights/sharded_weights.hpp"
#include "io/keras/weights/weight_layout.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/streams/signatures.hpp"
#include "platform/file.hpp"
#include "support/json.hpp"

namespace tinyml::detail::keras {
namespace {

// Larger weights are read from a temporary file, so that they are not in memory twice.
constexpr std::uint64_t largest_image_bytes = std::uint64_t{8} << 20;

std::string entry_place(std::string_view entry) { return fmt::format("entry '{}'", entry); }

Config parse_entry(std::string_view entry, std::string_view text) {
  return within(entry_place(entry), [&] { return parse_json(text); });
}

std::string whole_entry(const ZipReader& archive, const std::string& entry) {
  std::string bytes;
  archive.read(entry, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

// Null if the temporary folder is missing or full. Whoever has the file open when it is removed can still read it.
std::unique_ptr<File> unpacked_weights(const ZipReader& archive, const std::string& entry) {
  std::unique_ptr<File> file;
  bool started = false;
  archive.read(entry, [&](std::string_view piece) {
    const bool first = !std::exchange(started, true);
    if (first && !is_hdf5_signature(piece)) throw FileError("{}: not HDF5 data", entry_place(entry));
    try {
      if (first) file = std::make_unique<File>(std::filesystem::temp_directory_path(), File::Mode::temporary, "");
      if (file) file->write(piece);
    } catch (const std::runtime_error&) {
      file.reset();
    }
  });
  return file;
}

Hdf5File open_archived_weights(const ZipReader& archive, const std::string& entry) {
  if (archive.size(entry) > largest_image_bytes) {
    if (const std::unique_ptr<File> file = unpacked_weights(archive, entry))
      return within(entry_place(entry), [&] { return Hdf5File::open(file->path()); });
  }
  const std::string bytes = whole_entry(archive, entry);
  return within(entry_place(entry), [&] { return Hdf5File::open_bytes(bytes); });
}

bool is_vocabulary_entry(std::string_view entry) {
  return entry.starts_with("assets/") && entry.ends_with("/vocabulary.txt");
}

SavedFile from_parts(Hdf5File weights, const Config& metadata, Config model) {
  const bool from_tf_keras = to_string(model).find("\"batch_input_shape\"") != std::string::npos;
  const Config training = value_of(model, "compile_config");
  const std::string version = text_of(metadata, "keras_version");
  const Dialect dialect{.major = major_version(version, from_tf_keras ? 2 : 3),
                        .by_tinyml = weights.contains(std::string(extras_key)),
                        .early_keras3 = is_early_keras3(version)};
  return {.weights = std::move(weights),
          .dialect = dialect,
          .by_class = true,
          .model = std::move(model),
          .training = training,
          .metadata = metadata,
          .model_place = entry_place(config_entry),
          .weights_place = entry_place(weights_entry)};
}

SavedFile open_keras_archive(const ZipReader& archive) {
  const std::vector<std::string> names = archive.entries();
  const auto is_of_pytorch = [](const std::string& name) {
    return name.ends_with("/data.pkl") || name.ends_with("/archive_format");
  };
  if (std::ranges::any_of(names, is_of_pytorch)) refuse_pytorch_file();
  // Zipping the unzipped folder again puts its name ahead of each entry.
  std::string folder;
  const auto has = [&](std::string_view entry) { return std::ranges::count(names, joined(folder, entry)) > 0; };
  const auto inner = std::ranges::find_if(
      names, [ending = fmt::format("/{}", config_entry)](const std::string& name) { return name.ends_with(ending); });
  if (!has(config_entry) && inner != names.end()) folder = inner->substr(0, inner->rfind('/'));
  const auto json = [&](std::string_view entry) {
    const std::string name = joined(folder, entry);
    require_within(&FileLimits::text_bytes, archive.size(name), "the size of " + entry_place(name));
    return parse_entry(name, whole_entry(archive, name));
  };
  Config model = json(config_entry);
  const Config metadata = has(metadata_entry) ? json(metadata_entry) : Config();
  SavedFile file =
      from_parts(open_archived_weights(archive, joined(folder, weights_entry)), metadata, std::move(model));
  for (const std::string& name : names) {
    const std::string entry = folder.empty() || !name.starts_with(folder + "/") ? name : name.substr(folder.size() + 1);
    if (!is_vocabulary_entry(entry)) continue;
    require_within(&FileLimits::text_bytes, archive.size(name), "the size of " + entry_place(name));
    file.vocabularies[entry] = whole_entry(archive, name);
  }
  return file;
}

SavedFile open_keras_folder(const std::filesystem::path& path) {
  const auto has = [&](std::string_view entry) {
    std::error_code error;
    return std::filesystem::exists(path / entry, error);
  };
  if (has("saved_model.pb"))
    throw FileError("this is a TensorFlow SavedModel; save the model as .keras or .h5 instead");
  for (const std::string_view entry : {config_entry, weights_entry}) {
    if (!has(entry)) {
      throw FileError("this folder has no model.json, and is no unzipped .keras file: entry '{}' is missing", entry);
    }
  }
  const auto member = [&](std::string_view entry) {
    std::filesystem::path file = file_beside(path / config_entry, std::string(entry));
    if (std::error_code error; !std::filesystem::is_regular_file(file, error))
      throw FileError("{} is not a regular file", entry_place(entry));
    credit_file(file);
    return file;
  };
  const auto text = [&](std::string_view entry) {
    std::error_code error;
    const std::uint64_t size = std::filesystem::file_size(member(entry), error);
    require_within(&FileLimits::text_bytes, size, "the size of " + entry_place(entry));
    return start_of_file(path / entry, size);
  };
  const auto json = [&](std::string_view entry) { return parse_entry(entry, text(entry)); };
  SavedFile saved =
      from_parts(within(entry_place(weights_entry), [&] { return Hdf5File::open(member(weights_entry)); }),
                 has(metadata_entry) ? json(metadata_entry) : Config(), json(config_entry));
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator each(path / "assets", error), end; !error && each != end;
       each.increment(error)) {
    const std::string entry = each->path().lexically_relative(path).generic_string();
    if (is_vocabulary_entry(entry)) saved.vocabularies[entry] = text(entry);
  }
  return saved;
}

// Keras 1 did not record its backend, but only TensorFlow ends the name of a weight with ":0". A converter may leave
// out the version from weights alone, so there a name must also be one that Keras 1 gives to a kernel.
bool has_theano_names(const SavedFile& file) {
  for (const std::string& layer : read_name_list(file.weights, file.weights_root, "layer_names")) {
    for (const std::string& name : read_name_list(file.weights, joined(file.weights_root, layer), "weight_names")) {
      if (name.find(':') != std::string::npos) return false;
      if (!file.model.is_null() || name.ends_with("_W") || name.ends_with("_W_i") || name == "param_0") return true;
    }
  }
  return false;
}

SavedFile open_hdf5(Hdf5File opened) {
  SavedFile file{.weights = std::move(opened), .model_place = entry_place("model_config")};
  const Hdf5File& hdf5 = file.weights;
  if (const std::optional<std::string> text = hdf5.text("", "model_config"))
    file.model = parse_entry("model_config", *text);
  if (const std::optional<std::string> text = hdf5.text("", "training_config"))
    file.training = parse_entry("training_config", *text);
  if (hdf5.contains("model_weights") || !file.model.is_null()) file.weights_root = "model_weights";
  const std::string& root = file.weights_root;
  if (root.empty() && !hdf5.texts("", "layer_names") && !hdf5.texts("", "layer_names0")) {
    if (!hdf5.contains("vars") && !hdf5.contains("layers"))
      throw FileError("this HDF5 file holds neither a Keras model nor its weights");
    file.by_class = true;
    return file;
  }
  const auto attribute = [&](const std::string& name) {
    return hdf5.text("", name).value_or(hdf5.text(root, name).value_or(""));
  };
  for (const std::string name : {"keras_version", "backend"}) {
    if (std::string text = attribute(name); !text.empty()) file.metadata.set(name, std::move(text));
  }
  file.dialect.major = major_version(attribute("keras_version"), 1);
  file.dialect.by_tinyml = hdf5.contains(std::string(extras_key));
  file.dialect.theano = attribute("backend") == "theano" || (file.dialect.major == 1 && has_theano_names(file));
  file.dialect.early_keras3 = is_early_keras3(attribute("keras_version"));
  return file;
}

}  // namespace

SavedFile open_saved_file(const std::filesystem::path& path) {
  if (std::error_code error; std::filesystem::is_directory(path, error)) return open_keras_folder(path);
  const std::string start = start_of_file(path, 256);
  if (is_shard_list(start)) {
    std::error_code error;
    const std::uint64_t size = std::filesystem::file_size(path, error);
    require_within(&FileLimits::text_bytes, size, "the size of the JSON");
    return {.weights = open_shards(path, parse_json(start_of_file(path, size))), .by_class = true};
  }
  if (is_zip_signature(start)) return open_keras_archive(ZipReader::open(path));
  return open_hdf5(Hdf5File::open(path));
}

SavedFile open_saved_bytes(std::string_view bytes) {
  if (is_zip_signature(bytes)) return open_keras_archive(ZipReader::open_bytes(bytes));
  return open_hdf5(Hdf5File::open_bytes(bytes));
}

}  // namespace tinyml::detail::keras
