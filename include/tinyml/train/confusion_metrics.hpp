// The metrics that count hits and misses: precision, recall, F-scores and the area under a curve. Targets and
// predictions have one shape, and a target that is not 0 is a positive. Counts are kept in float64.
#pragma once
#include <optional>
#include <vector>

#include "tinyml/train/detail/builtin.hpp"
#include "tinyml/train/metric.hpp"

namespace tinyml::metrics {

struct ThresholdOptions {
  /// A prediction above a threshold is a positive, and each threshold gives a result. By default 0.5, or none with
  /// `top_k`.
  std::vector<double> thresholds{};
  std::optional<std::int64_t> top_k{};     ///< Only the `k` best along the last axis can be positives.
  std::optional<std::int64_t> class_id{};  ///< Counts only this entry of the last axis.
  std::string name{};

  void describe(OptionVisitor& option);
};

}  // namespace tinyml::metrics

namespace tinyml::detail {

/// The weighted counts at one threshold.
struct Confusion {
  double true_positives = 0;
  double false_positives = 0;
  double true_negatives = 0;
  double false_negatives = 0;

  [[nodiscard]] static double share(double part, double rest) { return part + rest == 0 ? 0 : part / (part + rest); }
  [[nodiscard]] double precision() const { return share(true_positives, false_positives); }
  [[nodiscard]] double recall() const { return share(true_positives, false_negatives); }
  [[nodiscard]] double specificity() const { return share(true_negatives, false_positives); }
};

/// A metric that is a function of the counts at each of its thresholds.
class ThresholdMetric : public WithOptions<Metric, metrics::ThresholdOptions> {
 public:
  /// A scalar, or a vector if there are several thresholds.
  [[nodiscard]] Tensor result() const override;
  [[nodiscard]] Direction direction() const override { return direction_; }

 protected:
  using Formula = double (*)(const Confusion& counts);
  ThresholdMetric(const char* saved_name, const char* default_name, const Options& given, Direction better,
                  Formula formula);

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override;

  Direction direction_;
  Formula formula_;
  Tensor sorted_thresholds_;
  Tensor places_;  // Of the given thresholds among the sorted ones.
};

/// The best value of one rate among the thresholds at which another reaches a given value.
class OperatingPointMetric : public Metric {
 public:
  struct Point {
    double (Confusion::*best)() const;
    double (Confusion::*held)() const;
    const char* held_name;
    double least;
  };

  [[nodiscard]] Tensor result() const override;
  [[nodiscard]] Direction direction() const override { return Direction::max; }

 protected:
  OperatingPointMetric(const std::string& name, const Point& point, std::int64_t num_thresholds,
                       std::optional<std::int64_t> class_id);

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override;

  Point point_;
  std::optional<std::int64_t> class_id_;
  Tensor thresholds_;
};

}  // namespace tinyml::detail

namespace tinyml::metrics {

/// The share of predicted positives that are right.
class Precision final : public detail::ThresholdMetric {
 public:
  explicit Precision(const Options& options = {})
      : ThresholdMetric("Precision", "precision", options, Direction::max,
                        [](const detail::Confusion& counts) { return counts.precision(); }) {}
};

/// The share of real positives that are found.
class Recall final : public detail::ThresholdMetric {
 public:
  explicit Recall(const Options& options = {})
      : ThresholdMetric("Recall", "recall", options, Direction::max,
                        [](const detail::Confusion& counts) { return counts.recall(); }) {}
};

class TruePositives final : public detail::ThresholdMetric {
 public:
  explicit TruePositives(const Options& options = {})
      : ThresholdMetric("TruePositives", "true_positives", options, Direction::max,
                        [](const detail::Confusion& counts) { return counts.true_positives; }) {}
};

class FalsePositives final : public detail::ThresholdMetric {
 public:
  explicit FalsePositives(const Options& options = {})
      : ThresholdMetric("FalsePositives", "false_positives", options, Direction::min,
                        [](const detail::Confusion& counts) { return counts.false_positives; }) {}
};

class TrueNegatives final : public detail::ThresholdMetric {
 public:
  explicit TrueNegatives(const Options& options = {})
      : ThresholdMetric("TrueNegatives", "true_negatives", options, Direction::max,
                        [](const detail::Confusion& counts) { return counts.true_negatives; }) {}
};

class FalseNegatives final : public detail::ThresholdMetric {
 public:
  explicit FalseNegatives(const Options& options = {})
      : ThresholdMetric("FalseNegatives", "false_negatives", options, Direction::min,
                        [](const detail::Confusion& counts) { return counts.false_negatives; }) {}
};

struct PrecisionAtRecallOptions {
  double recall = -1;                      ///< Required, in [0, 1].
  std::int64_t num_thresholds = 200;       ///< Spread evenly over [0, 1]. A single one is 0.5.
  std::optional<std::int64_t> class_id{};  ///< Counts only this entry of the last axis.
  std::string name = "precision_at_recall";

