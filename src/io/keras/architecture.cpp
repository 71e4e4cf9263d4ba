// A model's architecture as JSON, without its weights.
#include "io/json_files.hpp"
#include "io/keras/assemble.hpp"
#include "io/keras/describe.hpp"
#include "io/keras/portable_names.hpp"
#include "io/keras/training/training.hpp"
#include "io/model_formats.hpp"
#include "io/op_graph/imported_model.hpp"
#include "io/streams/limited_read.hpp"
#include "model/model_runtime.hpp"
#include "support/json.hpp"
#include "support/limit_checks.hpp"

namespace tinyml {
namespace detail::keras {
namespace {

// Keras 3 and the first releases of Keras 1 state no version, so the options of the layers have to show it.
Dialect dialect_of_architecture(const Config& entry, std::string_view json) {
  const std::string version = text_of(entry, "keras_version");
  if (version.starts_with("tfjs")) throw FileError("TensorFlow.js wrote it; load the model.json that it saves instead");
  const auto mentions = [&](std::string_view key) { return json.find(key) != std::string_view::npos; };
  const int guessed = mentions("\"W_regularizer\"") ? 1 : mentions("\"batch_input_shape\"") ? 2 : 3;
  return {.major = major_version(version, guessed), .by_tinyml = extra_of(entry, "by_tinyml") == true};
}

// If there are files of weights, their size counts towards that which the model may have.
Model read_architecture(std::string_view json, const std::vector<std::filesystem::path>& weights,
                        const LoadModelOptions& options, SourceLocation location) {
  const std::string name = "the model's JSON";
  return load_named(name, options, location, [&](const LoadModelOptions& named) {
    require_within(&FileLimits::text_bytes, json.size(), "its size");
    LoadBudget::credit(name, std::ssize(json));
    for (const std::filesystem::path& file : weights) credit_file(file);
    const Config entry = parse_json(json);
    if (!is_architecture(entry))
      throw FileError("expected what `to_json` gives, an object with the entries 'class_name' and 'config'");
    const SavedConfigs saved{.model = entry,
                             .training = named.compile ? value_of(entry, "compile_config") : Config(),
                             .dialect = dialect_of_architecture(entry, json),
                             .place = "entry 'config'",
                             .lambdas = named.lambdas,
                             .has_weights = !weights.empty()};
    Model model = assemble_saved(saved).layer.as<Model>();
    ModelRuntime::of(model).metadata.format = "Keras";
    return model;
  });
}

}  // namespace
}  // namespace detail::keras

std::optional<std::string> detail::architecture_in(const std::filesystem::path& path) {
  if (!is_json_file(path)) return std::nullopt;
  std::optional<std::string> text;
  read_file_within_limits(path, [&] {
    text = read_json_text(path);
    if (text->find("\"modelTopology\"") != std::string::npos || !is_architecture(parse_json(*text))) text.reset();
  });
  return text;
}

Model model_from_json(std::string_view json, const LoadModelOptions& options, SourceLocation location) {
  return detail::keras::read_architecture(json, {}, options, location);
}

Model model_from_json_and_weights(std::string_view json, const std::filesystem::path& weights,
                                  const LoadModelOptions& options, SourceLocation location) {
  Model model = detail::keras::read_architecture(json, files_of_model(weights), options, location);
  load_weights(model, weights);
  return model;
}

std::string to_json(const Model& model, const ToJsonOptions& options) {
  namespace keras = detail::keras;
  if (options.keras_version != 2 && options.keras_version != 3)
    throw ValueError("to_json: keras_version must be 2 or 3, got {}", options.keras_version);
  if (!model.built()) throw StateError("to_json: model '{}' is not built; give it an Input", model.name());
  if (detail::op_graph::is_imported(model))
    throw ValueError("to_json: '{}' is an imported graph of ops, and has no layers to describe", model.name());
  const keras::Dialect dialect{options.keras_version};
  const keras::Warn warn = options.warn ? options.warn : [](std::string_view /*message*/) {};
  keras::Problems problems;
  Config entry = keras::describe_model(model, dialect, problems, warn).entry;
  Config training;
  if (dialect.major >= 3 && options.include_optimizer && model.compiled())
    training = keras::describe_training(model, dialect, problems, warn);
  keras::require_storable_text(entry, "the model", problems);
  keras::require_storable_text(training, "its loss and metrics", problems);
  if (!problems.empty())
    throw ValueError("to_json: Keras {} cannot hold this model:{}", dialect.major, problems.list());
  keras::make_names_portable(entry, dialect);
  keras::set_extra(entry, "by_tinyml", true);
  if (!training.is_null()) entry.set("compile_config", training);
  if (dialect.major < 3) entry.set("keras_version", keras::keras2_release).set("backend", "tensorflow");
  return to_string(entry);
}

}  // namespace tinyml
