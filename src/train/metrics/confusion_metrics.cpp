// The metrics that count hits and misses. All keep one histogram, float64[labels, thresholds + 1, 2]: the weight of the
// negatives and of the positives whose prediction is above exactly that many of the sorted thresholds.
#include "tinyml/train/confusion_metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tinyml/ops/indexing.hpp"
#include "tinyml/train/metrics.hpp"
#include "train/metrics/metric_ops.hpp"
#include "train/sample_weights.hpp"

namespace tinyml {
namespace {

using detail::Confusion;

constexpr std::string_view histogram_state = "histogram";

/// histogram, targets, predictions, weights, float32 thresholds -> the new histogram.
struct AccumulateConfusion : detail::MetricOp<AccumulateConfusion> {
  static constexpr std::string_view name = "AccumulateConfusion";

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[2].size()}; }
  [[nodiscard]] bool can_overwrite(std::size_t input) const { return input == 0; }

  void reference(const KernelCall& call) const {
    double* histogram = call.output().data<double>();
    if (histogram != call.input().pointer) std::copy_n(call.input().data<double>(), call.input().size(), histogram);
    const std::int64_t count = call.input(2).size();
    if (count == 0) return;
    const std::int64_t labels = call.input().shape()[0];
    const std::int64_t buckets = call.input().shape()[1];
    const std::int64_t run_length = count / call.input(3).size();
    const float* thresholds = call.input(4).data<float>();
    for (std::int64_t i = 0; i < count; ++i) {
      const auto prediction = static_cast<float>(detail::element_as_double(call.input(2), i));
      const std::int64_t bucket = std::lower_bound(thresholds, thresholds + buckets - 1, prediction) - thresholds;
      const bool positive = detail::element_as_double(call.input(1), i) != 0;
      histogram[(i % labels * buckets + bucket) * 2 + (positive ? 1 : 0)] +=
          detail::element_as_double(call.input(3), i / run_length);
    }
  }
};

void accumulate_confusion(std::string_view who, const Variable& histogram, const detail::TargetPair& pair,
                          const Tensor& weights, const Tensor& thresholds) {
  histogram.assign(apply(AccumulateConfusion{}, {histogram.value(), pair.y_true, pair.y_pred,
                                                 detail::run_weights(who, weights, pair.y_pred.shape()), thresholds}));
}

/// The counts of one label, as the threshold falls from above all predictions.
class FallingThreshold {
 public:
  FallingThreshold(const TensorView& histogram, std::int64_t label)
      : bucket_(histogram.shape()[1]), cells_(histogram.data<double>() + label * bucket_ * 2) {
    for (std::int64_t i = 0; i < bucket_; ++i) {
      negatives_ += cells_[2 * i];
      positives_ += cells_[2 * i + 1];
    }
  }

  /// The counts at the sorted threshold `index`, which must not rise from call to call.
  Confusion at(std::int64_t index) {
    while (bucket_ > index + 1) {
      --bucket_;
      counts_.false_positives += cells_[2 * bucket_];
      counts_.true_positives += cells_[2 * bucket_ + 1];
    }
    counts_.true_negatives = std::max(negatives_ - counts_.false_positives, 0.0);
    counts_.false_negatives = std::max(positives_ - counts_.true_positives, 0.0);
    return counts_;
  }

 private:
  std::int64_t bucket_;
  const double* cells_;
  double negatives_ = 0;
  double positives_ = 0;
  Confusion counts_;
};

/// histogram, int64 places of thresholds -> the formula at each.
struct ScoreAtThresholds : detail::MetricOp<ScoreAtThresholds> {
  static constexpr std::string_view name = "ScoreAtThresholds";
  double (*formula)(const Confusion&);

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return {DType::float64, inputs[1].shape}; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[0].size() * inputs[1].size()}; }
  void reference(const KernelCall& call) const {
    for (std::int64_t i = 0; i < call.output().size(); ++i) {
      call.output().data<double>()[i] =
          formula(FallingThreshold(call.input(), 0).at(call.input(1).data<std::int64_t>()[i]));
    }
  }
};

struct ScoreF1 : detail::MetricOp<ScoreF1> {
  static constexpr std::string_view name = "ScoreF1";
  metrics::Average average;

  [[nodiscard]] Config attributes() const { return Config::object({{"average", static_cast<int>(average)}}); }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    return {DType::float64, average == metrics::Average::none ? inputs[0].shape.slice(0, 1) : Shape{}};
  }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[0].size()}; }
  void reference(const KernelCall& call) const {
    double total = 0;
    double weights = 0;
    for (std::int64_t label = 0; label < call.input().shape()[0]; ++label) {
      const Confusion counts = FallingThreshold(call.input(), label).at(0);
      const double score = Confusion::share(2 * counts.true_positives, counts.false_positives + counts.false_negatives);
      const double weight = average == metrics::Average::weighted ? counts.true_positives + counts.false_negatives : 1;
      if (average == metrics::Average::none) call.output().data<double>()[label] = score;
      total += weight * score;
      weights += weight;
    }
    if (average != metrics::Average::none) *call.output().data<double>() = weights == 0 ? 0 : total / weights;
  }
};

