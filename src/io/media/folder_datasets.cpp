// Datasets from folders: which files, in which order, and with which targets.
#include <algorithm>
#include <bit>
#include <random>

#include "io/media/media_formats.hpp"
#include "io/media/stored_image.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::io {
namespace {

template <typename Options>
void require_folder_options(std::string_view who, const Options& options) {
  if (options.batch_size && *options.batch_size < 1) {
    throw ValueError("{}: batch_size must be positive, got {}", who, *options.batch_size);
  }
  if (!(options.validation_split >= 0 && options.validation_split < 1)) {
    throw ValueError("{}: validation_split must be in [0, 1), got {}", who, options.validation_split);
  }
  const bool splits = options.validation_split > 0;
  if (splits != (options.subset != Subset::all))
    throw ValueError("{}: set both validation_split and subset, or neither", who);
  if (splits && options.shuffle && !options.seed) {
    throw ValueError("{}: a shuffled split needs a seed, the same for both subsets, or they would overlap", who);
  }
}

/// The classes are then the numbers up to the highest label.
void take_given_labels(std::string_view who, const std::vector<std::int32_t>& labels, FolderFiles& files) {
  if (labels.size() != files.file_paths.size()) {
    throw ValueError("{}: there are {} labels for {} files", who, labels.size(), files.file_paths.size());
  }
  const auto [lowest, highest] = std::ranges::minmax(labels);
  constexpr std::int32_t most_classes = 1 << 20;
  if (lowest < 0 || highest >= most_classes) {
    throw ValueError("{}: labels must be in [0, {}), got {}", who, most_classes, lowest < 0 ? lowest : highest);
  }
  files.labels = labels;
  for (std::int32_t label = 0; label <= highest; ++label) files.class_names.push_back(std::to_string(label));
}

template <typename Options>
FolderFiles labelled_files(std::string_view who, const std::filesystem::path& directory, MediaKind kind,
                           const Options& options) {
  require_folder_options(who, options);
  const bool labelled = options.label_mode != LabelMode::none;
  const bool inferred = labelled && options.labels.empty();
  FolderFiles files = list_folder(directory, kind, {inferred, options.class_names, options.follow_links});
  if (files.file_paths.empty()) {
    throw FileError("{}: it has no {} file{}", directory.string(), kind == MediaKind::image ? "PNG or JPEG" : "WAV",
                    inferred ? " in a subfolder; each class needs one, unless label_mode is none" : "");
  }
  if (labelled && !inferred) take_given_labels(who, options.labels, files);
  if (options.label_mode == LabelMode::binary && files.class_names.size() != 2) {
    throw ValueError("{}: binary labels need 2 classes, but '{}' has {}", who, directory.string(),
                     files.class_names.size());
  }
  return files;
}

/// Draws as NumPy's `RandomState.shuffle` does, so that a seed splits a folder as it does in Keras.
void shuffle_as_numpy(FolderFiles& files, std::int64_t seed) {
  std::mt19937 bits(static_cast<std::uint32_t>(seed));
  for (std::size_t last = files.file_paths.size() - 1; last > 0; --last) {
    const std::size_t mask = std::bit_ceil(last + 1) - 1;
    std::size_t other = bits() & mask;
    while (other > last) other = bits() & mask;
    std::swap(files.file_paths[last], files.file_paths[other]);
    if (!files.labels.empty()) std::swap(files.labels[last], files.labels[other]);
  }
}

template <typename Options>
FolderFiles subset_of(std::string_view who, FolderFiles files, const Options& options) {
  if (options.subset == Subset::all) return files;
  if (options.shuffle) shuffle_as_numpy(files, *options.seed);
  const std::ptrdiff_t count = std::ssize(files.file_paths);
  const auto held_out = static_cast<std::ptrdiff_t>(options.validation_split * static_cast<double>(count));
  if (held_out == 0) {
    throw ValueError("{}: a validation_split of {} leaves none of the {} files for validation", who,
                     options.validation_split, count);
  }
  const auto keep = [&](auto& list) {
    if (options.subset == Subset::training) return list.erase(list.end() - held_out, list.end());
    return list.erase(list.begin(), list.end() - held_out);
  };
  keep(files.file_paths);
  if (!files.labels.empty()) keep(files.labels);
  return files;
}

Tensor target_of_label(std::int32_t label, LabelMode mode, std::size_t classes) {
  if (mode == LabelMode::integer) return scalar(label);
  if (mode == LabelMode::binary) return tensor({static_cast<float>(label)});
  std::vector<float> one_hot(classes);
  one_hot[static_cast<std::size_t>(label)] = 1;
  return tensor(one_hot);
}

/// Only the files' numbers are shuffled, so a full shuffle holds no decoded sample.
template <typename Options, typename Decode>
Dataset decoded_samples(const FolderFiles& chosen, const Options& options, const Decode& decode) {
  const std::int64_t count = std::ssize(chosen.file_paths);
  Dataset numbers = Dataset::from_tensor_slices(arange(count));
  if (options.shuffle && options.subset != Subset::validation) numbers = numbers.shuffle(count, {.seed = options.seed});
  const auto read = [files = std::make_shared<const FolderFiles>(chosen), decode, mode = options.label_mode,
                     preprocess = options.preprocess](const Example& number) {
    const auto index = static_cast<std::size_t>(number.input().item<std::int64_t>());
    const Tensor sample = decode(files->file_paths[index]);
    Example example{.inputs = {preprocess ? preprocess(sample) : sample}};
    if (mode != LabelMode::none)
      example.targets = {target_of_label(files->labels[index], mode, files->class_names.size())};
    return example;
  };
  return numbers.parallel_map(read, {.threads = options.threads}, "decode");
}

/// Cut, or padded with zeros, along the first axis.
Tensor with_frames(const Tensor& sound, std::int64_t frames) {
  if (sound.dim(0) >= frames) return slice(sound, 0, {0, frames});
  std::vector<PadWidth> widths(static_cast<std::size_t>(sound.rank()));
  widths[0] = {0, frames - sound.dim(0)};
  return pad(sound, widths);
}

Dataset padded_batches(const Dataset& sounds, std::int64_t batch_size) {
  const auto start = [=](std::int64_t number) {
    return [batch_size, pass = sounds.pass(number)](Example& batch) {
      Example all;
      std::int64_t longest = 0;
      for (Example each; std::ssize(all.inputs) < batch_size && pass.next(each);) {
        longest = std::max(longest, each.input().dim(0));
        all.inputs.push_back(each.input());
        if (!each.targets.empty()) all.targets.push_back(each.target());
      }
      if (all.inputs.empty()) return false;
      for (Tensor& sound : all.inputs) sound = with_frames(sound, longest);
      batch.inputs = {stack(all.inputs)};
      if (!all.targets.empty()) batch.targets = {stack(all.targets)};
      return true;
    };
  };
  return Dataset::from_generator(start, (sounds.cardinality() - 1) / batch_size + 1, "batch");
}

}  // namespace

