// Data files as a stream of batches for a model.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "tinyml/data/dataset.hpp"
#include "tinyml/io/csv.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::cli {

struct SampleFiles {
  std::vector<std::string> inputs{};
  std::vector<std::string> targets{};
  std::int64_t batch_size = 32;
  bool shuffle = false;
  io::CsvOptions csv{};
};

/// Reads the files side by side, in memory that does not depend on their size. Throws UsageError if the model has
/// another number of inputs, and FileError for a file that is empty, shorter than another, or of the wrong shape.
[[nodiscard]] Dataset stream_batches(const Model& model, const SampleFiles& files);

/// Each input file as one tensor, for a model that is not batched.
[[nodiscard]] Tensors read_whole_inputs(const Model& model, const SampleFiles& files);

}  // namespace tinyml::cli
