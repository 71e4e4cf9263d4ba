// Everything in tinyml::media: images, sounds, and datasets from folders that have a subfolder of them for each class.
#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/data/dataset.hpp"
#include "tinyml/io/audio.hpp"
#include "tinyml/io/images.hpp"

namespace tinyml::io {

enum class MediaKind : std::uint8_t { image, audio };

/// What a file holds, by its first bytes, or failing that by its ending. It also knows formats that cannot be read,
/// such as GIF and MP3. None for anything else, and for what is no regular file.
[[nodiscard]] std::optional<MediaKind> media_kind_of(const std::filesystem::path& path);

struct FolderFiles {
  std::vector<std::string> class_names{};  ///< A label is a position in this list.
  std::vector<std::filesystem::path> file_paths{};
  std::vector<std::int32_t> labels{};  ///< One for each file, or none.
};

struct ListFolderOptions {
  bool classes = true;  ///< Whether each subfolder is a class. If not, all files count, and have no labels.
  std::vector<std::string> class_names{};  ///< The subfolders to take, in this order; by default all, sorted.
  bool follow_links = false;               ///< To folders inside a class. Other links are always followed.
};

/// The PNG and JPEG files, or the WAV files, at any depth: by class, then by folder, then by name. Other endings and
/// hidden files and folders are passed over. Throws FileError if a folder cannot be read, or if a class has only
/// files of a format that cannot.
[[nodiscard]] FolderFiles list_folder(const std::filesystem::path& directory, MediaKind kind,
                                      const ListFolderOptions& options = {});

enum class LabelMode : std::uint8_t {
  integer,      ///< int32 [batch], for sparse_categorical_crossentropy.
  categorical,  ///< One-hot float32 [batch, classes].
  binary,       ///< float32 [batch, 1], for two classes.
  none,         ///< No targets, and the folder needs no subfolders.
};

enum class Subset : std::uint8_t { all, training, validation };

/// The members up to `data_format` are those of Keras's function.
struct ImageFolderOptions {
  /// One for each file, in the order of `list_folder` without classes. By default the subfolders give them.
  std::vector<std::int32_t> labels{};
  LabelMode label_mode = LabelMode::integer;
  std::vector<std::string> class_names{};
  ColorMode color_mode = ColorMode::rgb;
  std::optional<std::int64_t> batch_size = 32;  ///< Without one, the elements are single samples.
  Shape image_size{256, 256};
  bool shuffle = true;  ///< All files, anew in each pass. The validation subset keeps one order.
  /// Without one, it is drawn from the global seed. A shuffled split needs one, the same for both subsets.
  std::optional<std::int64_t> seed{};
  double validation_split = 0;
  Subset subset = Subset::all;
  Interpolation interpolation = Interpolation::bilinear;
  bool follow_links = false;
  bool crop_to_aspect_ratio = false;
  bool pad_to_aspect_ratio = false;
  DataFormat data_format = DataFormat::channels_last;
  bool antialias = false;
  /// Changes each sample. It runs on the threads that decode, several calls at once.
  std::function<Tensor(const Tensor& sample)> preprocess{};
  int threads = 0;  ///< That decode; by default `num_threads()`.
};

/// What it shares with ImageFolderOptions means the same.
struct AudioFolderOptions {
  std::vector<std::int32_t> labels{};
  LabelMode label_mode = LabelMode::integer;
  std::vector<std::string> class_names{};
  std::optional<std::int64_t> batch_size = 32;
  /// Resamples each file to this rate. Without it, a file whose rate is not the first file's is an error.
  std::optional<std::int64_t> sampling_rate{};
  /// Cuts each sound to this many frames, or pads it with zeros. Without it, a batch is padded to its longest.
  std::optional<std::int64_t> output_sequence_length{};
  bool shuffle = true;
  std::optional<std::int64_t> seed{};
  double validation_split = 0;
  Subset subset = Subset::all;
  bool follow_links = false;
  /// Takes the mean of the channels. Without it, a file with another number of them than the first is an error.
  bool mono = false;
  std::function<Tensor(const Tensor& sample)> preprocess{};
  int threads = 0;
};

/// A dataset, with the files that it reads. Those are in the order of a pass, unless passes are shuffled.
struct FolderDataset : Dataset, FolderFiles {
  std::int64_t sample_rate = 0;  ///< Of sounds.
};

/// Batches of what `load_image` gives, with labels. Threads decode a few batches ahead, and do not affect the order.
/// Throws ValueError for bad options, and FileError if there are no files. A pass throws FileError when it comes to a
/// damaged file.
[[nodiscard]] FolderDataset image_dataset_from_directory(const std::filesystem::path& directory,
                                                         const ImageFolderOptions& options = {});
/// The same for sounds: [batch, frames, channels].
[[nodiscard]] FolderDataset audio_dataset_from_directory(const std::filesystem::path& directory,
                                                         const AudioFolderOptions& options = {});

}  // namespace tinyml::io
