// tinyml predict.
#include <filesystem>
#include <system_error>

#include "commands.hpp"
#include "models.hpp"
#include "samples.hpp"
#include "strategy.hpp"
#include "tinyml/io/arrays.hpp"

namespace tinyml::cli {
namespace {

void predict_and_save(const PredictArguments& arguments, const Strategy& strategy) {
  const Model model = open_model(arguments.run.model, false, arguments.run.weights);
  model.set_run_eagerly(arguments.run.eager);
  model.set_strategy(strategy);
  const SampleFiles files{
      .inputs = arguments.inputs, .batch_size = batch_size_for(model, arguments.run), .csv = arguments.csv};
  const std::optional<Dataset> batches =
      model.is_batched() ? std::optional(stream_batches(model, files)) : std::nullopt;
  const Tensors whole = batches ? Tensors() : read_whole_inputs(model, files);

  const std::filesystem::path folder = arguments.output;
  std::error_code error;
  if (strategy.is_chief()) std::filesystem::create_directories(folder, error);
  if (error) throw FileError("cannot make the folder '{}': {}", arguments.output, error.message());

  const Tensors outputs =
      batches ? model.predict_all(*batches, {.verbose = strategy.num_ranks() == 1 ? 1 : 0}) : model.predict_all(whole);
  if (!strategy.is_chief()) return;
  for (std::size_t i = 0; i < outputs.size(); ++i) io::write_npy(folder / fmt::format("output_{}.npy", i), outputs[i]);
}

}  // namespace

void predict_command(const PredictArguments& arguments) {
  run_with_strategy(arguments.run, [&](const Strategy& strategy) { predict_and_save(arguments, strategy); });
}

}  // namespace tinyml::cli