/// The area under the precision-recall curve between two thresholds, if the counts change linearly between them.
double interpolated_pr_area(const Confusion& low, const Confusion& high) {
  const double predicted_low = low.true_positives + low.false_positives;
  const double predicted_high = high.true_positives + high.false_positives;
  const double positives = high.true_positives + high.false_negatives;
  if (predicted_low <= predicted_high || positives <= 0) return 0;
  const double gained = low.true_positives - high.true_positives;
  const double slope = gained / (predicted_low - predicted_high);
  const double intercept = high.true_positives - slope * predicted_high;
  return slope * (gained + (predicted_high > 0 ? intercept * std::log(predicted_low / predicted_high) : 0)) / positives;
}

/// histogram, float64 weights of its labels (or one for all) -> the weighted mean of their areas.
struct ScoreArea : detail::MetricOp<ScoreArea> {
  static constexpr std::string_view name = "ScoreArea";
  metrics::Curve curve;
  metrics::Summation summation;

  [[nodiscard]] Config attributes() const {
    return Config::object({{"curve", static_cast<int>(curve)}, {"summation", static_cast<int>(summation)}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan /*inputs*/) const { return {DType::float64, {}}; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {4 * inputs[0].size()}; }

  [[nodiscard]] double area(const Confusion& low, const Confusion& high) const {
    const bool roc = curve == metrics::Curve::roc;
    if (!roc && summation == metrics::Summation::interpolation) return interpolated_pr_area(low, high);
    const auto x = [&](const Confusion& c) {
      return roc ? Confusion::share(c.false_positives, c.true_negatives) : c.recall();
    };
    const auto y = [&](const Confusion& c) { return roc ? c.recall() : c.precision(); };
    double height = (y(low) + y(high)) / 2;
    if (summation == metrics::Summation::minoring) height = std::min(y(low), y(high));
    if (summation == metrics::Summation::majoring) height = std::max(y(low), y(high));
    return (x(low) - x(high)) * height;
  }

  void reference(const KernelCall& call) const {
    const std::int64_t last = call.input().shape()[1] - 2;
    double total = 0;
    double weights = 0;
    for (std::int64_t label = 0; label < call.input().shape()[0]; ++label) {
      const double weight = call.input(1).data<double>()[label % call.input(1).size()];
      FallingThreshold counts(call.input(), label);
      Confusion high = counts.at(last);
      for (std::int64_t index = last - 1; index >= 0; --index) {
        const Confusion low = counts.at(index);
        total += weight * area(low, high);
        high = low;
      }
      weights += weight;
    }
    *call.output().data<double>() = weights == 0 ? 0 : total / weights;
  }
};

std::vector<float> checked_thresholds(std::string_view who, const std::vector<double>& given) {
  std::vector<float> result;
  for (const double threshold : given) {
    detail::require_option_in(who, "each threshold", threshold, 0, 1);
    result.push_back(static_cast<float>(threshold));
  }
  return result;
}

/// The size of the last axis, which holds the classes or labels.
std::int64_t count_classes(std::string_view who, const Tensor& y_pred) {
  if (y_pred.rank() >= 2 && y_pred.dim(-1) > 0) return y_pred.dim(-1);
  throw ShapeError("{}: expected predictions of shape [batch, ..., classes], got {}", who, y_pred.shape());
}

}  // namespace

detail::ThresholdMetric::ThresholdMetric(const char* saved_name, const char* default_name, const Options& given,
                                         Direction better, Formula formula)
    : WithOptions(saved_name, given, given.name.empty() ? default_name : given.name),
      direction_(better),
      formula_(formula) {
  if (given.top_k) require_positive_option(saved_name, "top_k", static_cast<double>(*given.top_k));
  std::vector<float> thresholds = checked_thresholds(saved_name, given.thresholds);
  if (thresholds.empty()) thresholds = {given.top_k ? std::numeric_limits<float>::lowest() : 0.5f};
  std::vector<float> sorted = thresholds;
  std::sort(sorted.begin(), sorted.end());
  std::vector<std::int64_t> places(thresholds.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i] = std::lower_bound(sorted.begin(), sorted.end(), thresholds[i]) - sorted.begin();
  }
  sorted_thresholds_ = tensor(sorted);
  places_ = places.size() == 1 ? scalar(places.front()) : tensor(places);
}

