// The BackupAndRestore callback. Its file is HDF5: "variables/i", "callbacks/c/i", and JSON in the attribute "backup".
#include "core/json.hpp"
#include "io/keras/weight_layout.hpp"
#include "io/limited_read.hpp"
#include "tinyml/io/checkpoints.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::callbacks {
namespace {

constexpr std::int64_t backup_version = 1;

std::string callback_dataset(std::size_t callback, std::size_t tensor) {
  return fmt::format("callbacks/{}/{}", callback, tensor);
}

}  // namespace

BackupAndRestore::BackupAndRestore(BackupAndRestoreOptions options) : options_(std::move(options)) {
  if (options_.backup_dir.empty()) throw ValueError("BackupAndRestore: backup_dir is empty");
}

void BackupAndRestore::on_train_begin() {
  std::error_code error;
  std::filesystem::create_directories(options_.backup_dir, error);
  if (error) throw FileError("cannot make the folder '{}': {}", options_.backup_dir.string(), error.message());
  // A save that was killed leaves its temporary file.
  for (const auto& entry : std::filesystem::directory_iterator(options_.backup_dir, error)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(".tinyml-") && name.ends_with(".tmp")) std::filesystem::remove(entry, error);
  }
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
  detail::keras::read_placed(saved, detail::keras::numbered("variables", variables));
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
  const Config record = Config::object({{"version", backup_version},
                                        {"epochs_done", epoch + 1},
                                        {"stopped", context().stop_training},
                                        {"variables", variables.size()},
                                        {"callbacks", states}});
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
