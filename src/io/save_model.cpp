// save_model and save_weights.
#include <algorithm>
#include <array>
#include <ctime>
#include <deque>
#include <fstream>
#include <set>

#include "core/variables/transactions.hpp"
#include "io/containers/zip.hpp"
#include "io/keras/describe.hpp"
#include "io/keras/portable_names.hpp"
#include "io/keras/training/own_state.hpp"
#include "io/keras/training/training.hpp"
#include "io/model_formats.hpp"
#include "io/onnx/onnx.hpp"
#include "io/op_graph/imported_model.hpp"
#include "io/tfjs/graph/graph_model.hpp"
#include "io/tfjs/layers_model.hpp"
#include "layers/base/layer_state.hpp"
#include "model/unique_names.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/io/safetensors.hpp"

namespace tinyml {
namespace {

namespace keras = detail::keras;
using detail::ModelFormat;
using detail::PendingWrite;

void add_weights_by_class(keras::Hdf5Contents& contents, const keras::LayerTree& model) {
  for (const keras::WeightGroup& group : keras::groups_by_class(model, {3})) {
    contents.attributes.push_back({group.path, "name", group.layer->name()});
    contents.add(keras::numbered(group.path, group.weights));
  }
}

void add_keras2_marks(keras::Hdf5Contents& contents, const std::string& group) {
  contents.attributes.push_back({group, "backend", "tensorflow"});
  contents.attributes.push_back({group, "keras_version", keras::keras2_release});
}

// HDF5 gives a meaning to an empty step of a path, and to one of dots.
std::string as_hdf5_path(std::string name) {
  const std::string framed = "/" + name + "/";
  if (std::ranges::any_of(std::array{"//", "/./", "/../"},
                          [&](const char* step) { return framed.find(step) != framed.npos; }))
    std::ranges::replace_if(name, [](char c) { return c == '/' || c == '.'; }, '_');
  return name;
}

void add_weights_by_name(keras::Hdf5Contents& contents, const keras::LayerTree& model, const std::string& root) {
  std::vector<std::string> layer_names;
  detail::UniqueNames group_names;
  group_names.reserve(std::string(keras::own_weights_group));
  for (keras::WeightGroup& group : keras::groups_by_name(model, {2})) {
    if (group.layer != model.layer) group.path = group_names.take(as_hdf5_path(group.path));
    const std::string path = keras::joined(root, group.path);
    std::vector<std::string> names;
    std::set<std::string> taken;
    for (const Variable& weight : group.weights) {
      std::string name = as_hdf5_path(weight.name()) + ":0";
      if (!taken.insert(name).second) name = fmt::format("{}:{}", as_hdf5_path(weight.name()), names.size());
      contents.add({{weight, keras::joined(path, name)}});
      names.push_back(std::move(name));
    }
    keras::add_name_list(contents, path, "weight_names", names);
    layer_names.push_back(group.path);
  }
  layer_names.pop_back();  // The model's own group is not listed.
  keras::add_name_list(contents, root, "layer_names", layer_names);
  add_keras2_marks(contents, root);
}

std::string date_saved() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d@%H:%M:%S", &local)};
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
    done = offset + std::ssize(pieces.emplace_back(detail::bytes_of(value)));
  }
  copy_up_to(size);
  return pieces;
}

// The weights go from memory straight into the archive.
void write_keras_archive(const std::filesystem::path& path, const Config& model, const keras::Hdf5Contents& weights) {
  keras::require_regular_target(path);
  detail::AtomicFile archive(path.string());
  const Config metadata = Config::object({{"keras_version", keras::keras3_release}, {"date_saved", date_saved()}});
  std::array<detail::ZipEntry, 3> entries{{{.name = std::string(keras::metadata_entry), .text = to_string(metadata)},
                                           {.name = std::string(keras::config_entry), .text = to_string(model)},
                                           {.name = std::string(keras::weights_entry)}}};
  std::map<std::int64_t, Tensor> tensors;
  std::deque<std::string> between;
  {
    const detail::AtomicFile outline(
        path.string());  // Never committed, so it is only a temporary file beside the archive.
    keras::within(path.string(), [&] {
      weights.write(outline.temporary_path(), &tensors);
      entries.back().pieces = with_tensors_filled_in(outline.temporary_path(), tensors, between);
    });
  }
  keras::within(path.string(), [&] { detail::write_zip(archive.temporary_path(), entries); });
  archive.commit();
}

void require_built_to_save(const Model& model) {
  if (!model.built())
    throw StateError("model '{}' has no weights to save yet; give it an Input, or build it", model.name());
}

// Keras 2 forgets which layers it has made whenever it reads an inner functional model.
void warn_of_lost_sharing(const keras::LayerTree& model, const keras::Warn& warn) {
  std::set<const Layer*> seen;
  LayerHandle shared;
  bool has_inner_graph = false;
  keras::for_each_layer(model, [&](const keras::LayerTree& node) {
    has_inner_graph = has_inner_graph || (&node != &model && node.kind == "Functional");
    if (!seen.insert(&*node.layer).second && !shared.defined() && !node.layer->trainable_weights().empty())
      shared = node.layer;
  });
  if (has_inner_graph && shared.defined())
    warn(fmt::format("Keras 2 trains a copy of layer '{}' for each model or wrapper that holds it", shared->name()));
}

