// The built-in callbacks that write no files; the others are in tinyml::io. They print only if `verbose` is set.
#pragma once
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/layers/options.hpp"
#include "tinyml/train/callback.hpp"

namespace tinyml::callbacks {

struct LambdaCallbackOptions {
  std::function<void(std::int64_t epoch)> on_epoch_begin{};
  std::function<void(std::int64_t epoch, Logs& logs)> on_epoch_end{};
  std::function<void()> on_train_begin{};
  std::function<void(const Logs& logs)> on_train_end{};
  std::function<void(std::int64_t batch)> on_train_batch_begin{};
  std::function<void(std::int64_t batch, const Logs& logs)> on_train_batch_end{};
  /// Asked after each epoch; true ends the training.
  std::function<bool(std::int64_t epoch, const Logs& logs)> stop_if{};
};

/// Calls whichever functions it is given.
class LambdaCallback final : public Callback {
 public:
  explicit LambdaCallback(LambdaCallbackOptions options) : options_(std::move(options)) {}

  void on_train_begin() override {
    if (options_.on_train_begin) options_.on_train_begin();
  }
  void on_train_end(const Logs& logs) override {
    if (options_.on_train_end) options_.on_train_end(logs);
  }
  void on_epoch_begin(std::int64_t epoch) override {
    if (options_.on_epoch_begin) options_.on_epoch_begin(epoch);
  }
  void on_epoch_end(std::int64_t epoch, Logs& logs) override {
    if (options_.on_epoch_end) options_.on_epoch_end(epoch, logs);
    if (options_.stop_if && options_.stop_if(epoch, logs)) stop_training();
  }
  void on_train_batch_begin(std::int64_t batch) override {
    if (options_.on_train_batch_begin) options_.on_train_batch_begin(batch);
  }
  void on_train_batch_end(std::int64_t batch, const Logs& logs) override {
    if (options_.on_train_batch_end) options_.on_train_batch_end(batch, logs);
  }

 private:
  LambdaCallbackOptions options_;
};

struct EarlyStoppingOptions {
  std::string monitor = "val_loss";
  double min_delta = 0;       ///< A change of no more than this is no improvement.
  std::int64_t patience = 0;  ///< Epochs without improvement after which it stops.
  bool verbose = false;
  Direction mode = Direction::automatic;
  std::optional<double> baseline{};   ///< An improvement resets the patience only if it also beats this value.
  bool restore_best_weights = false;  ///< At the end of `fit`, whether it stopped early or not.
  std::int64_t start_from_epoch = 0;
};

/// Ends the training when a logged number stops improving. Throws ValueError if the logs lack that number.
class EarlyStopping final : public Callback {
 public:
  explicit EarlyStopping(const EarlyStoppingOptions& options = {});

  /// The epoch after which it stopped the last `fit`, if it did.
  [[nodiscard]] std::optional<std::int64_t> stopped_epoch() const { return progress_.stopped_epoch; }
  [[nodiscard]] std::int64_t best_epoch() const { return progress_.best_epoch; }
  [[nodiscard]] std::optional<double> best() const { return progress_.best; }

  void on_train_begin() override { progress_ = {}; }
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_train_end(const Logs& logs) override;
  [[nodiscard]] CallbackState save_state() const override;
  void restore_state(const CallbackState& state) override;

 private:
  struct Progress {
    std::int64_t wait = 0;
    std::optional<double> best{};
    std::int64_t best_epoch = 0;
    std::optional<std::int64_t> stopped_epoch{};
    Tensors best_weights{};

    void describe(OptionVisitor& option);
  };

  EarlyStoppingOptions options_;
  Monitor monitor_;
  Progress progress_;
};

struct ReduceLROnPlateauOptions {
  std::string monitor = "val_loss";
  double factor = 0.1;
  std::int64_t patience = 10;
  bool verbose = false;
  Direction mode = Direction::automatic;
  double min_delta = 1e-4;
  std::int64_t cooldown = 0;  ///< Epochs after a reduction that do not count against the patience.
  double min_lr = 0;
};

/// Multiplies the learning rate by `factor` when a logged number stops improving, and logs it as "learning_rate".
/// Throws ValueError if the logs lack that number, and StateError if the optimizer has a schedule.
class ReduceLROnPlateau final : public Callback {
 public:
  explicit ReduceLROnPlateau(const ReduceLROnPlateauOptions& options = {});

  void on_train_begin() override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  [[nodiscard]] CallbackState save_state() const override;
  void restore_state(const CallbackState& state) override;

 private:
  struct Progress {
    std::int64_t wait = 0;
    std::int64_t cooldown_left = 0;
    std::optional<double> best{};

    void describe(OptionVisitor& option);
  };

  ReduceLROnPlateauOptions options_;
  Monitor monitor_;
  Progress progress_;
};

struct LearningRateSchedulerOptions {
  bool verbose = false;
};

/// Sets the learning rate before each epoch, and logs it as "learning_rate".
class LearningRateScheduler final : public Callback {
 public:
  using Function = std::function<double(std::int64_t epoch, double learning_rate)>;

  explicit LearningRateScheduler(Function schedule, const LearningRateSchedulerOptions& options = {});

  void on_epoch_begin(std::int64_t epoch) override;
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;

 private:
  Function schedule_;
  LearningRateSchedulerOptions options_;
};

/// Ends the training when the loss is NaN or infinite.
class TerminateOnNaN final : public Callback {
 public:
  /// Whether it ended the last `fit`.
  [[nodiscard]] bool triggered() const { return triggered_; }

  void on_train_begin() override { triggered_ = false; }
  void on_train_batch_end(std::int64_t batch, const Logs& logs) override;

 private:
  bool triggered_ = false;
};

struct SwapEMAWeightsOptions {
  /// Also from the end of each epoch to the start of the next, so that a ModelCheckpoint listed after it saves them.
  bool swap_on_epoch = false;
};

/// Puts the moving averages of an optimizer with `use_ema` in the place of the weights during validation, `evaluate`
/// and `predict`. Throws StateError if no optimizer of the model has `use_ema`.
class SwapEMAWeights final : public Callback {
 public:
  explicit SwapEMAWeights(const SwapEMAWeightsOptions& options = {}) : options_(options) {}

  void on_train_begin() override;
  void on_epoch_begin(std::int64_t /*epoch*/) override { put_back_weights(); }
  void on_epoch_end(std::int64_t epoch, Logs& logs) override;
  void on_test_begin() override { swap_in(); }
  void on_test_end(const Logs& /*logs*/) override { put_back_weights(); }
  void on_predict_begin() override { swap_in(); }
  void on_predict_end() override { put_back_weights(); }
  void put_back_weights() override;
  [[nodiscard]] CallbackState save_state() const override;
  void restore_state(const CallbackState& state) override;

 private:
  struct Pair {
    Variable weight;
    Variable average;
  };

  [[nodiscard]] std::vector<Pair> averaged_weights() const;
  void swap_in();
  void exchange() const;

  SwapEMAWeightsOptions options_;
  std::vector<Pair> swapped_;  // Those that hold each other's values now.
};

}  // namespace tinyml::callbacks
