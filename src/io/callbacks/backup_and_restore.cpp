// The BackupAndRestore callback. Its file is HDF5: "variables/i", "callbacks/c/i", and JSON in the attribute "backup".
#include <charconv>

#include "io/callbacks/run_identity.hpp"
#include "io/keras/weights/weight_layout.hpp"
#include "io/streams/limited_read.hpp"
#include "platform/process.hpp"
#include "support/json.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/checkpoints.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::callbacks {
namespace {

constexpr std::int64_t backup_version = 1;

std::string callback_dataset(std::size_t callback, std::size_t tensor) {
  return fmt::format("callbacks/{}/{}", callback, tensor);
}

/// Whether it is the temporary file of a save whose process is gone.
bool is_abandoned_save(std::string_view name) {
  constexpr std::string_view prefix = ".tinyml-";
  if (!name.starts_with(prefix) || !name.ends_with(".tmp")) return false;
  int process = 0;
  std::from_chars(name.data() + prefix.size(), name.data() + name.size(), process);
  return detail::process_has_ended(process);
}

}  // namespace

BackupAndRestore::BackupAndRestore(BackupAndRestoreOptions options) : options_(std::move(options)) {
  if (options_.backup_dir.empty()) throw ValueError("BackupAndRestore: backup_dir is empty");
}

void BackupAndRestore::on_train_begin() {
  detail::make_folders(options_.backup_dir);
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(options_.backup_dir, error)) {
    if (is_abandoned_save(entry.path().filename().string())) std::filesystem::remove(entry, error);
  }
  run_ = detail::describe_run(model(), context().steps).set("run", options_.run);
  if (std::filesystem::exists(file(), error)) detail::read_file_within_limits(file(), [&] { restore(); });
}

void BackupAndRestore::restore() {
  const detail::Hdf5File saved = detail::Hdf5File::open(file());
  const std::optional<std::string> text = saved.text("", "backup");
  if (!text) throw FileError("entry 'backup' is missing");
  const Config record = detail::parse_json(*text);
  if (record.at("version") != backup_version) {
    throw FileError("it has version {}, and this tinyml reads version {}", record.at("version"), backup_version);
  }
  const Variables variables = model().training_state();
  const std::vector<Config>& states = record.at("callbacks").as_list();
  if (record.at("variables") != variables.size() || states.size() != context().callbacks.size()) {
    throw FileError(
        "it is from another run, with {} variables and {} callbacks where this has {} and {}; remove it to start "
        "afresh",
        record.at("variables"), states.size(), variables.size(), context().callbacks.size());
  }
  const detail::keras::Placement placement = detail::keras::numbered("variables", variables);
  for (const detail::keras::Placed& placed : placement) detail::keras::require_fit(saved, placed);
  if (const Config* run = record.find("run")) {
    // A program may begin by loading the checkpoint that was saved with this backup.
    const std::string loaded = detail::checksum_of_loaded_models(model(), false);
    if (!loaded.empty() && record.at("weights_of_loaded_models") == loaded) run_.erase("start");
    if (const std::optional<std::string> difference = detail::difference_of_runs(*run, run_))
      throw FileError("it is from another run ({}); remove it to start afresh, or name another folder", *difference);
    run_.set("start", run->at("start"));
  }
  detail::keras::read_placed(saved, placement);
  for (std::size_t i = 0; i < states.size(); ++i) {
    CallbackState state{states[i].at("values")};
    for (const Config& dtype : states[i].at("dtypes").as_list()) {
      state.tensors.push_back(saved.read(callback_dataset(i, state.tensors.size()), parse_dtype(dtype.as_string())));
    }
    context().callbacks[i]->restore_state(state);
  }
  context().initial_epoch = record.at("epochs_done").as_integer();
  context().stop_training = record.at("stopped").as_bool();
}

void BackupAndRestore::on_epoch_end(std::int64_t epoch, Logs& /*logs*/) {
  const Variables variables = model().training_state();
  detail::keras::Hdf5Contents contents;
  contents.add(detail::keras::numbered("variables", variables));
  std::vector<Config> states;
  for (const CallbackHandle& callback : context().callbacks) {
    const CallbackState state = callback->save_state();
    std::vector<Config> dtypes;
    for (const Tensor& tensor : state.tensors) {
      contents.datasets.emplace_back(callback_dataset(states.size(), dtypes.size()), tensor);
      dtypes.emplace_back(tensor.dtype());
    }
    states.push_back(Config::object({{"values", state.values}, {"dtypes", dtypes}}));
  }
  const Config record =
      Config::object({{"version", backup_version},
                      {"epochs_done", epoch + 1},
                      {"stopped", context().stop_training},
                      {"variables", variables.size()},
                      {"callbacks", states},
                      {"run", run_},
                      {"weights_of_loaded_models", detail::checksum_of_loaded_models(model(), true)}});
  contents.attributes.push_back({"", "backup", to_string(record)});
  contents.replace(file());
}

void BackupAndRestore::on_train_end(const Logs& /*logs*/) {
  if (!options_.delete_checkpoint) return;
  std::error_code error;
  std::filesystem::remove(file(), error);
  if (error) throw FileError("cannot remove '{}': {}", file().string(), error.message());
  std::filesystem::remove(options_.backup_dir, error);  // Only if nothing else is in it.
}

}  // namespace tinyml::callbacks
