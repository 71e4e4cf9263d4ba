// The ModelCheckpoint callback.
#include <fmt/format.h>

#include <cmath>

#include "io/model_formats.hpp"
#include "model/training/trainer.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/host.hpp"
#include "tinyml/io/checkpoints.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::callbacks {
namespace {

// Fills each "{name}" or "{name:format}". As in Python, a doubled brace stands for itself.
std::string checkpoint_path(std::string_view pattern, std::int64_t epoch, std::int64_t batch, const Logs& logs) {
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool doubled = pattern.substr(at, 2) == "{{" || pattern.substr(at, 2) == "}}";
    if (pattern[at] != '{' || doubled) {
      path += pattern[doubled ? ++at : at];
      continue;
    }
    const std::size_t end = pattern.find('}', at);
    if (end == std::string_view::npos)
      throw ValueError("ModelCheckpoint: '{}' has a brace that is not closed", pattern);
    const std::string_view field = pattern.substr(at + 1, end - at - 1);
    const std::string_view name = field.substr(0, field.find(':'));
    const std::string format = fmt::format("{{{}}}", field.substr(name.size()));
    try {
      path += name == "epoch" || name == "batch"
                  ? fmt::format(fmt::runtime(format), 1 + (name == "epoch" ? epoch : batch))
                  : fmt::format(fmt::runtime(format), logs.at(name));
    } catch (const fmt::format_error& error) {
      throw ValueError("ModelCheckpoint: '{{{}}}' in '{}': {}", field, pattern, error.what());
    }
    at = end;
  }
  return path;
}

}  // namespace

ModelCheckpoint::ModelCheckpoint(ModelCheckpointOptions options)
    : options_(std::move(options)), monitor_(options_.monitor, options_.mode), best_(options_.initial_value_threshold) {
  static_cast<void>(options_.save_weights_only ? detail::writer_for_weights(options_.filepath)
                                               : detail::writer_for_model(options_.filepath));
  if (options_.save_freq && *options_.save_freq < 1) {
    throw ValueError("ModelCheckpoint: save_freq must be positive, got {}", *options_.save_freq);
  }
}

void ModelCheckpoint::on_epoch_end(std::int64_t epoch, Logs& logs) {
  epoch_ = epoch;
  if (!options_.save_freq) save(logs);
}

void ModelCheckpoint::on_train_batch_end(std::int64_t batch, const Logs& logs) {
  batch_ = batch;
  if (!options_.save_freq || ++batches_since_save_ < *options_.save_freq) return;
  batches_since_save_ = 0;
  save(logs);
}

void ModelCheckpoint::save(const Logs& logs) {
  const double* value = options_.save_best_only ? monitor_.read(logs, context()) : nullptr;
  if (options_.save_best_only && (value == nullptr || !monitor_.improves(*value, best_.value_or(std::nan(""))))) return;
  const std::filesystem::path path = checkpoint_path(options_.filepath, epoch_, batch_, logs);
  if (path.has_parent_path()) detail::make_folders(path.parent_path());
  if (options_.save_weights_only) {
    save_weights(model(), path);
  } else {
    save_model(model(), path,
               {.include_optimizer = model().compiled() && !detail::has_own_steps(model().compile_options())});
  }
  if (value != nullptr) best_ = *value;
  if (options_.verbose) write_log(fmt::format("Epoch {}: saved the model to {}", epoch_ + 1, path.string()));
}

CallbackState ModelCheckpoint::save_state() const {
  return {Config::object({{"best", best_ ? Config(*best_) : Config()}, {"batches_since_save", batches_since_save_}})};
}

void ModelCheckpoint::restore_state(const CallbackState& state) {
  best_ = OptionCodec<std::optional<double>>::read(state.values.at("best"));
  batches_since_save_ = state.values.at("batches_since_save").as_integer();
}

}  // namespace tinyml::callbacks
