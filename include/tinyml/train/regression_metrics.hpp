// The metrics that say how well predictions follow real-valued targets, whatever their scale.
#pragma once
#include "tinyml/train/detail/builtin_mean.hpp"

namespace tinyml::metrics {

/// How the scores of the outputs become one.
enum class ClassAggregation : std::uint8_t {
  none,                       ///< They do not: the result has one for each output.
  uniform_average,            ///< Their mean.
  variance_weighted_average,  ///< Their mean, weighted by the variance of each output's targets.
};

struct R2ScoreOptions {
  ClassAggregation class_aggregation = ClassAggregation::uniform_average;
  /// If it is above 0, the score is adjusted for so many independent variables, once there are enough targets.
  std::int64_t num_regressors = 0;
  std::string name = "r2_score";

  void describe(OptionVisitor& option);
};

/// The coefficient of determination over all batches, for [batch] or [batch, ..., outputs]: 1 less the squared error
/// over the variance of the targets. An output whose targets are all equal scores 1 if it has no error, and otherwise
/// 0.
class R2Score final : public detail::WithOptions<Metric, R2ScoreOptions> {
 public:
  explicit R2Score(const Options& options = {});

  [[nodiscard]] Tensor result() const override;
  [[nodiscard]] Direction direction() const override { return Direction::max; }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override;
};

struct CorrelationOptions {
  std::string name{};
  int axis = -1;

  void describe(OptionVisitor& option);
};

/// The mean of each sample's correlation along `axis`, which is NaN if its targets or its predictions are all equal.
class PearsonCorrelation final : public detail::BuiltinMean<CorrelationOptions> {
 public:
  explicit PearsonCorrelation(const Options& options = {})
      : BuiltinMean("PearsonCorrelation", "pearson_correlation", options, Direction::max) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// Lin's coefficient, which a difference in mean or in scale lowers too.
class ConcordanceCorrelation final : public detail::BuiltinMean<CorrelationOptions> {
 public:
  explicit ConcordanceCorrelation(const Options& options = {})
      : BuiltinMean("ConcordanceCorrelation", "concordance_correlation", options, Direction::max) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override;
};

}  // namespace tinyml::metrics
