// tinyml fit.
#include <unistd.h>

#include <cmath>

#include "commands.hpp"
#include "models.hpp"
#include "samples.hpp"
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
  try {
    if (!arguments.optimizer.empty()) options.optimizer = arguments.optimizer;
    for (const std::string& loss : arguments.losses) options.loss.emplace_back(loss);
  } catch (const ValueError& error) {
    throw UsageError(std::string(error.message()));
  }
  return options;
}

Model open_for_training(const FitArguments& arguments) {
  const bool names_optimizer = !arguments.optimizer.empty();
  const bool names_loss = !arguments.losses.empty();
  const CompileOptions named = options_from_flags(arguments);
  Model model;
  try {
    model = open_model(arguments.run.model, true, arguments.run.weights);
  } catch (const FileError&) {
    // The flags may replace what could not be read, such as a loss that was written in Python.
    if (!names_optimizer || !names_loss) throw;
    model = open_model(arguments.run.model, false, arguments.run.weights);
  }
  if (!model.compiled() && !names_loss) {
    throw UsageError(fmt::format("'{}' holds no loss; name one with --loss", arguments.run.model));
  }
  if (names_optimizer || names_loss) {
    CompileOptions options = model.compiled() ? model.compile_options() : CompileOptions{};
    if (names_optimizer) options.optimizer = named.optimizer;
    if (names_loss) options.loss = named.loss;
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

void fit_and_save(const FitArguments& arguments, const Strategy& strategy) {
  if (strategy.is_chief()) require_model_output(arguments.save);
  if (strategy.is_chief() && !arguments.history.empty()) const AtomicFile trial(arguments.history);
  const Model model = open_for_training(arguments);
  if (strategy.is_chief() && model.built()) require_savable(model, arguments.save);
  model.set_strategy(strategy);
  const Dataset batches = stream_batches(model, {.inputs = arguments.inputs,
                                                 .targets = arguments.targets,
                                                 .batch_size = batch_size_for(model, arguments.run),
                                                 .shuffle = !arguments.no_shuffle,
                                                 .csv = arguments.csv});

  // A launcher may give a rank a terminal, though the job's output goes to a file.
  FitOptions options{.epochs = arguments.epochs, .verbose = isatty(STDOUT_FILENO) && strategy.num_ranks() == 1 ? 1 : 2};
  callbacks::ProfileSteps profiled({.steps = {2, 3, 4, 5, 6}, .filepath = arguments.profile});
  if (!arguments.profile.empty()) options.callbacks.emplace_back(profiled);
  // The backup must outlast `fit`, until the model is saved.
  callbacks::BackupAndRestoreOptions backup{.backup_dir = arguments.backup, .delete_checkpoint = false};
  if (!arguments.backup.empty()) options.callbacks.emplace_back(callbacks::BackupAndRestore(backup));
  const History history = model.fit(batches, options);
  if (!strategy.is_chief()) return;
  store_model(model, arguments.save);
  if (!arguments.profile.empty() && profiled.profiler().steps().empty()) {
    print_warning(
        fmt::format("'{}' is empty: profiling starts at the third step, and there were fewer", arguments.profile));
  }
  if (!arguments.history.empty()) {
    AtomicFile file(arguments.history);
    file.write(history_json(history));
    file.commit();
  }
  backup.delete_checkpoint = true;
  if (!arguments.backup.empty()) callbacks::BackupAndRestore(backup).on_train_end({});
}

}  // namespace

void fit_command(const FitArguments& arguments) {
  run_with_strategy(arguments.run, [&](const Strategy& strategy) { fit_and_save(arguments, strategy); });
}

}  // namespace tinyml::cli
