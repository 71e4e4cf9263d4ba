// Writes `.keras` archives and HDF5 files.
#include "io/keras/files/file_writer.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <set>

#include "io/containers/zip.hpp"
#include "io/keras/describe.hpp"
#include "io/keras/files/optimizer_state.hpp"
#include "io/keras/files/own_state.hpp"
#include "io/keras/portable_names.hpp"
#include "io/keras/training/training.hpp"
#include "io/keras/weights/layer_tables.hpp"
#include "io/keras/weights/sharded_weights.hpp"
#include "io/op_graph/imported_model.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/streams/signatures.hpp"
#include "model/unique_names.hpp"
#include "platform/clock.hpp"
#include "tinyml/core/atomic_file.hpp"

namespace tinyml::detail::keras {
namespace {

void add_weights_by_class(Hdf5Contents& contents, const LayerTree& model) {
  for (const WeightGroup& group : groups_by_class(model, {3})) {
    contents.attributes.push_back({group.path, "name", group.layer->name()});
    contents.add_numbered(group);
    add_tables_by_class(contents, group);
  }
}

void add_keras2_marks(Hdf5Contents& contents, const std::string& group) {
  contents.attributes.push_back({group, "backend", "tensorflow"});
  contents.attributes.push_back({group, "keras_version", keras2_release});
}

// HDF5 gives a meaning to an empty step of a path, and to one of dots.
std::string as_hdf5_path(std::string name) {
  const std::string framed = "/" + name + "/";
  if (std::ranges::any_of(std::array{"//", "/./", "/../"},
                          [&](const char* step) { return framed.find(step) != framed.npos; }))
    std::ranges::replace_if(name, [](char c) { return c == '/' || c == '.'; }, '_');
  return name;
}

void add_weights_by_name(Hdf5Contents& contents, const LayerTree& model, const std::string& root) {
  std::vector<std::string> layer_names;
  UniqueNames group_names;
  group_names.reserve(std::string(own_weights_group));
  for (WeightGroup& group : groups_by_name(model, {2})) {
    if (group.layer != model.layer) add_tables_by_name(group);
    if (group.layer != model.layer) group.path = group_names.take(as_hdf5_path(group.path));
    const std::string path = joined(root, group.path);
    std::vector<std::string> names;
    std::set<std::string> taken;
    for (const Variable& weight : group.weights) {
      std::string name = as_hdf5_path(weight.name()) + ":0";
      if (!taken.insert(name).second) name = fmt::format("{}:{}", as_hdf5_path(weight.name()), names.size());
      contents.add({{weight, joined(path, name)}});
      names.push_back(std::move(name));
    }
    add_name_list(contents, path, "weight_names", names);
    layer_names.push_back(group.path);
  }
  layer_names.pop_back();  // The model's own group is not listed.
  add_name_list(contents, root, "layer_names", layer_names);
  add_keras2_marks(contents, root);
}

// The bytes of an HDF5 file that lacks its tensors, with those in their places. `between` holds the rest.
std::vector<std::string_view> with_tensors_filled_in(const std::filesystem::path& outline,
                                                     const std::map<std::int64_t, Tensor>& tensors,
                                                     std::deque<std::string>& between) {
  std::ifstream file(outline, std::ios::binary | std::ios::ate);
  const std::int64_t size = file.tellg();
  std::vector<std::string_view> pieces;
  std::int64_t done = 0;
  const auto copy_up_to = [&](std::int64_t end) {
    if (end == done) return;
    std::string& bytes = between.emplace_back(static_cast<std::size_t>(std::max<std::int64_t>(end - done, 0)), '\0');
    if (end < done || !file.seekg(done).read(bytes.data(), end - done))
      throw FileError("cannot read back the temporary file '{}'", outline.string());
    pieces.emplace_back(bytes);
  };
  for (const auto& [offset, value] : tensors) {
    copy_up_to(offset);
    done = offset + std::ssize(pieces.emplace_back(bytes_of(value)));
  }
  copy_up_to(size);
  return pieces;
}

// The weights go from memory straight into the archive.
void write_keras_archive(const std::filesystem::path& path, const Config& model, const Hdf5Contents& weights,
                         const std::vector<ZipEntry>& assets) {
  require_regular_target(path);
  AtomicFile archive(path.string());
  const std::string date = now_as_text("%Y-%m-%d@%H:%M:%S", TimeZone::local);
  const Config metadata = Config::object({{"keras_version", keras3_release}, {"date_saved", date}});
  std::vector<ZipEntry> entries{{.name = std::string(metadata_entry), .text = to_string(metadata)},
                                {.name = std::string(config_entry), .text = to_string(model)},
                                {.name = std::string(weights_entry)}};
  std::map<std::int64_t, Tensor> tensors;
  std::deque<std::string> between;
  {
    const AtomicFile outline(path.string());  // Never committed, so it is only a temporary file beside the archive.
    within(path.string(), [&] {
      weights.write(outline.temporary_path(), &tensors);
      entries.back().pieces = with_tensors_filled_in(outline.temporary_path(), tensors, between);
    });
  }
  entries.insert(entries.end(), assets.begin(), assets.end());
  within(path.string(), [&] { write_zip(archive.temporary_path(), entries); });
  archive.commit();
}

// Keras 2 forgets which layers it has made whenever it reads an inner functional model.
void warn_of_lost_sharing(const LayerTree& model, const Warn& warn) {
  std::set<const Layer*> seen;
  LayerHandle shared;
  bool has_inner_graph = false;
  for_each_layer(model, [&](const LayerTree& node) {
    has_inner_graph = has_inner_graph || (&node != &model && node.kind == "Functional");
    if (!seen.insert(&*node.layer).second && !shared.defined() && !node.layer->trainable_weights().empty())
      shared = node.layer;
  });
  if (has_inner_graph && shared.defined())
    warn(fmt::format("Keras 2 trains a copy of layer '{}' for each model or wrapper that holds it", shared->name()));
}

PendingWrite prepare_keras_model(const Model& model, const std::filesystem::path& path, const Dialect& dialect,
                                 bool with_training, const Warn& warn) {
  Problems problems;
  Description description = describe_model(model, dialect, problems, warn);
  const Config training = with_training ? describe_training(model, dialect, problems, warn) : Config();
  if (!problems.empty()) {
    const int other = dialect.major >= 3 ? 2 : 3;
    Problems left;
    static_cast<void>(describe_model(model, {other}, left, [](std::string_view /*warning*/) {}));
    const std::string_view advice = !left.empty() ? "for inference alone, try .onnx"
                                    : other == 2  ? "a .h5 file can hold its layers"
                                                  : "a .keras file can hold its layers";
    throw ValueError("{}: a file of Keras {} cannot hold this model ({}):{}", path.string(), dialect.major, advice,
                     problems.list());
  }

  require_storable_text(description.entry, "the model", problems);
  require_storable_text(training, "its loss and metrics", problems);
  if (!problems.empty()) throw ValueError("{}: a file cannot hold this model:{}", path.string(), problems.list());
  make_names_portable(description.entry, dialect);
  if (dialect.major < 3) warn_of_lost_sharing(description.tree, warn);

  Hdf5Contents contents;
  add_own_state(contents, description.tree, with_training);
  if (with_training) add_optimizer_state(contents, description.tree, dialect);
  if (dialect.major >= 3) {
    add_weights_by_class(contents, description.tree);
    if (with_training) description.entry.set("compile_config", training);
    std::vector<ZipEntry> assets = move_vocabularies_to_assets(description.entry, description.tree);
    return [path, entry = std::move(description.entry), contents = std::move(contents), assets = std::move(assets)] {
      write_keras_archive(path, entry, contents, assets);
    };
  }
  add_weights_by_name(contents, description.tree, "model_weights");
  add_keras2_marks(contents, "");
  contents.attributes.push_back({"", "model_config", to_string(description.entry)});
  if (with_training) contents.attributes.push_back({"", "training_config", to_string(training)});
  return [path, contents = std::move(contents)] { contents.replace(path); };
}

}  // namespace

PendingWrite prepare_write(const Model& model, const std::filesystem::path& path, const SaveModelOptions& options) {
  if (options.as_graph) {
    throw ValueError("{}: Keras's files hold layers; a graph model of TensorFlow.js needs a name that ends in .json",
                     path.string());
  }
  if (op_graph::is_imported(model)) {
    throw ValueError("{}: a Keras file holds layers, and '{}' is an imported graph of ops; save it as .onnx or .json",
                     path.string(), model.name());
  }
  return prepare_keras_model(model, path, {has_ending(path, ".keras") ? 3 : 2},
                             options.include_optimizer && model.compiled(), options.warn);
}

void write_sharded_weights(const LayerTree& model, const std::filesystem::path& path, std::int64_t max_shard_bytes) {
  Hdf5Contents contents;
  add_weights_by_class(contents, model);
  write_shards(contents, path, max_shard_bytes);
}

void write_weights(const LayerTree& model, const std::filesystem::path& path) {
  Hdf5Contents contents;
  if (has_ending(path, ".weights.h5")) {
    add_weights_by_class(contents, model);
  } else {
    add_weights_by_name(contents, model, "");
  }
  contents.replace(path);
}

}  // namespace tinyml::detail::keras
