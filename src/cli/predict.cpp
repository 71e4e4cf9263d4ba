// tinyml predict.
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "command_files.hpp"
#include "commands.hpp"
#include "inputs/samples.hpp"
#include "models.hpp"
#include "strategy.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/arrays.hpp"

namespace tinyml::cli {
namespace {

bool reads_folder(const PredictArguments& arguments) {
  return std::ranges::any_of(arguments.inputs,
                             [](const std::string& path) { return std::filesystem::is_directory(path); });
}

std::string list_path(const PredictArguments& arguments) {
  return std::filesystem::path(arguments.output) / "files.txt";
}

/// A line for each row of the outputs, with tabs between the files of several inputs.
std::string list_of_files(const std::vector<MediaInput>& inputs) {
  std::vector<std::string> lines;
  for (const MediaInput& input : inputs) {
    const std::vector<std::filesystem::path>& paths = input.files().file_paths;
    lines.resize(std::max(lines.size(), paths.size()));
    for (std::size_t row = 0; row < paths.size(); ++row) {
      std::string name = paths[row].string();
      std::ranges::replace(name, '\n', '?');
      lines[row] += (lines[row].empty() ? "" : "\t") + name;
    }
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

/// Makes their folder, and throws unless they may be written.
std::vector<std::string> output_paths(const PredictArguments& arguments, std::size_t count) {
  CommandFiles files;
  files.reads_model(arguments.run);
  for (const std::string& input : arguments.inputs) files.reads("--input", input);
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < count; ++i) {
    paths.push_back(std::filesystem::path(arguments.output) / fmt::format("output_{}.npy", i));
    files.writes("the output", paths.back());
  }
  if (reads_folder(arguments)) files.writes("the list of files", list_path(arguments));
  detail::make_folders(arguments.output);
  for (const std::string& path : paths) {
    if (!std::filesystem::is_other(path)) const detail::AtomicFile trial(path);
  }
  return paths;
}

void predict_and_save(const PredictArguments& arguments, const Strategy& strategy) {
  const Model model = open_model(arguments.run.model, false, arguments.run.weights, arguments.run.signature);
  model.set_run_eagerly(arguments.run.eager);
  model.set_strategy(strategy);
  const SampleFiles files{.inputs = arguments.inputs,
                          .batch_size = batch_size_for(model, arguments.run),
                          .csv = arguments.csv,
                          .media = arguments.media};
  const bool batched = model.is_batched();
  SampleStream stream = batched ? stream_batches(model, files) : SampleStream();
  const Tensors whole = batched ? Tensors() : read_whole_inputs(model, files, &stream.media);

  if (strategy.is_chief()) {
    output_paths(arguments, model.built() ? model.output_specs().size() : 1);
    for (const MediaInput& media : stream.media) fmt::print("{}", media.description());
  }

  const Tensors outputs = batched ? model.predict_all(stream.batches, {.verbose = strategy.num_ranks() == 1 ? 1 : 0})
                                  : model.predict_all(whole);
  if (!strategy.is_chief()) return;
  const std::vector<std::string> paths = output_paths(arguments, outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) io::write_npy(paths[i], outputs[i]);
  if (reads_folder(arguments)) detail::write_whole_file(list_path(arguments), list_of_files(stream.media));
}

}  // namespace

void predict_command(const PredictArguments& arguments) {
  run_with_strategy(arguments.run, [&](const Strategy& strategy) { predict_and_save(arguments, strategy); });
}

}  // namespace tinyml::cli
