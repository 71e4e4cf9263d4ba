// Checks data files against a model, and joins them into batches.
#include "samples.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "commands.hpp"
#include "tinyml/io/data_files.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::cli {
namespace {

struct SampleFile {
  std::string path;
  Dataset samples;
  TensorSpec sample;
};

SampleFile open_samples(const std::string& path, io::CsvOptions csv, DType csv_dtype,
                        std::optional<std::int64_t> seed) {
  csv.dtype = csv_dtype;
  const Dataset samples = seed ? io::stream_shuffled(path, *seed, csv) : io::stream_data(path, csv);
  Example first;
  if (!samples.pass(0).next(first)) throw FileError("'{}' has no samples", path);
  return {path, samples, first.input().spec()};
}

Shape without_unit_axes(const Shape& shape) {
  Shape result;
  for (const std::int64_t size : shape) {
    if (size != 1) result.push_back(size);
  }
  return result;
}

bool shape_fits(const Shape& sample, const Shape& wanted) {
  return std::equal(sample.begin(), sample.end(), wanted.begin(), wanted.end(),
                    [](std::int64_t size, std::int64_t want) { return want == open_dim || size == want; });
}

/// A CSV row is flat and an IDX image has no channel axis, so such samples take the model's shape. Any other reshape
/// would hide a mistake, such as channels first for channels last.
void give_shape(SampleFile& file, const Shape& wanted) {
  const Shape& found = file.sample.shape;
  if (shape_fits(found, wanted)) return;
  const Shape from = without_unit_axes(found);
  const Shape to = without_unit_axes(wanted);
  const bool same_count = wanted.is_concrete() && wanted.elements() == found.elements();
  if (!(same_count && (from.rank() == 1 || to.rank() == 1)) && !shape_fits(from, to)) {
    throw FileError("'{}' has samples of shape {}, but the model takes {}", file.path, found, wanted);
  }
  Shape shape = wanted;
  if (!same_count) {
    const std::int64_t* next = from.begin();
    for (std::int64_t& size : shape) size = size == 1 ? 1 : *next++;
  }
  file.samples = file.samples.map([shape](Example example) {
    example.inputs[0] = reshape(example.inputs[0], shape);
    return example;
  });
}

/// A CSV file has to be read for it.
std::int64_t count_samples(const Dataset& samples) {
  if (samples.cardinality() != Dataset::unknown) return samples.cardinality();
  std::int64_t count = 0;
  Example example;
  for (const Dataset::Pass pass = samples.pass(0); pass.next(example);) ++count;
  return count;
}

void require_one_length(const std::vector<SampleFile>& files) {
  if (files.size() < 2) return;
  const std::int64_t expected = count_samples(files.front().samples);
  for (const SampleFile& file : std::span(files).subspan(1)) {
    const std::int64_t count = count_samples(file.samples);
    if (count != expected)
      throw FileError("'{}' has {} samples, but '{}' has {}", file.path, count, files.front().path, expected);
  }
}

TensorSpecs specs_for_files(const Model& model, const SampleFiles& files) {
  require_file_for_each_input(model, files.inputs.size());
  return model.built() ? model.input_specs() : TensorSpecs{};
}

/// Passes over an empty path.
std::vector<SampleFile> open_input_files(const Model& model, const SampleFiles& files,
                                         std::optional<std::int64_t> seed) {
  const TensorSpecs specs = specs_for_files(model, files);
  std::vector<SampleFile> opened;
  for (std::size_t i = 0; i < files.inputs.size(); ++i) {
    if (files.inputs[i].empty()) continue;
    // A float32 cannot hold every id.
    const bool narrow = specs.empty() || specs[i].dtype == DType::float32;
    opened.push_back(open_samples(files.inputs[i], files.csv, narrow ? DType::float32 : DType::float64, seed));
    if (!specs.empty()) give_shape(opened.back(), specs[i].shape.slice(1));
  }
  return opened;
}

}  // namespace

void require_file_for_each_input(const Model& model, std::size_t count) {
  if (!model.built() || model.input_specs().size() == count) return;
  throw UsageError(fmt::format("the model needs {} --input, got {}; its inputs are '{}'", model.input_specs().size(),
                               count, fmt::join(model.input_names(), "', '")));
}

Tensors read_whole_inputs(const Model& model, const SampleFiles& files) {
  Tensors inputs;
  for (const TensorSpec& spec : specs_for_files(model, files)) {
    if (files.inputs[inputs.size()].empty()) {
      inputs.emplace_back();
      continue;
    }
    io::CsvOptions csv = files.csv;
    csv.dtype = spec.dtype == DType::float32 ? DType::float32 : DType::float64;
    const Tensor x = io::read_data(files.inputs[inputs.size()], csv);
    // A CSV file is always a table, also where it stands for one number or a list.
    const bool flat = x.rank() == 2 && spec.rank() < 2 && (x.dim(0) == 1 || x.dim(1) == 1);
    inputs.push_back(flat ? reshape(x, Shape::filled(spec.rank(), -1)) : x);
  }
  return inputs;
}

Tensors read_first_batch(const Model& model, const SampleFiles& files, std::optional<std::int64_t> batch_size) {
  const std::vector<SampleFile> opened = open_input_files(model, files, std::nullopt);
  require_one_length(opened);
  Tensors inputs;
  auto file = opened.begin();
  for (const std::string& path : files.inputs) {
    inputs.emplace_back();
    if (path.empty()) continue;
    if (!batch_size) batch_size = count_samples(file->samples);
    Example batch;
    if (!file->samples.batch(*batch_size).pass(0).next(batch)) throw FileError("'{}' has no samples", path);
    inputs.back() = batch.input();
    ++file;
  }
  return inputs;
}

Dataset stream_batches(const Model& model, const SampleFiles& files) {
  std::optional<std::int64_t> seed;
  if (files.shuffle) seed = random::make_seed();
  std::vector<SampleFile> opened = open_input_files(model, files, seed);
  Dataset::Parts parts;
  for (const SampleFile& file : opened) parts.inputs.push_back(file.samples);
  for (const std::string& path : files.targets) {
    opened.push_back(open_samples(path, files.csv, model->dtype(), seed));
    parts.targets.push_back(opened.back().samples);
  }
  require_one_length(opened);
  return Dataset::zip(parts).batch(files.batch_size);
}

}  // namespace tinyml::cli
