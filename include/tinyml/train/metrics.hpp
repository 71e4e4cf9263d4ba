// The built-in metrics that average a value of each sample. This includes the headers of the others. Any loss is a
// metric too: see `MetricHandle`.
#pragma once
#include <cmath>

#include "tinyml/ops/shape.hpp"
#include "tinyml/train/confusion_metrics.hpp"
#include "tinyml/train/detail/builtin_mean.hpp"
#include "tinyml/train/iou_metrics.hpp"
#include "tinyml/train/losses.hpp"
#include "tinyml/train/metric.hpp"
#include "tinyml/train/regression_metrics.hpp"

namespace tinyml::detail {

/// `align_targets`, and then `require_same_shape`.
[[nodiscard]] TargetPair matching_targets(std::string_view who, const Tensor& y_true, const Tensor& y_pred);

/// Whether fewer than `k` classes score above the labelled one. A label out of range is a miss.
[[nodiscard]] inline Tensor in_top_k(const Tensor& labels, const Tensor& scores, std::int64_t k) {
  const Tensor labelled = expand_dims(labels, -1) == arange(scores.dim(-1));
  const Tensor own = sum(where(labelled, scores, 0), -1, {.keepdims = true});
  return sum(cast(scores > own, DType::float32), -1) < k && any(labelled, -1) && isfinite(squeeze(own, -1));
}

}  // namespace tinyml::detail

namespace tinyml::metrics {

struct MeanMetricWrapperOptions {
  SampleFunction fn{};
  std::string name = "mean_metric_wrapper";
  Direction direction = Direction::automatic;
};

/// The mean of your own function's values. It cannot be saved.
class MeanMetricWrapper final : public Mean {
 public:
  explicit MeanMetricWrapper(MeanMetricWrapperOptions options) : Mean({options.name}), options_(std::move(options)) {
    if (options_.fn == nullptr) throw ValueError("MeanMetricWrapper: fn is empty");
  }
  [[nodiscard]] Direction direction() const override { return options_.direction; }
  [[nodiscard]] std::string_view class_name() const override { return {}; }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override {
    add(options_.fn(y_true, y_pred), sample_weight);
  }

  MeanMetricWrapperOptions options_;
};

struct MetricOptions {
  std::string name{};

  void describe(OptionVisitor& option);
};

/// How often the prediction equals the target. The name "accuracy" instead picks one of the next three by the shapes.
class Accuracy final : public detail::BuiltinMean<MetricOptions> {
 public:
  explicit Accuracy(const Options& options = {}) : BuiltinMean("Accuracy", "accuracy", options, Direction::max) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
    return target == prediction;
  }
};

struct BinaryAccuracyOptions {
  std::string name{};
  double threshold = 0.5;

  void describe(OptionVisitor& option);
};

/// For targets of 0 and 1; a prediction above the threshold stands for 1.
class BinaryAccuracy final : public detail::BuiltinMean<BinaryAccuracyOptions> {
 public:
  explicit BinaryAccuracy(const Options& options = {})
      : BuiltinMean("BinaryAccuracy", "binary_accuracy", options, Direction::max) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
    return target == (prediction > options().threshold);
  }
};

/// For one-hot targets: how often the largest score is the right class's.
class CategoricalAccuracy final : public detail::BuiltinMean<MetricOptions> {
 public:
  explicit CategoricalAccuracy(const Options& options = {})
      : BuiltinMean("CategoricalAccuracy", "categorical_accuracy", options, Direction::max) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    detail::require_same_shape(name(), y_true, y_pred);
    return argmax(y_true, -1) == argmax(y_pred, -1);
  }
};

/// The same for class numbers.
class SparseCategoricalAccuracy final : public detail::BuiltinMean<MetricOptions> {
 public:
  explicit SparseCategoricalAccuracy(const Options& options = {})
      : BuiltinMean("SparseCategoricalAccuracy", "sparse_categorical_accuracy", options, Direction::max) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return detail::align_labels(name(), y_true, y_pred) == argmax(y_pred, -1);
  }
};

struct TopKOptions {
  std::int64_t k = 5;
  std::string name{};

  void describe(OptionVisitor& option);
};

/// For one-hot targets: how often the right class is among the `k` best. Ties count in its favour.
class TopKCategoricalAccuracy final : public detail::BuiltinMean<TopKOptions> {
 public:
  explicit TopKCategoricalAccuracy(const Options& options = {})
      : BuiltinMean("TopKCategoricalAccuracy", "top_k_categorical_accuracy", options, Direction::max) {
    detail::require_positive_option(name(), "k", static_cast<double>(options.k));
  }

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    detail::require_same_shape(name(), y_true, y_pred);
    return detail::in_top_k(argmax(y_true, -1), y_pred, options().k);
  }
};

/// The same for class numbers.
class SparseTopKCategoricalAccuracy final : public detail::BuiltinMean<TopKOptions> {
 public:
  explicit SparseTopKCategoricalAccuracy(const Options& options = {})
      : BuiltinMean("SparseTopKCategoricalAccuracy", "sparse_top_k_categorical_accuracy", options, Direction::max) {
    detail::require_positive_option(name(), "k", static_cast<double>(options.k));
  }

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return detail::in_top_k(detail::align_labels(name(), y_true, y_pred), y_pred, options().k);
  }
};

/// Also "mse".
class MeanSquaredError final : public detail::BuiltinMean<MetricOptions> {
 public:
  explicit MeanSquaredError(const Options& options = {})
      : BuiltinMean("MeanSquaredError", "mean_squared_error", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
    return square(prediction - target);
  }
};

/// Also "mae".
class MeanAbsoluteError final : public detail::BuiltinMean<MetricOptions> {
 public:
  explicit MeanAbsoluteError(const Options& options = {})
      : BuiltinMean("MeanAbsoluteError", "mean_absolute_error", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
    return abs(prediction - target);
  }
};

/// The root of the mean over all batches, not the mean of each batch's root. Also "rmse".
class RootMeanSquaredError final : public detail::BuiltinMean<MetricOptions> {
 public:
  explicit RootMeanSquaredError(const Options& options = {})
      : BuiltinMean("RootMeanSquaredError", "root_mean_squared_error", options) {}

  [[nodiscard]] Tensor result() const override { return sqrt(Mean::result()); }
  [[nodiscard]] double value() const override { return std::sqrt(Mean::value()); }

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
    return square(prediction - target);
  }
};

struct CosineSimilarityOptions {
  std::string name{};
  int axis = -1;
  double epsilon = detail::fuzz;  ///< As for the loss.

  void describe(OptionVisitor& option);
};

/// The cosine itself, where the loss of this name is its negative.
class CosineSimilarity final : public detail::BuiltinMean<CosineSimilarityOptions> {
 public:
  explicit CosineSimilarity(const Options& options = {})
      : BuiltinMean("CosineSimilarity", "cosine_similarity", options, Direction::max) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
    return detail::cosine(target, prediction, options().axis, options().epsilon);
  }
};

}  // namespace tinyml::metrics
