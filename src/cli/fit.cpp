// tinyml fit.

#include <fmt/ranges.h>

#include <cmath>
#include <fstream>

#include "command_files.hpp"
#include "commands.hpp"
#include "inputs/samples.hpp"
#include "models.hpp"
#include "platform/process.hpp"
#include "strategy.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/checkpoints.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/train/profile_steps.hpp"

namespace tinyml::cli {
namespace {

/// The optimizer and the losses that the flags name; empty where they name none.
CompileOptions options_from_flags(const FitArguments& arguments) {
  CompileOptions options;
  if (!arguments.optimizer.empty()) options.optimizer = arguments.optimizer;
  for (const std::string& loss : arguments.losses) options.loss.emplace_back(loss);
  return options;
}

/// Of the metrics from a file, only those that tinyml lacks have no class.
void drop_unknown_metrics(CompileOptions& options) {
  const auto drop_from = [](Metrics& metrics) {
    std::erase_if(metrics, [](const MetricHandle& metric) {
      if (!metric->class_name().empty()) return false;
      print_warning(fmt::format("the metric '{}' is left out, as tinyml does not have it", metric->name()));
      return true;
    });
  };
  drop_from(options.metrics);
  drop_from(options.weighted_metrics);
  for (Metrics& metrics : options.output_metrics) drop_from(metrics);
  for (Metrics& metrics : options.output_weighted_metrics) drop_from(metrics);
}

Model open_for_training(const FitArguments& arguments) {
  const bool names_optimizer = !arguments.optimizer.empty();
  const bool names_loss = !arguments.losses.empty();
  const CompileOptions named = as_usage([&] { return options_from_flags(arguments); });
  Model model = open_model(arguments.run.model, true, arguments.run.weights, arguments.run.signature);
  if (!model.compiled() && !names_loss) {
    throw UsageError(fmt::format("'{}' holds no loss; name one with --loss", arguments.run.model));
  }
  if (names_optimizer || names_loss) {
    CompileOptions options = model.compiled() ? model.compile_options() : CompileOptions{};
    if (names_optimizer) options.optimizer = named.optimizer;
    if (names_loss) options.loss = named.loss;
    drop_unknown_metrics(options);
    model.compile(options);
  }
  model.set_run_eagerly(arguments.run.eager);
  return model;
}

/// JSON has no NaN or infinity, so those are null.
std::string history_json(const History& history) {
  Config json = Config::object();
  for (const History::Entry& entry : history) {
    std::vector<Config> values;
    values.reserve(entry.values.size());
    for (const double value : entry.values) values.push_back(std::isfinite(value) ? Config(value) : Config());
    json.set(entry.name, std::move(values));
  }
  return to_string(json) + '\n';
}

void require_fit_outputs(const FitArguments& arguments) {
  require_model_output(arguments.save);
  CommandFiles files;
  files.reads_model(arguments.run);
  for (const std::string& path : arguments.inputs) files.reads("--input", path);
  for (const std::string& path : arguments.targets) files.reads("--target", path);
  files.writes_model("--save", arguments.save);
  files.writes("--history", arguments.history);
  files.writes("--profile", arguments.profile);
  if (!arguments.backup.empty()) files.writes("--backup", arguments.backup + "/backup.h5");
  if (!arguments.history.empty()) const detail::AtomicFile trial(arguments.history);
}

/// FNV-1a, which is the same in every build.
struct Checksum {
  std::uint64_t value = 0xCBF29CE484222325U;

