// R2Score and the correlations.
//
// Replicas add up their states, so R2Score can keep only sums, and its variance is a difference of two. That would
// cancel for targets that are far from 0, such as dates. So each sum is a pair of doubles. Between batches, the first
// of the two has only 24 bits, so that those of the replicas add up exactly.
#include "tinyml/train/regression_metrics.hpp"

#include <bit>
#include <cmath>

#include "tinyml/train/metrics.hpp"
#include "train/metrics/metric_ops.hpp"

namespace tinyml {
namespace {

/// Places in an output's row of the state. A split sum takes two.
enum R2Place : std::uint8_t { r2_weights = 0, r2_targets = 2, r2_squares = 4, r2_errors = 6, r2_count, r2_places };

/// Adds `term + rest` to a pair. `rest` is what rounding took from `term`, and what it takes from the sum joins that.
void add_split(double* pair, double term, double rest) {
  const double high = pair[0] + term;
  const double taken = high - pair[0];
  const double low = (pair[0] - (high - taken)) + (term - taken) + rest + pair[1];
  pair[0] = high + low;
  pair[1] = low - (pair[0] - high);
}

void shorten_split(double* pair) {
  const auto coarse = std::bit_cast<double>(std::bit_cast<std::uint64_t>(pair[0]) & (~std::uint64_t{0} << 29U));
  pair[1] += pair[0] - coarse;
  pair[0] = coarse;
}

/// state, targets, predictions, weights -> the new state.
struct AccumulateR2 : detail::MetricOp<AccumulateR2> {
  static constexpr std::string_view name = "AccumulateR2";

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {20 * inputs[1].size()}; }
  [[nodiscard]] bool can_overwrite(std::size_t input) const { return input == 0; }

  void reference(const KernelCall& call) const {
    double* const state = detail::carried_state(call);
    const std::int64_t count = call.input(1).size();
    if (count == 0) return;
    const std::int64_t run_length = count / call.input(3).size();
    // Keras counts a sample whose weight is 0. It takes no sequences, where that is a masked step.
    const bool has_steps = call.input(1).shape().rank() > 2;
    for (std::int64_t i = 0; i < count; ++i) {
      double* const row = state + i % call.input().shape()[0] * r2_places;
      const double weight = detail::element_as_double(call.input(3), i / run_length);
      if (weight != 0 || !has_steps) ++row[r2_count];
      if (weight == 0) continue;
      const double target = detail::element_as_double(call.input(1), i);
      const double error = target - detail::element_as_double(call.input(2), i);
      const double weighted = weight * target;
      const double weighted_rest = std::fma(weight, target, -weighted);
      const double squared = weighted * target;
      add_split(row + r2_weights, weight, 0);
      add_split(row + r2_targets, weighted, weighted_rest);
      add_split(row + r2_squares, squared, std::fma(weighted, target, -squared) + weighted_rest * target);
      row[r2_errors] += weight * error * error;
    }
    for (double* row = state; row != state + call.input().size(); row += r2_places) {
      for (const R2Place place : {r2_weights, r2_targets, r2_squares}) shorten_split(row + place);
    }
  }
};

/// The weighted sum of the squared distances of an output's targets from their mean.
double spread_of_targets(const double* row) {
  const double weight = row[r2_weights] + row[r2_weights + 1];
  if (weight == 0) return 0;
  const double centre = (row[r2_targets] + row[r2_targets + 1]) / weight;
  const auto less_centre_times = [&](R2Place a, R2Place b) {
    return std::fma(-centre, row[b], row[a]) + std::fma(-centre, row[b + 1], row[a + 1]);
  };
  const double spread = less_centre_times(r2_squares, r2_targets) - centre * less_centre_times(r2_targets, r2_weights);
  constexpr double rounding = 1e-18;  // What is left of the squares of very many equal targets.
  return spread <= rounding * row[r2_squares] ? 0 : spread;
}

struct ScoreR2 : detail::MetricOp<ScoreR2> {
  static constexpr std::string_view name = "ScoreR2";
  metrics::ClassAggregation aggregation;
  std::int64_t regressors;

  [[nodiscard]] Config attributes() const {
    return Config::object({{"class_aggregation", static_cast<int>(aggregation)}, {"num_regressors", regressors}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    return {DType::float64, aggregation == metrics::ClassAggregation::none ? inputs[0].shape.slice(0, 1) : Shape{}};
  }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {2 * inputs[0].size()}; }

  void reference(const KernelCall& call) const {
    const std::int64_t outputs = call.input().shape()[0];
    double* const result = call.output().data<double>();
    double plain = 0;
    double weighted = 0;
    double spreads = 0;
    double count = 0;  // Of the targets of all outputs, as in Keras.
    for (std::int64_t output = 0; output < outputs; ++output) {
      const double* const row = call.input().data<double>() + output * r2_places;
      const double spread = spread_of_targets(row);
      const bool exact = row[r2_errors] == 0 && row[r2_weights] != 0;
      const double score = spread != 0 || std::isnan(row[r2_errors]) ? 1 - row[r2_errors] / spread : exact ? 1 : 0;
      if (aggregation == metrics::ClassAggregation::none) result[output] = score;
      plain += score;
      weighted += spread * score;
      spreads += spread;
      count += row[r2_count];
    }
    if (aggregation != metrics::ClassAggregation::none) {
      const bool by_variance = aggregation == metrics::ClassAggregation::variance_weighted_average && spreads != 0;
      *result = by_variance ? weighted / spreads : plain / static_cast<double>(outputs);
    }
    const double freedom = count - 1 - static_cast<double>(regressors);
    if (regressors == 0 || freedom <= 0) return;
    for (std::int64_t i = 0; i < call.output().size(); ++i) result[i] = 1 - (1 - result[i]) * (count - 1) / freedom;
  }
};

Tensor centred_along(const Tensor& x, int axis) { return x - mean(x, axis, {.keepdims = true}); }

}  // namespace

namespace metrics {

R2Score::R2Score(const Options& options) : WithOptions("R2Score", options, options.name) {
  if (options.num_regressors < 0)
    throw ValueError("R2Score: num_regressors must not be negative, got {}", options.num_regressors);
}

void R2Score::accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
  const std::int64_t outputs = prediction.rank() < 2 || prediction.rank() < y_pred.rank() ? 1 : prediction.dim(-1);
  if (outputs == 0) throw ShapeError("{}: predictions of shape {} have no outputs", name(), y_pred.shape());
  const Variable sums = state("sums", {outputs, r2_places}, DType::float64);
  sums.assign(apply(AccumulateR2{}, {sums.value(), target, prediction,
                                     detail::run_weights(name(), sample_weight, prediction.shape())}));
}

Tensor R2Score::result() const {
  if (variables().empty()) return scalar(0.0);
  return apply(ScoreR2{{}, options().class_aggregation, options().num_regressors}, variables().front().value());
}

Tensor PearsonCorrelation::measure(const Tensor& y_true, const Tensor& y_pred) const {
  const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
  const int axis = options().axis;
  return mean(centred_along(target, axis) * centred_along(prediction, axis), axis) /
         (tinyml::std(target, axis) * tinyml::std(prediction, axis));
}

Tensor ConcordanceCorrelation::measure(const Tensor& y_true, const Tensor& y_pred) const {
  const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
  const int axis = options().axis;
  return 2 * mean(centred_along(target, axis) * centred_along(prediction, axis), axis) /
         (var(target, axis) + var(prediction, axis) + square(mean(target - prediction, axis)) + detail::fuzz);
}

}  // namespace metrics
}  // namespace tinyml