FolderDataset image_dataset_from_directory(const std::filesystem::path& directory, const ImageFolderOptions& options) {
  constexpr std::string_view who = "image_dataset_from_directory";
  const LoadImageOptions loading{
      options.color_mode,          options.image_size,  options.interpolation, options.crop_to_aspect_ratio,
      options.pad_to_aspect_ratio, options.data_format, options.antialias};
  detail::require_load_options(who, loading);
  FolderFiles files = subset_of(who, labelled_files(who, directory, MediaKind::image, options), options);
  const Dataset images = decoded_samples(
      files, options, [loading](const std::filesystem::path& path) { return load_image(path, loading); });
  return {options.batch_size ? images.batch(*options.batch_size).prefetch() : images, std::move(files)};
}

FolderDataset audio_dataset_from_directory(const std::filesystem::path& directory, const AudioFolderOptions& options) {
  constexpr std::string_view who = "audio_dataset_from_directory";
  if (options.sampling_rate.value_or(1) < 1 || options.output_sequence_length.value_or(1) < 1) {
    throw ValueError("{}: sampling_rate and output_sequence_length must be positive", who);
  }
  FolderFiles files = labelled_files(who, directory, MediaKind::audio, options);
  // Both subsets are held to the same file.
  const std::string first_path = files.file_paths.front().string();
  const Audio first = read_audio(first_path);
  const std::int64_t rate = options.sampling_rate.value_or(first.sample_rate);
  const auto decode = [first_path, rate, channels = first.samples.dim(1), resamples = options.sampling_rate.has_value(),
                       mono = options.mono,
                       frames = options.output_sequence_length](const std::filesystem::path& path) {
    Audio audio = read_audio(path);
    if (audio.sample_rate != rate && !resamples) {
      throw FileError("{}: its sample rate is {}, but that of '{}' is {}; set sampling_rate to resample them",
                      path.string(), audio.sample_rate, first_path, rate);
    }
    if (audio.samples.dim(1) != channels && !mono) {
      throw FileError("{}: it has {} channels, but '{}' has {}; set mono to mix them", path.string(),
                      audio.samples.dim(1), first_path, channels);
    }
    if (mono && audio.samples.dim(1) > 1) audio.samples = mean(audio.samples, {1}, {.keepdims = true});
    if (audio.sample_rate != rate)
      audio = detail::naming_file(path.string(), [&] { return resample_audio(audio, rate); });
    return frames ? with_frames(audio.samples, *frames) : audio.samples;
  };
  files = subset_of(who, std::move(files), options);
  const Dataset sounds = decoded_samples(files, options, decode);
  if (!options.batch_size) return {sounds, std::move(files), rate};
  const std::int64_t size = *options.batch_size;
  const Dataset batches = options.output_sequence_length ? sounds.batch(size) : padded_batches(sounds, size);
  return {batches.prefetch(), std::move(files), rate};
}

}  // namespace tinyml::io
