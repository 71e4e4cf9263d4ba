// Callback: code that `fit`, `evaluate` and `predict` call as they go. The built-in ones are in `callbacks.hpp`.
#pragma once
#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tinyml/train/logs.hpp"
#include "tinyml/train/metric.hpp"
#include "tinyml/train/optimizer.hpp"
#include "tinyml/train/strategy.hpp"

namespace tinyml {

class CallbackHandle;
class Model;

/// One call of `fit`, `evaluate` or `predict`, as its callbacks see it.
struct RunContext {
  /// A name in the logs, without "val_", and which way it improves.
  struct Logged {
    std::string name;
    Direction direction = Direction::automatic;
  };

  Model* model = nullptr;
  OptimizerHandle optimizer{};  ///< Empty if the model has none.
  Variables weights{};          ///< All of the model's, trainable or not.
  std::vector<Logged> metrics{};
  std::span<const CallbackHandle> callbacks{};
  std::int64_t epochs = 1;
  std::int64_t steps = -1;  ///< Batches in an epoch; negative if that is not known.
  bool validates = false;   ///< Whether `fit` has validation data.
  /// `fit` reads it after `on_train_begin`, so a callback that restores a backup can move it.
  std::int64_t initial_epoch = 0;
  /// `fit` reads it after each batch and each epoch. If any rank sets it, all stop.
  bool stop_training = false;
  Strategy strategy{};
  std::vector<OptimizerHandle> layer_optimizers{};  ///< Those that `compile` got beside `optimizer`.
};

/// What a callback needs in order to go on where it was, after the process is started anew.
struct CallbackState {
  Config values{};
  Tensors tensors{};
};

/// Derive from it and override any hooks. Epochs and batches count from 0. What a hook adds to the logs of an epoch
/// reaches the callbacks after it, and the History.
class Callback {
 public:
  virtual ~Callback() = default;

  virtual void on_train_begin() {}
  virtual void on_train_end(const Logs& /*logs*/) {}
  virtual void on_epoch_begin(std::int64_t /*epoch*/) {}
  virtual void on_epoch_end(std::int64_t /*epoch*/, Logs& /*logs*/) {}
  virtual void on_train_batch_begin(std::int64_t /*batch*/) {}
  /// The logs hold the means over the epoch so far.
  virtual void on_train_batch_end(std::int64_t /*batch*/, const Logs& /*logs*/) {}
  /// `fit` calls these around a whole step: the wait for its batch, the two hooks above, and the training. At the end
  /// of an epoch, the wait finds no batch. The second is also called if the step throws.
  virtual void before_train_step() {}
  virtual void after_train_step(bool /*had_batch*/) {}

  /// For `evaluate`, and for validation within `fit`.
  virtual void on_test_begin() {}
  virtual void on_test_end(const Logs& /*logs*/) {}
  virtual void on_test_batch_begin(std::int64_t /*batch*/) {}
  virtual void on_test_batch_end(std::int64_t /*batch*/, const Logs& /*logs*/) {}

  virtual void on_predict_begin() {}
  virtual void on_predict_end() {}
  virtual void on_predict_batch_begin(std::int64_t /*batch*/) {}
  virtual void on_predict_batch_end(std::int64_t /*batch*/, TensorSpan /*outputs*/) {}

  /// For a callback that changes the model's weights for a while. It is called between the last epoch of `fit` and
  /// `on_train_end`, and when any run ends with an exception.
  virtual void put_back_weights() {}

  /// For backups: `save_state` comes after an epoch's `on_epoch_end`, and `restore_state` after `on_train_begin`.
  [[nodiscard]] virtual CallbackState save_state() const { return {}; }
  virtual void restore_state(const CallbackState& /*state*/) {}
  /// Whether its hooks run after those of the other callbacks, wherever it is listed, as a backup's must.
  [[nodiscard]] virtual bool goes_last() const { return false; }
  /// Whether each rank of a strategy calls its hooks. If false, as for writing files, only rank 0 does.
  [[nodiscard]] virtual bool runs_on_every_rank() const { return true; }

 protected:
  Callback() = default;
  // A copy is another callback: it is in no run, and no handle refers to it.
  Callback(const Callback& /*other*/) noexcept {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  Callback& operator=(const Callback& /*other*/) noexcept { return *this; }

  /// These throw StateError outside a run, or if it has no model or no optimizer.
  [[nodiscard]] RunContext& context() const;
  [[nodiscard]] Model& model() const;
  [[nodiscard]] const Optimizer& optimizer() const;
  /// Ends `fit` after the current batch.
  void stop_training() const { context().stop_training = true; }

 private:
  friend class CallbackHandle;
  friend class CallbackList;

  RunContext* context_ = nullptr;
  std::shared_ptr<const bool> lifetime_;  // Made when a handle first refers to this object.
};

/// Any callback. The handle owns a temporary, but only refers to a named object, so that you can read it afterwards.
class CallbackHandle {
 public:
  template <std::derived_from<Callback> Derived>
    requires(!std::is_const_v<Derived>)
  CallbackHandle(Derived&& callback) : owner_(std::make_shared<Derived>(std::forward<Derived>(callback))) {
    refer_to(*owner_);
  }
  CallbackHandle(Callback& callback) { refer_to(callback); }

  /// These throw StateError if the object that was referred to is gone.
  [[nodiscard]] Callback& operator*() const;
  [[nodiscard]] Callback* operator->() const { return &**this; }

 private:
  void refer_to(Callback& callback);

  std::shared_ptr<Callback> owner_;
  Callback* callback_ = nullptr;
  std::weak_ptr<const bool> lifetime_;
};

/// Joins callbacks to a run while it lives; a custom training loop can use it as `fit` does. The callbacks and the
/// context must outlive it.
///
///     const CallbackList list(options.callbacks, context);
///     for (const CallbackHandle& callback : list) callback->on_epoch_begin(epoch);
class CallbackList {
 public:
  /// Sets `context.callbacks`. It leaves out those that do not run on this rank of `context.strategy`.
  CallbackList(std::span<const CallbackHandle> callbacks, RunContext& context);
  CallbackList(const CallbackList&) = delete;
  CallbackList& operator=(const CallbackList&) = delete;
  ~CallbackList();

  [[nodiscard]] bool empty() const { return callbacks_.empty(); }
  [[nodiscard]] const CallbackHandle* begin() const { return callbacks_.data(); }
  [[nodiscard]] const CallbackHandle* end() const { return callbacks_.data() + callbacks_.size(); }

 private:
  struct Joined {
    Callback* callback;
    RunContext* outer;
  };

  std::vector<CallbackHandle> callbacks_;  // In the order of their calls.
  std::vector<Joined> joined_;
  int exceptions_;  // Those that were under way when the run began.
};

/// Follows one logged number for a callback, and knows whether it got better.
class Monitor {
 public:
  /// A change of no more than `min_delta` is no improvement.
  Monitor(std::string name, Direction direction, double min_delta = 0);

  /// The number, or null in an epoch without validation. Throws ValueError, listing the names in the logs, for any
  /// other that is missing, and if the direction is `automatic` and neither the metric nor its name tells it.
  [[nodiscard]] const double* read(const Logs& logs, const RunContext& context);
  /// Call it after `read`. NaN never improves on anything, and any other value improves on NaN.
  [[nodiscard]] bool improves(double value, double reference) const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  Direction direction_;
  double min_delta_;
};

}  // namespace tinyml
