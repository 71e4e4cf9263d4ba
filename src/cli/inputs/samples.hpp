// Data files as a stream of batches for a model.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "media_input.hpp"
#include "tinyml/data/dataset.hpp"
#include "tinyml/io/csv.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::cli {

struct SampleFiles {
  std::vector<std::string> inputs{};  ///< The two `read_` functions give an undefined tensor for an empty path.
  std::vector<std::string> targets{};
  bool needs_targets = false;  ///< Without such files, they are columns of a CSV input, or the classes of a folder.
  std::int64_t batch_size = 32;
  bool shuffle = false;
  io::CsvOptions csv{};
  MediaArguments media{};
};

struct SampleStream {
  Dataset batches;
  std::vector<MediaInput> media;  ///< The inputs that are images or sounds.
};

/// Reads the files side by side, in memory that does not depend on their size. Throws UsageError if the model has
/// another number of inputs, and FileError for a file that is empty, shorter than another, or of the wrong shape.
[[nodiscard]] SampleStream stream_batches(const Model& model, const SampleFiles& files);

/// The inputs of the first such batch, which without a size holds all samples, but 32 of a folder. It throws likewise.
[[nodiscard]] Tensors read_first_batch(const Model& model, const SampleFiles& files,
                                       std::optional<std::int64_t> batch_size);

/// Each input file as one tensor, for a model that is not batched.
[[nodiscard]] Tensors read_whole_inputs(const Model& model, const SampleFiles& files,
                                        std::vector<MediaInput>* media = nullptr);

/// Throws UsageError for a flag about images or sounds, unless one of these inputs is such.
void require_media_for_flags(const MediaArguments& flags, const std::vector<MediaInput>& media);

/// Throws UsageError, with the names of the inputs, if a built model has another number of them.
void require_file_for_each_input(const Model& model, std::size_t count);

}  // namespace tinyml::cli
