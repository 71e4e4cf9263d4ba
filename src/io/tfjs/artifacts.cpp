// Reads and writes the manifest of weights and its shards.
#include "io/tfjs/artifacts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/arrays/stored_array.hpp"
#include "io/json_files.hpp"
#include "io/keras/files/saved_file.hpp"
#include "io/keras/saved_form.hpp"
#include "io/model_formats.hpp"
#include "io/streams/file_set.hpp"
#include "platform/checked_math.hpp"
#include "support/json.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/version.hpp"

namespace tinyml::detail::tfjs {
namespace {

constexpr std::string_view tfjs_format_name = "TensorFlow.js";
constexpr std::int64_t shard_bytes = 4 << 20;

StoredType stored_type_of(const std::string& dtype) {
  if (dtype == "float32") return {'f', 4};
  if (dtype == "float16") return {'f', 2};
  if (dtype == "int32") return {'i', 4};
  if (dtype == "uint16") return {'u', 2};
  if (dtype == "uint8") return {'u', 1};
  if (dtype == "bool") return {'b', 1};
  throw FileError("the dtype '{}' is not supported", dtype);
}

Tensor dequantized(const Tensor& steps, double scale, double least, DType dtype) {
  const std::vector<std::int32_t> counts = steps.to_vector<std::int32_t>();
  const auto as_integer = [&](std::int32_t count) {
    return static_cast<std::int32_t>(std::clamp(std::floor(count * scale + least + 0.5), -2147483648.0, 2147483647.0));
  };
  const auto as_real = [&](std::int32_t count) { return static_cast<float>(count * scale + least); };
  TensorBuilder result(steps.shape(), dtype);
  if (dtype == DType::int32) {
    std::ranges::transform(counts, result.values<std::int32_t>().begin(), as_integer);
  } else {
    std::ranges::transform(counts, result.values<float>().begin(), as_real);
  }
  return std::move(result).build();
}

// The weight at `offset`, which it moves on.
StoredWeight listed_weight(const Config& entry, const std::shared_ptr<ByteStream>& shards, std::int64_t& offset) {
  const Config& quantization = value_of(entry, "quantization");
  const StoredType wanted = stored_type_of(entry.at("dtype").as_string());
  const ArrayHeader header{
      .type = quantization.is_null() ? wanted : stored_type_of(quantization.at("dtype").as_string()),
      .shape = entry.at("shape").as_shape()};
  std::int64_t bytes = 0;
  const std::int64_t start = offset;
  if (product_overflows(header.shape.elements(), header.type.bytes, bytes) || sum_overflows(start, bytes, offset)) {
    throw FileError("the shape {} is too large", header.shape);
  }
  const bool affine = !quantization.is_null() && header.type.kind == 'u';
  const double scale = affine ? quantization.at("scale").as_real() : 1;
  const double least = affine ? quantization.at("min").as_real() : 0;
  if (!std::isfinite(scale) || !std::isfinite(least)) throw FileError("its quantization is not finite");
  return {entry.at("name").as_string(), header.shape, [=] {
            shards->seek(start);
            const Tensor values = read_raw_array(*shards, header);
            return affine ? dequantized(values, scale, least, wanted.kind == 'i' ? DType::int32 : DType::float32)
                          : values;
          }};
}

// All shards but the last have one size, which tells which of them is wrong.
std::filesystem::path odd_shard(const std::vector<std::filesystem::path>& paths, std::int64_t missing_bytes) {
  std::error_code error;
  const std::vector<std::uintmax_t> sizes =
      transformed(paths, [&](const auto& path) { return file_size(path, error); });
  std::uintmax_t usual = *std::max_element(sizes.begin(), sizes.end());
  if (sizes.size() == 2 && missing_bytes > 0) {
    // With nothing to compare it with, the first is the short one if the missing bytes would make its size round.
    const std::uintmax_t whole = sizes.front() + static_cast<std::uintmax_t>(missing_bytes);
    if (std::countr_zero(whole) >= std::max(10, std::countr_zero(sizes.front()))) usual = whole;
  }
  const auto odd = std::find_if(sizes.begin(), sizes.end() - 1, [&](std::uintmax_t size) { return size < usual; });
  return paths[static_cast<std::size_t>(odd - sizes.begin())].filename();
}

void add_weight_group(const std::filesystem::path& json_path, const Config& group, Artifacts& artifacts) {
  std::vector<std::filesystem::path> paths;
  for (const Config& name : group.at("paths").as_list()) paths.push_back(file_beside(json_path, name.as_string()));
  const std::shared_ptr<ByteStream> shards = open_joined_files(paths, "the shards");
  std::int64_t offset = 0;
  for (const Config& entry : group.at("weights").as_list()) {
    std::vector<StoredWeight>& list =
        text_of(entry, "group") == "optimizer" ? artifacts.optimizer_weights : artifacts.weights;
    keras::within(fmt::format("weight '{}'", text_of(entry, "name")),
                  [&] { list.push_back(listed_weight(entry, shards, offset)); });
  }
  if (offset == shards->max_size()) return;
  if (paths.empty()) throw FileError("a group of weights has no shard");
  throw FileError("shard '{}' is {}: the weights of its group take {} bytes, and the shards have {}",
                  odd_shard(paths, offset - shards->max_size()).string(),
                  offset > shards->max_size() ? "cut off" : "of another model, or damaged", offset, shards->max_size());
}

// The converter's names, which a model that is not "model.json" has after its own.
std::vector<std::string> proposed_shards(const std::filesystem::path& json_path, int attempt, std::int64_t count) {
  const std::string prefix = json_path.stem() == "model" ? "" : json_path.stem().string() + ".";
  std::vector<std::string> names;
  for (std::int64_t i = 1; i <= count; ++i)
    names.push_back(fmt::format("{}group{}-shard{}of{}.bin", prefix, attempt + 1, i, count));
  return names;
}

}  // namespace

bool Artifacts::is_graph() const {
  return text_of(json, "format") == "graph-model" || json.at("modelTopology").find("node") != nullptr;
}

ModelMetadata Artifacts::metadata() const {
  const Config& own = value_of(json, "userDefinedMetadata");
  return {.format = std::string(tfjs_format_name),
          .producer = text_of(json, "generatedBy"),
          .properties = own.is_object() ? own : Config::object()};
}

void keep_user_metadata(const Model& model, Config& json) {
  ModelMetadata metadata = model.metadata();
  if (metadata.format != tfjs_format_name) return;
  // The converter's own entries describe the nodes of the old file.
  keras::erase_keys(metadata.properties, {"signature", "structuredOutputKeys"});
  if (!metadata.properties.as_object().empty()) json.set("userDefinedMetadata", std::move(metadata.properties));
}

Artifacts open_artifacts(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path json_path = std::filesystem::is_directory(path, error) ? path / "model.json" : path;
  Artifacts artifacts{.json = parse_json(read_json_text(json_path))};
  if (artifacts.json.find("modelTopology") == nullptr) {
    if (is_architecture(artifacts.json)) {
      throw FileError(
          "it holds a model's architecture but no weights; use model_from_json_and_weights, or model_from_json for "
          "new weights");
    }
    throw FileError("this JSON is no TensorFlow.js model: entry 'modelTopology' is missing");
  }
  if (const Config& manifest = value_of(artifacts.json, "weightsManifest"); !manifest.is_null()) {
    for (const Config& group : manifest.as_list()) add_weight_group(json_path, group, artifacts);
  }
  return artifacts;
}

std::vector<std::string> shard_names(const std::filesystem::path& json_path) {
  if (!is_file_of(linked_tfjs(), json_path)) return {};
  const std::string text = read_json_text(json_path);
  if (text.find("weightsManifest") == std::string::npos) return {};
  const Config json = parse_json(text);
  std::vector<std::string> names;
  for (const Config& group : json.at("weightsManifest").as_list()) {
    for (const Config& name : group.at("paths").as_list()) names.push_back(name.as_string());
  }
  return names;
}

void write_artifacts(const std::filesystem::path& path, Config json, const NamedTensors& weights,
                     const NamedTensors& optimizer_weights) {
  std::error_code error;
  const bool names_folder = !path.has_filename() || std::filesystem::is_directory(path, error);
  const std::filesystem::path json_path = names_folder ? path / "model.json" : path;
  const std::filesystem::path folder = json_path.parent_path();
  if (json_path.filename() == "model.json" && !exists(json_path, error) &&
      exists(folder / keras::config_entry, error) && exists(folder / keras::weights_entry, error)) {
    throw FileError("cannot write '{}': its folder is an unzipped .keras file, which it would hide",
                    json_path.string());
  }
  if (json_path.has_parent_path()) make_folders(folder);

  NamedTensors all = weights;
  all.insert(all.end(), optimizer_weights.begin(), optimizer_weights.end());
  std::vector<Config> entries;
  std::int64_t total = 0;
  for (const auto& [name, value] : all) {
    entries.push_back(Config::object({{"name", name}, {"shape", value.shape()}, {"dtype", value.dtype()}}));
    if (entries.size() > weights.size()) entries.back().set("group", "optimizer");
    total += value.spec().bytes();
  }
  const std::int64_t count = std::max<std::int64_t>((total + shard_bytes - 1) / shard_bytes, 1);
  FileSet files(json_path, shard_names,
                [&](const std::filesystem::path& main, int attempt) { return proposed_shards(main, attempt, count); });
  std::int64_t written = 0;
  for (const auto& [name, value] : all) {
    const Tensor values = value.contiguous();
    for (std::string_view rest = bytes_of(values); !rest.empty();) {
      const std::string_view piece = rest.substr(0, static_cast<std::size_t>(shard_bytes - written % shard_bytes));
      files.part(static_cast<std::size_t>(written / shard_bytes)).write(piece);
      written += std::ssize(piece);
      rest.remove_prefix(piece.size());
    }
  }
  json.set("generatedBy", fmt::format("tinyml {}", library_version)).set("convertedBy", {});
  files.commit([&](const std::vector<std::string>& shards) {
    const std::vector<Config> paths(shards.begin(), shards.end());
    return to_string(
        json.set("weightsManifest", Config::list({Config::object({{"paths", paths}, {"weights", entries}})})));
  });
}

}  // namespace tinyml::detail::tfjs
