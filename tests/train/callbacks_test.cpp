// The callbacks, driven by made-up logs.
#include "tinyml/train/callbacks.hpp"

#include <cmath>

#include "support/matchers.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::testing {
namespace {

RunContext made_up_context() {
  RunContext context{.optimizer = "sgd", .weights = {Variable(scalar(0.0f))}};
  context.optimizer->set_learning_rate(1);
  return context;
}

/// Runs epochs that log these values and set the weight to their own number. `resumed` is restored first.
History run_epochs(const CallbackHandle& callback, RunContext& context, const std::vector<double>& values,
                   std::string_view name = "val_loss", const CallbackState* resumed = nullptr) {
  const CallbackList list({&callback, 1}, context);
  History history;
  callback->on_train_begin();
  if (resumed != nullptr) callback->restore_state(*resumed);
  for (std::int64_t epoch = context.initial_epoch; epoch < std::ssize(values) && !context.stop_training; ++epoch) {
    callback->on_epoch_begin(epoch);
    context.weights[0].assign(scalar(static_cast<float>(epoch)));
    Logs logs;
    logs.set(name, values[static_cast<std::size_t>(epoch)]);
    callback->on_train_batch_end(0, logs);
    callback->on_epoch_end(epoch, logs);
    history.append(epoch, logs);
  }
  callback->on_train_end({});
  return history;
}

std::size_t epochs_run(const CallbackHandle& callback, const std::vector<double>& values,
                       std::string_view name = "val_loss") {
  RunContext context = made_up_context();
  context.metrics = {{"hits", Direction::max}};
  return run_epochs(callback, context, values, name).epochs().size();
}

}  // namespace

TEST_CASE("EarlyStopping stops after its patience and restores the best weights", "[train]") {
  callbacks::EarlyStopping stop({.patience = 2, .restore_best_weights = true});
  for (int run = 0; run < 2; ++run) {
    RunContext context = made_up_context();
    CHECK(run_epochs(stop, context, {5, 6, 3, 3, 4, 1}).epochs().size() == 5);
    CHECK(stop.stopped_epoch() == 4);
    CHECK(stop.best() == 3);
    CHECK(context.weights[0].value().item<float>() == 2);
  }
}

TEST_CASE("EarlyStopping follows its options", "[train]") {
  using callbacks::EarlyStopping;
  CHECK(epochs_run(EarlyStopping({.min_delta = 0.5}), {5, 4, 3.6, 1}) == 3);
  CHECK(epochs_run(EarlyStopping({.start_from_epoch = 2}), {1, 2, 3, 4, 5}) == 4);
  CHECK(epochs_run(EarlyStopping({.patience = 3, .baseline = 1}), {5, 4, 4, 4, 4, 4}) == 3);
  CHECK(epochs_run(EarlyStopping(), {std::nan(""), 4, 3, std::nan(""), 1}) == 4);
  CHECK(epochs_run(EarlyStopping({.monitor = "val_hits"}), {1, 2, 3, 2, 9}, "val_hits") == 4);
  CHECK(epochs_run(EarlyStopping({.monitor = "x", .mode = Direction::min}), {1, 2, 3}, "x") == 2);
  CHECK_ERROR(epochs_run(EarlyStopping({.monitor = "x"}), {1}, "x"), ValueError, "'x'", "mode");
  CHECK_ERROR(epochs_run(EarlyStopping(), {1}, "loss"), ValueError, "val_loss", "[loss]", "no validation data");

  RunContext validates_later = made_up_context();
  validates_later.validates = true;
  CHECK(run_epochs(EarlyStopping(), validates_later, {1, 2, 3}, "loss").epochs().size() == 3);
}

TEST_CASE("ReduceLROnPlateau waits, cools down and keeps to its floor", "[train]") {
  RunContext context = made_up_context();
  const History history =
      run_epochs(callbacks::ReduceLROnPlateau({.factor = 0.5, .patience = 1, .cooldown = 2, .min_lr = 0.1875}), context,
                 std::vector<double>(9, 1));
  CHECK(history.at("learning_rate") == std::vector{1.0, 1.0, 0.5, 0.5, 0.25, 0.25, 0.1875, 0.1875, 0.1875});
  CHECK_ERROR(callbacks::ReduceLROnPlateau({.factor = 1}), ValueError, "factor");
}

TEST_CASE("callbacks go on from their saved state", "[train]") {
  const std::vector<double> values{3, 1, 2, 2, 2, 2};
  const std::vector<double> first_part(values.begin(), values.begin() + 3);
  RunContext context = made_up_context();

  callbacks::ReduceLROnPlateau plateau({.factor = 0.5, .patience = 2});
  run_epochs(plateau, context, first_part);
  const CallbackState waiting = plateau.save_state();

  callbacks::EarlyStopping stop({.patience = 2, .restore_best_weights = true});
  CallbackState backup;
  {
    const CallbackHandle handle = stop;
    const CallbackList list({&handle, 1}, context);
    for (std::int64_t epoch = 0; epoch < 3; ++epoch) {
      context.weights[0].assign(scalar(static_cast<float>(epoch)));
      Logs logs;
      logs.set("val_loss", values[static_cast<std::size_t>(epoch)]);
      stop.on_epoch_end(epoch, logs);
    }
    backup = stop.save_state();
  }

  context.initial_epoch = 3;
  CHECK(run_epochs(plateau, context, values, "val_loss", &waiting).at("learning_rate") == std::vector{1.0, 0.5, 0.5});
  CHECK(run_epochs(stop, context, values, "val_loss", &backup).epochs() == std::vector<std::int64_t>{3});
  CHECK(context.weights[0].value().item<float>() == 1);
}

TEST_CASE("LearningRateScheduler, TerminateOnNaN and LambdaCallback", "[train]") {
  RunContext context = made_up_context();
  const auto halve_later = [](std::int64_t epoch, double rate) { return epoch == 0 ? rate : rate / 2; };
  CHECK(run_epochs(callbacks::LearningRateScheduler(halve_later), context, {1, 1, 1}).at("learning_rate") ==
        std::vector{1.0, 0.5, 0.25});

  callbacks::TerminateOnNaN guard;
  CHECK(epochs_run(guard, {1, HUGE_VAL, 1}, "loss") == 2);
  CHECK(guard.triggered());

  const History history = run_epochs(
      callbacks::LambdaCallback(
          {.on_epoch_end = [](std::int64_t /*epoch*/, Logs& logs) { logs.set("twice", 2 * logs.at("val_loss")); },
           .stop_if = [](std::int64_t /*epoch*/, const Logs& logs) { return logs.at("twice") < 5; }}),
      context, {3, 2, 1});
  CHECK(history.at("twice") == std::vector{6.0, 4.0});
}

TEST_CASE("a callback that is gone, or in no run, is an error", "[train]") {
  std::vector<CallbackHandle> handles;
  {
    callbacks::TerminateOnNaN local;
    handles.emplace_back(local);
  }
  CHECK_ERROR(epochs_run(handles[0], {1}), StateError, "destroyed");
  callbacks::ReduceLROnPlateau outside;
  CHECK_ERROR(outside.on_train_begin(), StateError, "not in a run");
}

}  // namespace tinyml::testing