PendingWrite prepare_keras_model(const Model& model, const std::filesystem::path& path, const keras::Dialect& dialect,
                                 bool with_training, const keras::Warn& warn) {
  keras::Problems problems;
  keras::Description description = keras::describe_model(model, dialect, problems, warn);
  const Config training = with_training ? keras::describe_training(model, dialect, problems, warn) : Config();
  if (!problems.empty()) {
    const int other = dialect.major >= 3 ? 2 : 3;
    keras::Problems left;
    static_cast<void>(keras::describe_model(model, {other}, left, [](std::string_view /*warning*/) {}));
    const std::string_view advice = !left.empty() ? "for inference alone, try .onnx"
                                    : other == 2  ? "a .h5 file can hold its layers"
                                                  : "a .keras file can hold its layers";
    throw ValueError("{}: a file of Keras {} cannot hold this model ({}):{}", path.string(), dialect.major, advice,
                     problems.list());
  }

  keras::require_storable_text(description.entry, "the model", problems);
  keras::require_storable_text(training, "its loss and metrics", problems);
  if (!problems.empty()) throw ValueError("{}: a file cannot hold this model:{}", path.string(), problems.list());
  keras::make_names_portable(description.entry, dialect);
  if (dialect.major < 3) warn_of_lost_sharing(description.tree, warn);

  keras::Hdf5Contents contents;
  keras::add_own_state(contents, description.tree, with_training);
  if (with_training) keras::add_optimizer_state(contents, description.tree, dialect);
  if (dialect.major >= 3) {
    add_weights_by_class(contents, description.tree);
    if (with_training) description.entry.set("compile_config", training);
    return [path, entry = std::move(description.entry), contents = std::move(contents)] {
      write_keras_archive(path, entry, contents);
    };
  }
  add_weights_by_name(contents, description.tree, "model_weights");
  add_keras2_marks(contents, "");
  contents.attributes.push_back({"", "model_config", to_string(description.entry)});
  if (with_training) contents.attributes.push_back({"", "training_config", to_string(training)});
  return [path, contents = std::move(contents)] { contents.replace(path); };
}

void write_named_weights(const keras::LayerTree& model, const std::filesystem::path& path) {
  std::map<std::string, Tensor> tensors;
  for (const detail::WeightPath& weight : detail::weight_paths(model)) {
    if (!tensors.emplace(weight.name(), weight.variable.value()).second)
      throw ValueError("{}: two weights are named '{}'", path.string(), weight.name());
  }
  io::write_safetensors(path, tensors);
}

PendingWrite prepare_save(const Model& model, const std::filesystem::path& path, const SaveModelOptions& options) {
  const ModelFormat format = detail::format_for_model(path);
  if (options.as_graph && (format == ModelFormat::keras3 || format == ModelFormat::keras2)) {
    throw ValueError("{}: Keras's files hold layers; a graph model of TensorFlow.js needs a name that ends in .json",
                     path.string());
  }
  require_built_to_save(model);
  if (format == ModelFormat::onnx) return detail::onnx::prepare_write(model, path);
  std::set<std::string> told;
  const keras::Warn warn = [&](std::string_view text) {
    if (options.warn && told.emplace(text).second) options.warn(fmt::format("{}: {}", path.string(), text));
  };
  const bool with_training = options.include_optimizer && model.compiled();
  if (format == ModelFormat::tfjs && (options.as_graph || !model.has_topology()))
    return detail::tfjs::prepare_graph_model(model, path);
  if (format == ModelFormat::tfjs) return detail::tfjs::prepare_layers_model(model, path, with_training, warn);
  if (detail::op_graph::is_imported(model)) {
    throw ValueError("{}: a Keras file holds layers, and '{}' is an imported graph of ops; save it as .onnx or .json",
                     path.string(), model.name());
  }
  return prepare_keras_model(model, path, {format == ModelFormat::keras3 ? 3 : 2}, with_training, warn);
}

}  // namespace

void save_model(const Model& model, const std::filesystem::path& path, const SaveModelOptions& options) {
  const detail::EagerScope eager;
  Variables saved = detail::all_variables_of(*model);
  if (options.include_optimizer && model.compiled()) {
    for (const Variable& variable : model.optimizer().variables()) saved.push_back(variable);
  }
  const detail::VariableSnapshot snapshot(saved);
  prepare_save(model, path, options)();
}

void require_savable(const Model& model, const std::filesystem::path& path, const SaveModelOptions& options) {
  static_cast<void>(prepare_save(model, path, options));
}

void detail::require_model_file_name(const std::filesystem::path& path) { (void)detail::format_for_model(path); }

void save_weights(const Model& model, const std::filesystem::path& path) {
  const ModelFormat format = detail::format_for_weights(path);
  require_built_to_save(model);
  const detail::VariableSnapshot snapshot(model.weights());
  if (format == ModelFormat::safetensors) return write_named_weights(keras::tree_of(model), path);
  keras::Hdf5Contents contents;
  if (format == ModelFormat::keras3) {
    add_weights_by_class(contents, keras::tree_of(model));
  } else {
    add_weights_by_name(contents, keras::tree_of(model), "");
  }
  contents.replace(path);
}

}  // namespace tinyml
