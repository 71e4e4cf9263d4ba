#include "media_input.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/data_files.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml::cli {
namespace {

using io::MediaKind;

/// Either kind may have a stray file of the other beside it, such as an album's cover, so the greater number decides.
std::pair<MediaKind, io::FolderFiles> files_of_folder(const std::string& path, bool labelled) {
  std::exception_ptr problem;
  const auto list = [&](MediaKind kind, bool classes) {
    return io::list_folder(path, kind, {.classes = classes, .follow_links = true});
  };
  const auto count = [&](MediaKind kind) {
    try {
      return list(kind, false).file_paths.size();
    } catch (const FileError&) {
      problem = std::current_exception();
      return std::size_t{0};
    }
  };
  const std::size_t sounds = count(MediaKind::audio);
  const std::size_t images = count(MediaKind::image);
  if (images + sounds == 0 && problem != nullptr) std::rethrow_exception(problem);
  if (images + sounds == 0) throw FileError("the folder '{}' has no PNG, JPEG or WAV file", path);
  if (images == sounds) throw FileError("the folder '{}' has as many images as sounds; keep them apart", path);
  const MediaKind kind = images > sounds ? MediaKind::image : MediaKind::audio;
  return {kind, list(kind, labelled)};
}

std::size_t number_in(const Example& example) { return static_cast<std::size_t>(example.input().item<std::int64_t>()); }

}  // namespace

bool is_media_path(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error) || io::media_kind_of(path);
}

MediaInput::MediaInput(const std::string& path, const std::optional<TensorSpec>& sample, const MediaArguments& flags,
                       bool labelled)
    : path_(path) {
  const std::optional<MediaKind> single = io::media_kind_of(path);
  auto [kind, files] =
      single ? std::pair(*single, io::FolderFiles{.file_paths = {path}}) : files_of_folder(path, labelled);
  if (labelled && files.labels.empty()) {
    throw UsageError(fmt::format("--target is required, since '{}' has no subfolder of files for each class", path));
  }
  kind_ = kind;
  files_ = std::make_shared<const io::FolderFiles>(std::move(files));
  fitting_ = (kind == MediaKind::image ? fit_images : fit_sounds)(sample, files_->file_paths.front(), flags);
}

std::string MediaInput::description() const {
  const std::size_t count = files_->file_paths.size();
  std::string text = fmt::format("{}: {} {}{}, as {}\n", path_, count, kind_ == MediaKind::image ? "image" : "sound",
                                 count == 1 ? "" : "s", fitting_.description);
  if (!files_->class_names.empty()) text += fmt::format("Classes, from 0: {}\n", fmt::join(files_->class_names, ", "));
  return text;
}

Dataset MediaInput::order(std::optional<std::int64_t> seed) const {
  const std::int64_t count = std::ssize(files_->file_paths);
  return seed ? io::shuffled_range(count, *seed) : Dataset::range(count);
}

Dataset MediaInput::samples(std::optional<std::int64_t> seed, std::int64_t batch_size) const {
  const Shape first = fitting_.load(files_->file_paths.front()).shape();
  const auto decode = [files = files_, load = fitting_.load, first, batch_size](const Example& number) {
    const std::filesystem::path& path = files->file_paths[number_in(number)];
    const Tensor sample = load(path);
    if (sample.shape() != first && batch_size > 1) {
      throw FileError(
          "'{}' gives a sample of shape {}, but '{}' gives {}; use --batch-size 1, or for images --image-size",
          path.string(), sample.shape(), files->file_paths.front().string(), first);
    }
    return Example{.inputs = {sample}};
  };
  return order(seed).parallel_map(decode, {.buffer_size = std::max<std::int64_t>(2 * batch_size, 16)}, "decode");
}

Dataset MediaInput::labels(std::optional<std::int64_t> seed, const Model& model) const {
  const std::int64_t classes = std::ssize(files_->class_names);
  const PerOutput<LossHandle>& losses = model.compile_options().loss;
  const bool sparse = losses.size() == 1 && losses[0].defined() && losses[0]->class_name().starts_with("Sparse");
  std::int64_t units = classes;
  if (model.built()) {
    const TensorSpecs outputs = model.output_specs();
    if (outputs.size() != 1)
      throw UsageError(fmt::format("the model has {} outputs, so each needs a --target", outputs.size()));
    const Shape& output = outputs[0].shape;
    if (output.rank() == 2 && output[1] != open_dim) units = output[1];
    if (output.rank() != 2 || (units != classes && (units != 1 || classes != 2 || sparse))) {
      throw UsageError(fmt::format("'{}' has {} classes, '{}', but the model's output has the shape {}", path_, classes,
                                   fmt::join(files_->class_names, "', '"), output));
    }
  }
  return order(seed).map([files = files_, sparse, units](const Example& number) {
    const std::int32_t label = files->labels[number_in(number)];
    if (sparse) return Example{.inputs = {scalar(label)}};
    return Example{.inputs = {units == 1 ? tensor({static_cast<float>(label)}) : one_hot(scalar(label), units)}};
  });
}

}  // namespace tinyml::cli