  void add(const char* bytes, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) value = (value ^ static_cast<unsigned char>(bytes[i])) * 0x100000001B3U;
  }
};

/// What tells this run from another of the same layers, for its backup.
Config describe_run(const FitArguments& arguments, const Model& model, const std::vector<MediaInput>& media) {
  Checksum data;
  std::string block(std::size_t{1} << 16U, '\0');
  const auto add_file = [&](const std::filesystem::path& path) {
    for (std::ifstream file(path, std::ios::binary); file.read(block.data(), std::ssize(block)).gcount() > 0;)
      data.add(block.data(), file.gcount());
  };
  for (const std::vector<std::string>* paths : {&arguments.inputs, &arguments.targets}) {
    for (const std::string& path : *paths) {
      if (!is_media_path(path)) add_file(path);
    }
  }
  // How the files are read decides the data too.
  const io::CsvOptions& csv = arguments.csv;
  const auto text_of = [](const auto& option) { return option ? fmt::format("{}", *option) : std::string(); };
  std::string reading =
      fmt::format("{}|{}|{}|{}|{}|{}|{}", text_of(csv.header), text_of(csv.delimiter), text_of(csv.decimal),
                  csv.skip_rows, text_of(csv.missing_value), text_of(csv.thousands), text_of(csv.skip_blank_rows));
  for (const std::vector<io::CsvColumn>* columns : {&csv.columns, &csv.target_columns}) {
    for (const io::CsvColumn& column : *columns) reading += fmt::format("|{}{}", column.name, text_of(column.index));
  }
  for (const MediaInput& input : media) {
    for (const std::filesystem::path& path : input.files().file_paths) add_file(path);
    const MediaArguments& flags = arguments.media;
    reading += fmt::format("|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}", input.files().labels, flags.image_size,
                           text_of(flags.channels_first), flags.interpolation, flags.antialias, flags.crop, flags.pad,
                           flags.bgr, flags.scale, flags.mean, flags.stddev, text_of(flags.sample_rate));
  }
  data.add(reading.data(), std::ssize(reading));
  const RunArguments& run = arguments.run;
  const bool drawn_anew = run.model.starts_with("zoo:") && run.weights.empty() && !run.seeded;
  Checksum weights;
  for (const Variable& weight : drawn_anew ? Variables() : model.weights()) {
    const Tensor values = weight.value().contiguous();
    weights.add(static_cast<const char*>(values.view().pointer), values.spec().bytes());
  }
  return Config::object({{"checksum_of_first_weights", fmt::format("{:016x}", weights.value)},
                         {"checksum_of_data", fmt::format("{:016x}", data.value)},
                         {"batch_size", batch_size_for(model, run)},
                         {"shuffle", !arguments.no_shuffle}});
}

void fit_and_save(const FitArguments& arguments, const Strategy& strategy) {
  if (strategy.is_chief()) require_fit_outputs(arguments);
  const Model model = open_for_training(arguments);
  if (strategy.is_chief() && model.built()) require_savable(model, arguments.save);
  model.set_strategy(strategy);
  const auto [batches, media] = stream_batches(model, {.inputs = arguments.inputs,
                                                       .targets = arguments.targets,
                                                       .needs_targets = true,
                                                       .batch_size = batch_size_for(model, arguments.run),
                                                       .shuffle = !arguments.no_shuffle,
                                                       .csv = arguments.csv,
                                                       .media = arguments.media});
  for (const MediaInput& input : media) {
    if (strategy.is_chief()) fmt::print("{}", input.description());
  }

  // A launcher may give a rank a terminal, though the job's output goes to a file.
  FitOptions options{.epochs = arguments.epochs,
                     .verbose = detail::is_terminal(stdout) && strategy.num_ranks() == 1 ? 1 : 2};
  callbacks::ProfileSteps profiled({.steps = {2, 3, 4, 5, 6}, .filepath = arguments.profile});
  if (!arguments.profile.empty()) options.callbacks.emplace_back(profiled);
  // The backup must outlast `fit`, until the model is saved.
  callbacks::BackupAndRestoreOptions backup{.backup_dir = arguments.backup, .delete_checkpoint = false};
  if (!arguments.backup.empty() && strategy.is_chief()) backup.run = describe_run(arguments, model, media);
  if (!arguments.backup.empty()) options.callbacks.emplace_back(callbacks::BackupAndRestore(backup));
  const History history = model.fit(batches, options);
  if (!strategy.is_chief()) return;
  store_model(model, arguments.save);
  if (!arguments.profile.empty() && profiled.profiler().steps().empty()) {
    print_warning(
        fmt::format("'{}' is empty: profiling starts at the third step, and there were fewer", arguments.profile));
  }
  if (!arguments.history.empty()) {
    detail::write_whole_file(arguments.history, history_json(history));
  }
  backup.delete_checkpoint = true;
  if (!arguments.backup.empty()) callbacks::BackupAndRestore(backup).on_train_end({});
}

}  // namespace

void fit_command(const FitArguments& arguments) {
  run_with_strategy(arguments.run, [&](const Strategy& strategy) { fit_and_save(arguments, strategy); });
}

}  // namespace tinyml::cli
