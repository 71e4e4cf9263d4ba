// Makes one sample for a model's input from an image or a sound.
#pragma once
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "media_arguments.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml::cli {

struct MediaFitting {
  std::function<Tensor(const std::filesystem::path&)> load;  ///< Any number of threads may call it.
  std::string description;                                   ///< What it does to a file.
};

/// `sample` is what the model takes, without the batch's axis; none if it is not built. `first` is the first file.
/// They throw FileError if such a file cannot be what the model takes, and UsageError if a flag must decide.
[[nodiscard]] MediaFitting fit_images(const std::optional<TensorSpec>& sample, const std::filesystem::path& first,
                                      const MediaArguments& flags);
[[nodiscard]] MediaFitting fit_sounds(const std::optional<TensorSpec>& sample, const std::filesystem::path& first,
                                      const MediaArguments& flags);

}  // namespace tinyml::cli
