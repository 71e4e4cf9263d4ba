// Callbacks that save a model while it trains.
#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "tinyml/train/callback.hpp"

namespace tinyml::callbacks {

struct ModelCheckpointOptions {
  /// It may hold "{epoch}", counted from 1, "{batch}" and any name in the logs, each with a format as in Python:
  /// "runs/{epoch:02d}-{val_loss:.2f}.keras". Its ending chooses the format. Missing folders are made.
  std::string filepath{};
  std::string monitor = "val_loss";
  bool verbose = false;  ///< Prints a line for each save.
  /// Saves only when `monitor` is better than ever before.
  bool save_best_only = false;
  bool save_weights_only = false;
  Direction mode = Direction::automatic;
  /// Saves after every so many batches, instead of after each epoch.
  std::optional<std::int64_t> save_freq{};
  /// The value that `monitor` must beat for the first save.
  std::optional<double> initial_value_threshold{};
};

/// Calls `save_model` or `save_weights`. To go on from a whole model that was saved after an epoch, load it and give
/// `fit` that epoch's number as `initial_epoch`.
class ModelCheckpoint final : public Callback {
 public:
  /// Throws ValueError if the name does not fit the kind of file, or `save_freq` is not positive.
  explicit ModelCheckpoint(ModelCheckpointOptions options);

  /// The best value of `monitor` that was saved, if `save_best_only`.
  [[nodiscard]] std::optional<double> best() const { return best_; }

  void on_epoch_begin(std::int64_t epoch) override { epoch_ = epoch; }
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_batch_end(std::int64_t batch, const Logs& logs) override;
  [[nodiscard]] CallbackState save_state() const override;
  void restore_state(const CallbackState& state) override;
  [[nodiscard]] bool runs_on_every_rank() const override { return false; }

 private:
  void save(const Logs& logs);

  ModelCheckpointOptions options_;
  Monitor monitor_;
  std::optional<double> best_;
  std::int64_t epoch_ = 0;
  std::int64_t batch_ = 0;
  std::int64_t batches_since_save_ = 0;
};

struct BackupAndRestoreOptions {
  std::filesystem::path backup_dir{};  ///< One for each training run. It is made if it is missing.
  bool delete_checkpoint = true;       ///< Removes the backup when `fit` ends normally.
  /// Any text that identifies this run, such as the name of its data. A backup that has another value is refused.
  Config run{};
};

/// Lets a program that was killed go on after its last whole epoch, when it is run again with the same model, data and
/// callbacks. It then ends with the same bits as an unbroken run. The backup holds `Model::training_state()` and what
/// each callback's `save_state` gives. `fit` throws FileError if it belongs to another run: one with other layers,
/// options, optimizer, losses or steps in an epoch, or one that started from the weights of another file.
class BackupAndRestore final : public Callback {
 public:
  /// Throws ValueError if `backup_dir` is empty.
  explicit BackupAndRestore(BackupAndRestoreOptions options);

  void on_train_begin() override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_end(const Logs& logs) override;
  [[nodiscard]] bool goes_last() const override { return true; }
  [[nodiscard]] bool runs_on_every_rank() const override { return false; }

 private:
  [[nodiscard]] std::filesystem::path file() const { return options_.backup_dir / "backup.h5"; }
  void restore();

  BackupAndRestoreOptions options_;
  Config run_;  // As it was when training began.
};

}  // namespace tinyml::callbacks
