// An --input that is an image, a sound, or a folder of either.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "media_fitting.hpp"
#include "tinyml/io/media.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::cli {

[[nodiscard]] bool is_media_path(const std::string& path);

class MediaInput {
 public:
  /// `sample` is as for `fit_images`. With `labelled`, the subfolders are classes. Throws FileError if there is no
  /// file.
  MediaInput(const std::string& path, const std::optional<TensorSpec>& sample, const MediaArguments& flags,
             bool labelled);

  [[nodiscard]] io::MediaKind kind() const { return kind_; }
  [[nodiscard]] const io::FolderFiles& files() const { return *files_; }
  /// A line on what was found, and on what is made of it.
  [[nodiscard]] std::string description() const;

  /// Decoded on threads, ahead of the step. With a seed, they come in the order of `io::stream_shuffled`.
  [[nodiscard]] Dataset samples(std::optional<std::int64_t> seed, std::int64_t batch_size) const;
  /// Their classes, in the form that the model's loss takes. Throws UsageError if its output does not fit them.
  [[nodiscard]] Dataset labels(std::optional<std::int64_t> seed, const Model& model) const;

 private:
  [[nodiscard]] Dataset order(std::optional<std::int64_t> seed) const;

  std::string path_;
  io::MediaKind kind_ = io::MediaKind::image;
  std::shared_ptr<const io::FolderFiles> files_;
  MediaFitting fitting_;
};

}  // namespace tinyml::cli