  void describe(OptionVisitor& option);
};

/// The best precision among the thresholds whose recall is at least the given one, or 0 if there is none.
class PrecisionAtRecall final : public detail::WithOptions<detail::OperatingPointMetric, PrecisionAtRecallOptions> {
 public:
  explicit PrecisionAtRecall(const Options& options)
      : WithOptions("PrecisionAtRecall", options, options.name,
                    Point{&detail::Confusion::precision, &detail::Confusion::recall, "recall", options.recall},
                    options.num_thresholds, options.class_id) {}
};

/// Each is as in PrecisionAtRecallOptions.
struct RecallAtPrecisionOptions {
  double precision = -1;
  std::int64_t num_thresholds = 200;
  std::optional<std::int64_t> class_id{};
  std::string name = "recall_at_precision";

  void describe(OptionVisitor& option);
};

/// The best recall at a precision.
class RecallAtPrecision final : public detail::WithOptions<detail::OperatingPointMetric, RecallAtPrecisionOptions> {
 public:
  explicit RecallAtPrecision(const Options& options)
      : WithOptions("RecallAtPrecision", options, options.name,
                    Point{&detail::Confusion::recall, &detail::Confusion::precision, "precision", options.precision},
                    options.num_thresholds, options.class_id) {}
};

/// Each is as in PrecisionAtRecallOptions.
struct SensitivityAtSpecificityOptions {
  double specificity = -1;
  std::int64_t num_thresholds = 200;
  std::optional<std::int64_t> class_id{};
  std::string name = "sensitivity_at_specificity";

  void describe(OptionVisitor& option);
};

/// The best sensitivity, which is the recall, at a specificity: the share of real negatives that are found.
class SensitivityAtSpecificity final
    : public detail::WithOptions<detail::OperatingPointMetric, SensitivityAtSpecificityOptions> {
 public:
  explicit SensitivityAtSpecificity(const Options& options)
      : WithOptions(
            "SensitivityAtSpecificity", options, options.name,
            Point{&detail::Confusion::recall, &detail::Confusion::specificity, "specificity", options.specificity},
            options.num_thresholds, options.class_id) {}
};

/// Each is as in PrecisionAtRecallOptions.
struct SpecificityAtSensitivityOptions {
  double sensitivity = -1;
  std::int64_t num_thresholds = 200;
  std::optional<std::int64_t> class_id{};
  std::string name = "specificity_at_sensitivity";

  void describe(OptionVisitor& option);
};

/// The best specificity at a sensitivity.
class SpecificityAtSensitivity final
    : public detail::WithOptions<detail::OperatingPointMetric, SpecificityAtSensitivityOptions> {
 public:
  explicit SpecificityAtSensitivity(const Options& options)
      : WithOptions(
            "SpecificityAtSensitivity", options, options.name,
            Point{&detail::Confusion::specificity, &detail::Confusion::recall, "sensitivity", options.sensitivity},
            options.num_thresholds, options.class_id) {}
};

/// How the scores of the classes become one.
enum class Average : std::uint8_t {
  none,      ///< They do not: the result has one for each class.
  micro,     ///< The score of the counts of all classes together.
  macro,     ///< Their mean.
  weighted,  ///< Their mean, weighted by each class's real positives.
};

struct F1ScoreOptions {
  Average average = Average::none;
  /// A prediction above it is positive. If unset, each sample's largest prediction is, so set it for a single output.
  std::optional<double> threshold{};
  std::string name = "f1_score";

  void describe(OptionVisitor& option);
};

/// The harmonic mean of precision and recall, for one-hot or multi-hot targets [..., classes]. A soft target, such as
/// 0.9, is a positive with that weight and a negative with the rest.
class F1Score final : public detail::WithOptions<Metric, F1ScoreOptions> {
 public:
  explicit F1Score(const Options& options = {});

  [[nodiscard]] Tensor result() const override;
  [[nodiscard]] Direction direction() const override { return Direction::max; }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override;
};

struct FBetaScoreOptions {
  Average average = Average::none;
  double beta = 1;                    ///< Recall counts so many times as much as precision.
  std::optional<double> threshold{};  ///< As for F1Score.
  std::string name = "fbeta_score";

  void describe(OptionVisitor& option);
};

/// F1Score with a weighted harmonic mean.
class FBetaScore final : public detail::WithOptions<Metric, FBetaScoreOptions> {
 public:
  explicit FBetaScore(const Options& options = {});

  [[nodiscard]] Tensor result() const override;
  [[nodiscard]] Direction direction() const override { return Direction::max; }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override;
};

enum class Curve : std::uint8_t { roc, pr };

/// The height of the curve between two thresholds: interpolated, or the lower or the higher of its ends.
enum class Summation : std::uint8_t { interpolation, minoring, majoring };

struct AUCOptions {
  std::int64_t num_thresholds = 200;  ///< Spread evenly over [0, 1].
  Curve curve = Curve::roc;
  Summation summation_method = Summation::interpolation;
  std::string name = "auc";
  std::vector<double> thresholds{};  ///< In place of the even ones.
  bool multi_label = false;          ///< Gives the mean of the areas of each entry of the last axis.
  std::vector<double> label_weights{};
  bool from_logits = false;

  void describe(OptionVisitor& option);
};

/// The area under the ROC or the precision-recall curve, from the counts at a fixed set of thresholds.
class AUC final : public detail::WithOptions<Metric, AUCOptions> {
 public:
  explicit AUC(const Options& options = {});

  [[nodiscard]] Tensor result() const override;
  [[nodiscard]] Direction direction() const override { return Direction::max; }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override;

  Tensor thresholds_;
  Tensor label_weights_;
};

}  // namespace tinyml::metrics
