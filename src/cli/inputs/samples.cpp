// Checks data files against a model, and joins them into batches.
#include "samples.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "cli/commands.hpp"
#include "table_checks.hpp"
#include "tinyml/io/data_files.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::cli {
namespace {

struct SampleFile {
  std::string path;
  Dataset samples;
  TensorSpec sample{};
  std::optional<MediaInput> media{};
  Dataset targets{};  ///< Columns of the same CSV file.
};

SampleFile open_samples(const std::string& path, io::CsvOptions csv, DType csv_dtype,
                        std::optional<std::int64_t> seed) {
  csv.dtype = csv_dtype;
  const Dataset samples = seed ? io::stream_shuffled(path, *seed, csv) : io::stream_data(path, csv);
  Example first;
  if (!samples.pass(0).next(first)) throw FileError("'{}' has no samples", path);
  if (first.targets.empty()) return {path, samples, first.input().spec()};
  const auto only = [&](Tensors Example::* role) {
    return samples.map([role](const Example& row) { return Example{.inputs = row.*role}; });
  };
  return {path, only(&Example::inputs), first.input().spec(), std::nullopt, only(&Example::targets)};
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

std::vector<MediaInput> media_among(const std::vector<SampleFile>& files) {
  std::vector<MediaInput> media;
  for (const SampleFile& file : files) {
    if (file.media) media.push_back(*file.media);
  }
  return media;
}

/// All files of a model that is not batched. An input with too few axes for a batch takes a single file.
Tensor read_whole_media(const std::string& path, const TensorSpec& spec, const MediaArguments& flags,
                        std::vector<MediaInput>& media) {
  const std::optional<io::MediaKind> single = io::media_kind_of(path);
  const bool alone =
      single && spec.rank() <= (single == io::MediaKind::image ? 3 : 1) && (spec.rank() != 2 || spec.shape[0] != 1);
  const TensorSpec sample{spec.dtype, alone || spec.rank() == 0 ? spec.shape : spec.shape.slice(1)};
  const MediaInput& input = media.emplace_back(path, sample, flags, false);
  const std::int64_t count = std::ssize(input.files().file_paths);
  const Tensor all = input.samples(std::nullopt, count).batch(count).begin()->input();
  return alone ? all[0] : all;
}

/// Passes over an empty path.
std::vector<SampleFile> open_input_files(const Model& model, const SampleFiles& files,
                                         std::optional<std::int64_t> seed) {
  const TensorSpecs specs = specs_for_files(model, files);
  std::vector<SampleFile> opened;
  for (std::size_t i = 0; i < files.inputs.size(); ++i) {
    const std::string& path = files.inputs[i];
    if (path.empty()) continue;
    if (is_media_path(path)) {
      std::optional<TensorSpec> sample;
      if (!specs.empty()) sample = {specs[i].dtype, specs[i].shape.slice(1)};
      const bool labelled = files.needs_targets && files.targets.empty() && files.csv.target_columns.empty();
      const MediaInput media(path, sample, files.media, labelled);
      opened.push_back({.path = path, .samples = media.samples(seed, files.batch_size), .media = media});
      continue;
    }
    io::CsvOptions csv = files.csv;
    if (!files.targets.empty() && std::ranges::count(files.targets, path) == 0) csv.target_columns.clear();
    // A float32 cannot hold every id.
    const bool narrow = specs.empty() || specs[i].dtype == DType::float32;
    opened.push_back(open_samples(path, csv, narrow ? DType::float32 : DType::float64, seed));
    if (!specs.empty()) give_shape(opened.back(), specs[i].shape.slice(1));
  }
  require_media_for_flags(files.media, media_among(opened));
  require_fitting_tables(files, media_among(opened));
  return opened;
}

/// Those that no --target names.
Dataset targets_within(const std::vector<SampleFile>& inputs, const Model& model, std::optional<std::int64_t> seed) {
  for (const SampleFile& file : inputs) {
    if (file.targets.defined()) return file.targets;
    if (file.media && !file.media->files().labels.empty()) return file.media->labels(seed, model);
  }
  throw UsageError("--target is required, unless an --input is a folder of classes, or CSV with --target-columns");
}

}  // namespace

void require_file_for_each_input(const Model& model, std::size_t count) {
  if (!model.built() || model.input_specs().size() == count) return;
  throw UsageError(fmt::format("the model needs {} --input, got {}; its inputs are '{}'", model.input_specs().size(),
                               count, fmt::join(model.input_names(), "', '")));
}

void require_media_for_flags(const MediaArguments& flags, const std::vector<MediaInput>& media) {
  const auto require = [](const std::string& flag, bool found, std::string_view what) {
    if (!flag.empty() && !found)
      throw UsageError(fmt::format("{} applies only to {}, and no --input is one", flag, what));
  };
  require(flags.image_flag, std::ranges::count(media, io::MediaKind::image, &MediaInput::kind) > 0, "images");
  require(flags.sound_flag, std::ranges::count(media, io::MediaKind::audio, &MediaInput::kind) > 0, "sounds");
  require(flags.media_flag, !media.empty(), "images and sounds");
}

Tensors read_whole_inputs(const Model& model, const SampleFiles& files, std::vector<MediaInput>* media) {
  Tensors inputs;
  std::vector<MediaInput> found;
  for (const TensorSpec& spec : specs_for_files(model, files)) {
    if (files.inputs[inputs.size()].empty()) {
      inputs.emplace_back();
      continue;
    }
    if (is_media_path(files.inputs[inputs.size()])) {
      inputs.push_back(read_whole_media(files.inputs[inputs.size()], spec, files.media, found));
      continue;
    }
    io::CsvOptions csv = files.csv;
    csv.dtype = spec.dtype == DType::float32 ? DType::float32 : DType::float64;
    const Tensor x = io::read_data(files.inputs[inputs.size()], csv);
    // A CSV file is always a table, also where it stands for one number or a list.
    const bool flat = x.rank() == 2 && spec.rank() < 2 && (x.dim(0) == 1 || x.dim(1) == 1);
    inputs.push_back(flat ? reshape(x, Shape::filled(spec.rank(), -1)) : x);
  }
  require_media_for_flags(files.media, found);
  require_fitting_tables(files, found);
  if (media != nullptr) *media = std::move(found);
  return inputs;
}

Tensors read_first_batch(const Model& model, const SampleFiles& files, std::optional<std::int64_t> batch_size) {
  SampleFiles sized = files;
  sized.batch_size = batch_size.value_or(files.batch_size);
  const std::vector<SampleFile> opened = open_input_files(model, sized, std::nullopt);
  require_one_length(opened);
  if (!media_among(opened).empty()) batch_size = sized.batch_size;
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

SampleStream stream_batches(const Model& model, const SampleFiles& files) {
  std::optional<std::int64_t> seed;
  if (files.shuffle) seed = random::make_seed();
  std::vector<SampleFile> opened = open_input_files(model, files, seed);
  Dataset::Parts parts;
  for (const SampleFile& file : opened) parts.inputs.push_back(file.samples);
  if (files.needs_targets && files.targets.empty()) parts.targets.push_back(targets_within(opened, model, seed));
  io::CsvOptions target_csv = files.csv;
  target_csv.columns = std::exchange(target_csv.target_columns, {});
  for (const std::string& path : files.targets) {
    if (is_media_path(path)) throw UsageError(fmt::format("--target '{}': images and sounds can only be inputs", path));
    opened.push_back(open_samples(path, target_csv, model->dtype(), seed));
    parts.targets.push_back(opened.back().samples);
  }
  require_one_length(opened);
  return {Dataset::zip(parts).batch(files.batch_size), media_among(opened)};
}

}  // namespace tinyml::cli
