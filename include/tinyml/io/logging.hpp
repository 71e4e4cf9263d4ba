// The callbacks that write the logs to files: CSV, and TensorBoard's event files. They throw FileError if they cannot.
// Logs are appended to as they go, and each row or event is handed to the system at once.
#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/train/callback.hpp"

namespace tinyml::io {

/// Writes scalars to a new event file that TensorBoard reads. Copies write to the same file.
class SummaryWriter {
 public:
  /// Makes the folder if need be.
  explicit SummaryWriter(const std::filesystem::path& directory);

  void scalar(std::string_view tag, double value, std::int64_t step) const;
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tinyml::io

namespace tinyml::callbacks {

struct CSVLoggerOptions {
  std::filesystem::path filename{};
  char separator = ',';
  bool append = false;  ///< Adds rows under an existing file's header. A run that resumes from a backup always does.
};

/// Writes a row for each epoch: its number, then the logs in the order of their names, with NA for what it lacks.
/// A name that a spreadsheet would take for a formula gets an apostrophe ahead of it.
class CSVLogger final : public Callback {
 public:
  explicit CSVLogger(CSVLoggerOptions options);

  void on_train_begin() override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  [[nodiscard]] CallbackState save_state() const override { return {.values = true}; }
  void restore_state(const CallbackState& /*state*/) override { appending_ = true; }
  [[nodiscard]] bool runs_on_every_rank() const override { return false; }

 private:
  void start_file(const Logs& logs);

  CSVLoggerOptions options_;
  bool appending_ = false;
  std::vector<std::string> columns_;
};

struct TensorBoardOptions {
  std::filesystem::path log_dir = "logs";
  std::int64_t update_freq = 0;  ///< If positive, it also writes "batch_loss" and so on after every so many steps.
};

/// Writes "epoch_loss", "epoch_learning_rate" and the like to log_dir/train, and those of the validation to
/// log_dir/validation, as Keras does.
class TensorBoard final : public Callback {
 public:
  explicit TensorBoard(TensorBoardOptions options = {}) : options_(std::move(options)) {}

  void on_train_begin() override;
  void on_train_batch_end(std::int64_t batch, const Logs& logs) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  [[nodiscard]] bool runs_on_every_rank() const override { return false; }

 private:
  TensorBoardOptions options_;
  std::optional<io::SummaryWriter> train_;
  std::optional<io::SummaryWriter> validation_;
};

}  // namespace tinyml::callbacks
