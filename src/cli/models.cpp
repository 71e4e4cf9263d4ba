// Opening models, and the commands that do little else: summary and convert.
#include "models.hpp"

#include "command_files.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/io/safetensors.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::cli {
namespace {

/// A folder stands for the model.json in it.
std::filesystem::path main_file_of(const std::filesystem::path& path) {
  return !path.has_filename() || is_directory(path) ? path / "model.json" : path;
}

}  // namespace

void print_warning(std::string_view message) { fmt::print(stderr, "tinyml: warning: {}\n", message); }

Model open_model(const std::string& name, bool compile, const std::string& weights, const std::string& signature) {
  zoo::register_layers();
  const LoadModelOptions options{.compile = compile, .warn = print_warning, .signature = signature};
  const std::optional<std::string> json = detail::architecture_in(name);
  constexpr std::string_view zoo_prefix = "zoo:";
  if (!signature.empty() && (json || name.starts_with(zoo_prefix)))
    throw UsageError(fmt::format("--signature is for a .tflite file, which '{}' is not", name));
  const bool of_pytorch = !detail::files_of_state_dict(weights).empty();
  if (json) {
    if (weights.empty())
      throw UsageError(fmt::format("'{}' holds a model's architecture alone; name its weights with --weights", name));
    if (!of_pytorch) return model_from_json_and_weights(*json, weights, options);
  }
  std::optional<SkipInitializers> skip;
  if (!weights.empty()) skip.emplace();
  Model model = json                           ? model_from_json(*json, options)
                : name.starts_with(zoo_prefix) ? zoo::make(name.substr(zoo_prefix.size()))
                                               : load_model(name, options);
  // An imported graph has no layers, and its variables keep PyTorch's names and layouts.
  if (of_pytorch && !model.layers().empty()) {
    load_torch_weights(model, weights);
  } else if (!weights.empty()) {
    load_weights(model, weights);
  }
  return model;
}

void require_model_output(const std::string& path) {
  as_usage([&] { detail::require_model_file_name(path); });
  const std::filesystem::path main = main_file_of(path);
  if (!has_ending(main, ".json") || std::filesystem::exists(main)) {
    const bool has_shards = has_ending(main, ".json");
    for (const std::filesystem::path& file : has_shards ? files_of_model(main) : std::vector{main})
      const detail::AtomicFile trial(file);
    return;
  }
  // The folders of a TensorFlow.js model are made when it is written, so the nearest that exists is tried.
  std::filesystem::path folder = detail::real_path(main);
  while (!std::filesystem::exists(folder)) folder = folder.parent_path();
  try {
    const detail::AtomicFile trial(folder / main.filename());
  } catch (const FileError& error) {
    throw FileError("cannot save to '{}': {}", path, error.message());
  }
}

void store_model(const Model& model, const std::string& path, bool as_graph) {
  save_model(model, path, {.warn = print_warning, .as_graph = as_graph});
}

std::optional<std::int64_t> fixed_batch_size(const Model& model) {
  for (const TensorSpec& input : model.built() ? model.input_specs() : TensorSpecs()) {
    if (input.rank() > 0 && input.shape[0] > 0) return input.shape[0];
  }
  return std::nullopt;
}

std::int64_t batch_size_for(const Model& model, const RunArguments& run) {
  return run.batch_size ? *run.batch_size : fixed_batch_size(model).value_or(32);
}

void summary_command(const RunArguments& run) {
  const SkipInitializers skip;
  zoo::register_layers();
  const std::optional<std::string> json = run.weights.empty() ? detail::architecture_in(run.model) : std::nullopt;
  (json ? model_from_json(*json, {.compile = false}) : open_model(run.model, false, run.weights, run.signature))
      .print_summary();
}

void convert_command(const ConvertArguments& arguments) {
  if (arguments.graph && !has_ending(main_file_of(arguments.output), ".json"))
    throw UsageError(
        fmt::format("--graph is for TensorFlow.js, but '{}' is no .json file or folder", arguments.output));
  CommandFiles files;
  files.reads_model("the model", arguments.model);
  if (detail::names_weights_alone(arguments.output)) {
    files.reads_state_dict(arguments.weights);
    files.writes("OUT", arguments.output);
    return save_weights(open_model(arguments.model, false, arguments.weights, arguments.signature), arguments.output);
  }
  files.reads_weights(arguments.weights);
  files.writes_model("OUT", arguments.output);
  require_model_output(arguments.output);
  store_model(
      open_model(arguments.model, !arguments.no_compile && !arguments.graph, arguments.weights, arguments.signature),
      arguments.output, arguments.graph);
}

}  // namespace tinyml::cli
