// tinyml predict.
#include <filesystem>

#include "command_files.hpp"
#include "commands.hpp"
#include "models.hpp"
#include "samples.hpp"
#include "strategy.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/arrays.hpp"

namespace tinyml::cli {
namespace {

/// Makes their folder, and throws unless they may be written.
std::vector<std::string> output_paths(const PredictArguments& arguments, std::size_t count) {
  detail::make_folders(arguments.output);
  CommandFiles files;
  files.reads_model(arguments.run);
  for (const std::string& input : arguments.inputs) files.reads("--input", input);
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < count; ++i) {
    paths.push_back(std::filesystem::path(arguments.output) / fmt::format("output_{}.npy", i));
    files.writes("the output", paths.back());
    if (!std::filesystem::is_other(paths.back())) const detail::AtomicFile trial(paths.back());
  }
  return paths;
}

void predict_and_save(const PredictArguments& arguments, const Strategy& strategy) {
  const Model model = open_model(arguments.run.model, false, arguments.run.weights);
  model.set_run_eagerly(arguments.run.eager);
  model.set_strategy(strategy);
  const SampleFiles files{
      .inputs = arguments.inputs, .batch_size = batch_size_for(model, arguments.run), .csv = arguments.csv};
  const std::optional<Dataset> batches =
      model.is_batched() ? std::optional(stream_batches(model, files)) : std::nullopt;
  const Tensors whole = batches ? Tensors() : read_whole_inputs(model, files);

  if (strategy.is_chief()) output_paths(arguments, model.built() ? model.output_specs().size() : 1);

  const Tensors outputs =
      batches ? model.predict_all(*batches, {.verbose = strategy.num_ranks() == 1 ? 1 : 0}) : model.predict_all(whole);
  if (!strategy.is_chief()) return;
  const std::vector<std::string> paths = output_paths(arguments, outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) io::write_npy(paths[i], outputs[i]);
}

}  // namespace

void predict_command(const PredictArguments& arguments) {
  run_with_strategy(arguments.run, [&](const Strategy& strategy) { predict_and_save(arguments, strategy); });
}

}  // namespace tinyml::cli
