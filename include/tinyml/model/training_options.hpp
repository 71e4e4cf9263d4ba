// The options of `compile`, `fit`, `evaluate` and `predict`, and the result of a single step.
#pragma once
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tinyml/data/dataset.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/model/training_step.hpp"
#include "tinyml/train/callback.hpp"
#include "tinyml/train/logs.hpp"
#include "tinyml/train/loss.hpp"
#include "tinyml/train/metric.hpp"
#include "tinyml/train/optimizer.hpp"

namespace tinyml {

/// Thrown by `fit`, `evaluate` and `predict` before their next batch, once their `stop` option requests a stop. The
/// model keeps the weights of its last complete step. Callbacks are not told that training ended, so a backup is kept.
/// If any rank of a strategy is cancelled, all ranks throw it at the same step, and stay usable.
struct CancelledError : detail::FormattedError<CancelledError> {
  static constexpr std::string_view kind = "CancelledError";
  using FormattedError::FormattedError;
};

/// One value for all of a model's outputs, or a list with one for each: `"mse"` or `{"mse", "hinge"}`.
template <typename T>
class PerOutput : public std::vector<T> {
 public:
  PerOutput() = default;
  template <std::convertible_to<T> Value>
  PerOutput(Value value) : std::vector<T>{T(std::move(value))} {}  // NOLINT(performance-unnecessary-value-param)
  PerOutput(std::initializer_list<T> values) : std::vector<T>(values) {}
  PerOutput(std::vector<T> values) : std::vector<T>(std::move(values)) {}
};

using Metrics = std::vector<MetricHandle>;

struct CompileOptions {
  OptimizerHandle optimizer{};  ///< RMSprop by default.
  /// An output whose entry is empty has no loss, and needs no target. With none at all, only penalties are minimized.
  PerOutput<LossHandle> loss{};
  std::vector<double> loss_weights{};              ///< One for each output; 1 by default.
  Metrics metrics{};                               ///< For every output. They ignore sample weights.
  Metrics weighted_metrics{};                      ///< The same, with sample weights.
  std::vector<Metrics> output_metrics{};           ///< Additional metrics, as a list for each output.
  std::vector<Metrics> output_weighted_metrics{};  ///< The same, with sample weights.
  /// Runs op by op instead of as graphs, so that a debugger and `item` see values. It applies to `predict` too.
  bool run_eagerly = false;
  Passes passes{};
  /// Spreads each batch over replicas, in `predict` too. A batch size counts the samples of all replicas.
  Strategy strategy{};
  /// Take the place of the built-in steps: see TrainingStep. They cannot run under a strategy with several replicas.
  StepFunction train_step{};
  StepFunction test_step{};
  /// Metrics that those steps update themselves. They are reset and logged as the others are.
  Metrics trackers{};
  /// For a `train_step`, such as a GAN's. A weight belongs to the first that has it, and otherwise to `optimizer`.
  std::vector<LayerOptimizer> layer_optimizers{};
};

/// Tensors (`{x, y}`, `{x, y, sample_weight}`) or a dataset of batches.
class ValidationData {
 public:
  ValidationData() = default;
  ValidationData(TensorSpan x, TensorSpan y, TensorSpan sample_weight = {})
      : tensors_{x.to_vector(), y.to_vector(), sample_weight.to_vector()} {}
  ValidationData(Dataset batches) : batches_(std::move(batches)) {}

  [[nodiscard]] bool defined() const { return batches_.defined() || !tensors_.inputs.empty(); }
  [[nodiscard]] const Example& tensors() const { return tensors_; }
  [[nodiscard]] const Dataset& batches() const { return batches_; }

 private:
  Example tensors_;
  Dataset batches_;
};

/// A dataset brings its own batches, order and sample weights: `batch_size` and `shuffle` are then unused, and
/// `validation_split` and `sample_weight` are errors.
struct FitOptions {
  std::int64_t batch_size = 32;
  std::int64_t epochs = 1;  ///< The epoch to stop before, counted from 0 whatever `initial_epoch` is.
  /// 0 prints nothing, 1 a progress bar if standard output is a terminal, and 2 always a line for each epoch.
  int verbose = 1;
  std::vector<CallbackHandle> callbacks{};
  double validation_split = 0;  ///< The share of the samples, taken from the end before shuffling, to validate on.
  ValidationData validation_data{};
  bool shuffle = true;  ///< Not for a model with a stateful layer, whose batches continue each other.
  /// Weights by class, such as `{{0, 1.0}, {1, 5.0}}`; the other classes have 1. For a model with one output.
  std::vector<std::pair<std::int64_t, double>> class_weight{};
  PerOutput<Tensor> sample_weight{};
  std::int64_t initial_epoch = 0;
  /// If set, each epoch continues where the last one ended, and the data start over when they run out.
  std::optional<std::int64_t> steps_per_epoch{};
  std::optional<std::int64_t> validation_steps{};
  std::optional<std::int64_t> validation_batch_size{};  ///< `batch_size` by default.
  std::int64_t validation_freq = 1;                     ///< Validates after every so many epochs.
  std::stop_token stop{};                               ///< See CancelledError.
};

struct EvaluateOptions {
  std::int64_t batch_size = 32;
  int verbose = 1;  ///< As for `fit`.
  PerOutput<Tensor> sample_weight{};
  std::optional<std::int64_t> steps{};  ///< The most batches to read.
  std::vector<CallbackHandle> callbacks{};
  std::stop_token stop{};  ///< See CancelledError.
};

struct PredictOptions {
  std::int64_t batch_size = 32;
  int verbose = 0;                      ///< As for `fit`.
  std::optional<std::int64_t> steps{};  ///< The most batches to read.
  std::vector<CallbackHandle> callbacks{};
  std::stop_token stop{};  ///< See CancelledError.
};

/// The loss and the metrics of one batch. Unlike Logs, making one takes nothing from the heap.
class BatchLogs {
 public:
  BatchLogs(std::shared_ptr<const std::vector<std::string>> names, detail::PooledVector<double> values)
      : loss(values.front()), names_(std::move(names)), values_(std::move(values)) {}

  /// "loss" or a metric. Throws ValueError, listing the names that there are, for any other.
  [[nodiscard]] double at(std::string_view name) const;
  [[nodiscard]] Logs logs() const;

  /// Includes the penalties. For a training step, it is the loss before the update.
  double loss;

 private:
  std::shared_ptr<const std::vector<std::string>> names_;
  detail::PooledVector<double> values_;
};

}  // namespace tinyml
