// The built-in callbacks that write no files.
#include "tinyml/train/callbacks.hpp"

#include <algorithm>
#include <cmath>

#include "core/variables/transactions.hpp"
#include "tinyml/core/host.hpp"

namespace tinyml::callbacks {

EarlyStopping::EarlyStopping(const EarlyStoppingOptions& options)
    : options_(options), monitor_(options.monitor, options.mode, options.min_delta) {
  if (options.patience < 0) throw ValueError("EarlyStopping: patience must be at least 0, got {}", options.patience);
}

void EarlyStopping::on_epoch_end(std::int64_t epoch, Logs& logs) {
  const double* value = monitor_.read(logs, context());
  if (value == nullptr || epoch < options_.start_from_epoch) return;
  ++progress_.wait;
  if (!progress_.best || monitor_.improves(*value, *progress_.best)) {
    progress_.best = *value;
    progress_.best_epoch = epoch;
    if (options_.restore_best_weights)
      progress_.best_weights.assign(context().weights.begin(), context().weights.end());
    if (!options_.baseline || monitor_.improves(*value, *options_.baseline)) progress_.wait = 0;
  } else if (progress_.wait >= options_.patience) {
    progress_.stopped_epoch = epoch;
    stop_training();
  }
}

void EarlyStopping::on_train_end(const Logs& /*logs*/) {
  const bool prints = options_.verbose && context().strategy.is_chief();
  if (prints && progress_.stopped_epoch)
    write_log(fmt::format("Epoch {}: early stopping", *progress_.stopped_epoch + 1));
  if (progress_.best_weights.empty()) return;
  const Variables& weights = context().weights;
  if (weights.size() != progress_.best_weights.size()) {
    throw StateError("EarlyStopping: it kept {} weights, but the model has {}", progress_.best_weights.size(),
                     weights.size());
  }
  if (prints) write_log(fmt::format("Restoring the weights of epoch {}", progress_.best_epoch + 1));
  const detail::JointAssignment together;
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i].assign(progress_.best_weights[i]);
  progress_.best_weights.clear();
}

void EarlyStopping::Progress::describe(OptionVisitor& option) {
  option("wait", wait);
  option("best", best);
  option("best_epoch", best_epoch);
  option("stopped_epoch", stopped_epoch);
}

CallbackState EarlyStopping::save_state() const { return {write_options(progress_), progress_.best_weights}; }

void EarlyStopping::restore_state(const CallbackState& state) {
  progress_ = read_options<Progress>("EarlyStopping", state.values);
  progress_.best_weights = state.tensors;
  if (progress_.stopped_epoch) stop_training();
}

ReduceLROnPlateau::ReduceLROnPlateau(const ReduceLROnPlateauOptions& options)
    : options_(options), monitor_(options.monitor, options.mode, options.min_delta) {
  if (options.factor >= 0 && options.factor < 1) return;
  throw ValueError("ReduceLROnPlateau: factor must be in [0, 1), got {}", options.factor);
}

void ReduceLROnPlateau::on_train_begin() {
  if (optimizer().common_options().learning_rate.is_schedule()) {
    throw StateError("ReduceLROnPlateau: the optimizer's learning rate follows a schedule, so it cannot be set");
  }
  progress_ = {};
}

void ReduceLROnPlateau::on_epoch_end(std::int64_t epoch, Logs& logs) {
  const double rate = optimizer().learning_rate();
  logs.set("learning_rate", rate);
  const double* value = monitor_.read(logs, context());
  if (value == nullptr) return;
  if (progress_.cooldown_left > 0) {
    --progress_.cooldown_left;
    progress_.wait = 0;
  }
  if (!progress_.best || monitor_.improves(*value, *progress_.best)) {
    progress_.best = *value;
    progress_.wait = 0;
    return;
  }
  if (progress_.cooldown_left > 0) return;
  ++progress_.wait;
  // The rate is kept as a float32, so the floor is compared as one.
  if (progress_.wait < options_.patience || rate <= static_cast<float>(options_.min_lr)) return;
  const double reduced = std::max(rate * options_.factor, options_.min_lr);
  optimizer().set_learning_rate(reduced);
  if (options_.verbose && context().strategy.is_chief())
    write_log(fmt::format("Epoch {}: reducing the learning rate to {:g}", epoch + 1, reduced));
  progress_.cooldown_left = options_.cooldown;
  progress_.wait = 0;
}

void ReduceLROnPlateau::Progress::describe(OptionVisitor& option) {
  option("wait", wait);
  option("cooldown_left", cooldown_left);
  option("best", best);
}

CallbackState ReduceLROnPlateau::save_state() const { return {.values = write_options(progress_)}; }

void ReduceLROnPlateau::restore_state(const CallbackState& state) {
  progress_ = read_options<Progress>("ReduceLROnPlateau", state.values);
}

LearningRateScheduler::LearningRateScheduler(Function schedule, const LearningRateSchedulerOptions& options)
    : schedule_(std::move(schedule)), options_(options) {
  if (schedule_ == nullptr) throw ValueError("LearningRateScheduler: the function is empty");
}

void LearningRateScheduler::on_epoch_begin(std::int64_t epoch) {
  const double rate = schedule_(epoch, optimizer().learning_rate());
  optimizer().set_learning_rate(rate);
  if (options_.verbose && context().strategy.is_chief())
    write_log(fmt::format("Epoch {}: setting the learning rate to {:g}", epoch + 1, rate));
}

void LearningRateScheduler::on_epoch_end(std::int64_t /*epoch*/, Logs& logs) {
  logs.set("learning_rate", optimizer().learning_rate());
}

void TerminateOnNaN::on_train_batch_end(std::int64_t /*batch*/, const Logs& logs) {
  const double* loss = logs.find("loss");
  if (loss == nullptr || std::isfinite(*loss)) return;
  triggered_ = true;
  stop_training();
}

}  // namespace tinyml::callbacks
