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
  bool soft_targets;

  [[nodiscard]] Config attributes() const { return Config::object({{"soft_targets", soft_targets}}); }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[2].size()}; }
  [[nodiscard]] bool can_overwrite(std::size_t input) const { return input == 0; }

  void reference(const KernelCall& call) const {
    double* histogram = detail::carried_state(call);
    const std::int64_t count = call.input(2).size();
    if (count == 0) return;
    const std::int64_t labels = call.input().shape()[0];
    const std::int64_t buckets = call.input().shape()[1];
    const std::int64_t run_length = count / call.input(3).size();
    const float* thresholds = call.input(4).data<float>();
    for (std::int64_t i = 0; i < count; ++i) {
      const auto prediction = static_cast<float>(detail::element_as_double(call.input(2), i));
      const std::int64_t bucket = std::lower_bound(thresholds, thresholds + buckets - 1, prediction) - thresholds;
      const double target = detail::element_as_double(call.input(1), i);
      const double positive = soft_targets || target == 0 ? target : 1;
      const double weight = detail::element_as_double(call.input(3), i / run_length);
      double* const cells = histogram + (i % labels * buckets + bucket) * 2;
      cells[0] += weight * (1 - positive);
      cells[1] += weight * positive;
    }
  }
};

void accumulate_confusion(std::string_view who, const Variable& histogram, const detail::TargetPair& pair,
                          const Tensor& weights, const Tensor& thresholds, bool soft_targets = false) {
  histogram.assign(apply(AccumulateConfusion{{}, soft_targets},
                         {histogram.value(), pair.y_true, pair.y_pred,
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

struct ScoreOperatingPoint : detail::MetricOp<ScoreOperatingPoint> {
  static constexpr std::string_view name = "ScoreOperatingPoint";
  detail::OperatingPointMetric::Point point;

  [[nodiscard]] TensorSpec infer(SpecSpan /*inputs*/) const { return {DType::float64, {}}; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {4 * inputs[0].size()}; }
  void reference(const KernelCall& call) const {
    FallingThreshold threshold(call.input(), 0);
    double best = 0;
    for (std::int64_t index = call.input().shape()[1] - 2; index >= 0; --index) {
      const Confusion counts = threshold.at(index);
      // As floats, so that a rate which only the rounding of its sums keeps from the given value reaches it.
      if (static_cast<float>((counts.*point.held)()) >= static_cast<float>(point.least))
        best = std::max(best, (counts.*point.best)());
    }
    *call.output().data<double>() = best;
  }
};

struct ScoreFBeta : detail::MetricOp<ScoreFBeta> {
  static constexpr std::string_view name = "ScoreFBeta";
  metrics::Average average;
  double beta;

  [[nodiscard]] Config attributes() const {
    return Config::object({{"average", static_cast<int>(average)}, {"beta", beta}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    return {DType::float64, average == metrics::Average::none ? inputs[0].shape.slice(0, 1) : Shape{}};
  }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[0].size()}; }
  void reference(const KernelCall& call) const {
    double total = 0;
    double weights = 0;
    for (std::int64_t label = 0; label < call.input().shape()[0]; ++label) {
      const Confusion counts = FallingThreshold(call.input(), label).at(0);
      const double score = Confusion::share((1 + beta * beta) * counts.true_positives,
                                            counts.false_positives + beta * beta * counts.false_negatives);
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

/// Keeps only one entry of the last axis, if `id` names one.
void select_class(std::string_view who, std::optional<std::int64_t> id, detail::TargetPair& pair, Tensor& weights) {
  if (!id) return;
  const std::int64_t classes = count_classes(who, pair.y_pred);
  if (*id < 0 || *id >= classes) throw IndexError("{}: class_id must be in [0, {}), got {}", who, classes, *id);
  const Slice one{id, *id + 1};
  if (weights.defined() && weights.rank() == pair.y_pred.rank() && weights.dim(-1) == classes)
    weights = slice(weights, -1, one);
  pair = {slice(pair.y_true, -1, one), slice(pair.y_pred, -1, one)};
}

/// `count` thresholds from 0 to 1.
std::vector<float> even_thresholds(std::int64_t count) {
  std::vector<float> thresholds(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < thresholds.size(); ++i)
    thresholds[i] = static_cast<float>(static_cast<double>(i) / static_cast<double>(count - 1));
  return thresholds;
}

/// Adds a batch to the histogram of an F-score, which `state` gives for its shape.
void accumulate_f_score(std::string_view who, metrics::Average average, std::optional<double> threshold,
                        detail::TargetPair pair, const Tensor& weights, FunctionRef<Variable(const Shape&)> state) {
  const std::int64_t classes = count_classes(who, pair.y_pred);
  if (!threshold) {
    // A row of zeros picks no class.
    pair.y_pred = pair.y_pred >= max(pair.y_pred, -1, {.keepdims = true}) && abs(pair.y_pred) > 1e-9;
  }
  accumulate_confusion(who, state({average == metrics::Average::micro ? 1 : classes, 2, 2}), pair, weights,
                       full({1}, threshold.value_or(0.5)), true);
}

Tensor f_score_of(const Variables& state, metrics::Average average, double beta) {
  return state.empty() ? scalar(0.0) : apply(ScoreFBeta{{}, average, beta}, state.front().value());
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
  select_class(name(), options().class_id, pair, weights);
  const Variable histogram = state(histogram_state, {1, sorted_thresholds_.size() + 1, 2}, DType::float64);
  accumulate_confusion(name(), histogram, pair, weights, sorted_thresholds_);
}

Tensor detail::ThresholdMetric::result() const {
  const Variable histogram = state(histogram_state, {1, sorted_thresholds_.size() + 1, 2}, DType::float64);
  return apply(ScoreAtThresholds{{}, formula_}, {histogram.value(), places_});
}

detail::OperatingPointMetric::OperatingPointMetric(const std::string& name, const Point& point,
                                                   std::int64_t num_thresholds, std::optional<std::int64_t> class_id)
    : Metric(name), point_(point), class_id_(class_id) {
  require_option_in(name, point.held_name, point.least, 0, 1);
  require_option_in(name, "num_thresholds", static_cast<double>(num_thresholds), 1, 1e7);
  thresholds_ = tensor(num_thresholds == 1 ? std::vector{0.5f} : even_thresholds(num_thresholds));
}

void detail::OperatingPointMetric::accumulate(const Tensor& y_true, const Tensor& y_pred,
                                              const Tensor& sample_weight) const {
  TargetPair pair = matching_targets(name(), y_true, y_pred);
  Tensor weights = sample_weight;
  select_class(name(), class_id_, pair, weights);
  pair.y_pred = minimum(pair.y_pred, 1);  // As in Keras, nothing is above the last threshold.
  accumulate_confusion(name(), state(histogram_state, {1, thresholds_.size() + 1, 2}, DType::float64), pair, weights,
                       thresholds_);
}

Tensor detail::OperatingPointMetric::result() const {
  return apply(ScoreOperatingPoint{{}, point_},
               state(histogram_state, {1, thresholds_.size() + 1, 2}, DType::float64).value());
}

namespace metrics {

F1Score::F1Score(const Options& options) : WithOptions("F1Score", options, options.name) {
  if (options.threshold) detail::require_option_in("F1Score", "threshold", *options.threshold, 0, 1);
}

void F1Score::accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  accumulate_f_score(name(), options().average, options().threshold, detail::matching_targets(name(), y_true, y_pred),
                     sample_weight, [&](const Shape& shape) { return state(histogram_state, shape, DType::float64); });
}

Tensor F1Score::result() const { return f_score_of(variables(), options().average, 1); }

FBetaScore::FBetaScore(const Options& options) : WithOptions("FBetaScore", options, options.name) {
  detail::require_positive_option("FBetaScore", "beta", options.beta);
  if (options.threshold) detail::require_option_in("FBetaScore", "threshold", *options.threshold, 0, 1);
}

void FBetaScore::accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  accumulate_f_score(name(), options().average, options().threshold, detail::matching_targets(name(), y_true, y_pred),
                     sample_weight, [&](const Shape& shape) { return state(histogram_state, shape, DType::float64); });
}

Tensor FBetaScore::result() const { return f_score_of(variables(), options().average, options().beta); }

AUC::AUC(const Options& options) : WithOptions("AUC", options, options.name) {
  std::vector<float> thresholds = checked_thresholds("AUC", options.thresholds);
  if (thresholds.empty()) {
    detail::require_option_in("AUC", "num_thresholds", static_cast<double>(options.num_thresholds), 2, 1e7);
    const std::vector<float> even = even_thresholds(options.num_thresholds);
    thresholds.assign(even.begin() + 1, even.end() - 1);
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