void detail::ThresholdMetric::accumulate(const Tensor& y_true, const Tensor& y_pred,
                                         const Tensor& sample_weight) const {
  TargetPair pair = matching_targets(name(), y_true, y_pred);
  Tensor weights = sample_weight;
  if (const std::optional<std::int64_t> k = options().top_k) {
    const Tensor best = expand_dims(top_k(pair.y_pred, *k).indices, -1) == arange(pair.y_pred.dim(-1));
    pair.y_pred = where(any(best, -2), pair.y_pred, -std::numeric_limits<double>::infinity());
  }
  if (const std::optional<std::int64_t> id = options().class_id) {
    const std::int64_t classes = count_classes(name(), pair.y_pred);
    if (*id < 0 || *id >= classes) throw IndexError("{}: class_id must be in [0, {}), got {}", name(), classes, *id);
    const Slice one{id, *id + 1};
    if (weights.defined() && weights.shape() == pair.y_pred.shape()) weights = slice(weights, -1, one);
    pair = {slice(pair.y_true, -1, one), slice(pair.y_pred, -1, one)};
  }
  const Variable histogram = state(histogram_state, {1, sorted_thresholds_.size() + 1, 2}, DType::float64);
  accumulate_confusion(name(), histogram, pair, weights, sorted_thresholds_);
}

Tensor detail::ThresholdMetric::result() const {
  const Variable histogram = state(histogram_state, {1, sorted_thresholds_.size() + 1, 2}, DType::float64);
  return apply(ScoreAtThresholds{{}, formula_}, {histogram.value(), places_});
}

namespace metrics {

F1Score::F1Score(const Options& options) : WithOptions("F1Score", options, options.name) {
  if (options.threshold) detail::require_option_in("F1Score", "threshold", *options.threshold, 0, 1);
}

void F1Score::accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  detail::TargetPair pair = detail::matching_targets(name(), y_true, y_pred);
  const std::int64_t classes = count_classes(name(), pair.y_pred);
  if (!options().threshold) {
    // A row of zeros picks no class.
    pair.y_pred = pair.y_pred >= max(pair.y_pred, -1, {.keepdims = true}) && abs(pair.y_pred) > 1e-9;
  }
  const Variable histogram =
      state(histogram_state, {options().average == Average::micro ? 1 : classes, 2, 2}, DType::float64);
  accumulate_confusion(name(), histogram, pair, sample_weight, full({1}, options().threshold.value_or(0.5)));
}

Tensor F1Score::result() const {
  return variables().empty() ? scalar(0.0) : apply(ScoreF1{{}, options().average}, variables().front().value());
}

AUC::AUC(const Options& options) : WithOptions("AUC", options, options.name) {
  std::vector<float> thresholds = checked_thresholds("AUC", options.thresholds);
  if (thresholds.empty()) {
    detail::require_option_in("AUC", "num_thresholds", static_cast<double>(options.num_thresholds), 2, 1e7);
    for (std::int64_t i = 1; i < options.num_thresholds - 1; ++i) {
      thresholds.push_back(
          static_cast<float>(static_cast<double>(i) / static_cast<double>(options.num_thresholds - 1)));
    }
  }
  // The two ends of the curve: every probability is above the first, and none is above the second.
  thresholds.push_back(static_cast<float>(-detail::fuzz));
  thresholds.push_back(static_cast<float>(1 + detail::fuzz));
  std::sort(thresholds.begin(), thresholds.end());
  thresholds_ = tensor(thresholds);
  for (const double weight : options.label_weights) {
    if (weight != 0) detail::require_positive_option("AUC", "each label weight", weight);
  }
  if (!options.label_weights.empty()) label_weights_ = tensor(options.label_weights);
}

void AUC::accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  detail::TargetPair pair = detail::matching_targets(name(), y_true, y_pred);
  if (options().from_logits) pair.y_pred = sigmoid(pair.y_pred);
  Tensor weights = sample_weight;
  if (label_weights_.defined()) {
    if (count_classes(name(), pair.y_pred) != label_weights_.size()) {
      throw ShapeError("{}: it has {} label weights, but the predictions are {}", name(), label_weights_.size(),
                       pair.y_pred.shape());
    }
    if (!options().multi_label) {
      weights =
          detail::combine_weights(weights, broadcast_to(cast(label_weights_, DType::float32), pair.y_pred.shape()));
    }
  }
  const std::int64_t labels = options().multi_label ? count_classes(name(), pair.y_pred) : 1;
  const Variable histogram = state(histogram_state, {labels, thresholds_.size() + 1, 2}, DType::float64);
  accumulate_confusion(name(), histogram, pair, weights, thresholds_);
}

Tensor AUC::result() const {
  if (variables().empty()) return scalar(0.0);
  const Tensor weights = options().multi_label && label_weights_.defined() ? label_weights_ : scalar(1.0);
  return apply(ScoreArea{{}, options().curve, options().summation_method}, {variables().front().value(), weights});
}

}  // namespace metrics
}  // namespace tinyml
