// tinyml predict.
#include <filesystem>
#include <system_error>

#include "commands.hpp"
#include "models.hpp"
#include "samples.hpp"
#include "tinyml/io/arrays.hpp"

namespace tinyml::cli {

void predict_command(const PredictArguments& arguments) {
  const Model model = open_model(arguments.run.model, false, arguments.run.weights);
  model.set_run_eagerly(arguments.run.eager);
  const SampleFiles files{
      .inputs = arguments.inputs, .batch_size = batch_size_for(model, arguments.run), .csv = arguments.csv};
  const std::optional<Dataset> batches =
      model.is_batched() ? std::optional(stream_batches(model, files)) : std::nullopt;
  const Tensors whole = batches ? Tensors() : read_whole_inputs(model, files);

  const std::filesystem::path folder = arguments.output;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError("cannot make the folder '{}': {}", arguments.output, error.message());

  const Tensors outputs = batches ? model.predict_all(*batches, {.verbose = 1}) : model.predict_all(whole);
  for (std::size_t i = 0; i < outputs.size(); ++i) io::write_npy(folder / fmt::format("output_{}.npy", i), outputs[i]);
}

}  // namespace tinyml::cli
