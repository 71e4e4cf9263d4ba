// The names and saved options of the built-in metrics, and the two that only a name or a loss gives.
#include <array>

#include "tinyml/train/metrics.hpp"
#include "train/catalog.hpp"
#include "train/replica_loss.hpp"
#include "train/sample_weights.hpp"

namespace tinyml {

template <>
struct OptionCodec<metrics::Average> {
  static constexpr std::array<std::string_view, 4> names{"none", "micro", "macro", "weighted"};

  static Config write(metrics::Average value) {
    return value == metrics::Average::none ? Config() : Config(names.at(static_cast<std::size_t>(value)));
  }
  static metrics::Average read(const Config& config) {
    return static_cast<metrics::Average>(config.is_null() ? 0 : detail::find_option_name(names, config));
  }
};

template <>
struct OptionCodec<metrics::ClassAggregation> {
  static constexpr std::array<std::string_view, 3> names{"none", "uniform_average", "variance_weighted_average"};

  static Config write(metrics::ClassAggregation value) {
    return value == metrics::ClassAggregation::none ? Config() : Config(names.at(static_cast<std::size_t>(value)));
  }
  static metrics::ClassAggregation read(const Config& config) {
    return static_cast<metrics::ClassAggregation>(config.is_null() ? 0 : detail::find_option_name(names, config));
  }
};

namespace metrics {

// Not file-local: the options' codec finds them by their argument's namespace.
OptionNames option_names(Curve /*curve*/) {
  static constexpr std::array<std::string_view, 2> names{"ROC", "PR"};
  return names;
}

OptionNames option_names(Summation /*summation*/) {
  static constexpr std::array<std::string_view, 3> names{"interpolation", "minoring", "majoring"};
  return names;
}

}  // namespace metrics

namespace {

/// "accuracy": binary for one output, sparse for targets without a class axis, and otherwise categorical.
class AccuracyByShape final : public metrics::Mean {
 public:
  explicit AccuracyByShape(std::string name) : Mean({std::move(name)}) {}
  [[nodiscard]] Direction direction() const override { return Direction::max; }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override {
    if (y_pred.rank() < 2 || y_pred.dim(-1) == 1) {
      const auto [target, prediction] = detail::matching_targets(name(), y_true, y_pred);
      add(target == (prediction > 0.5), sample_weight);
    } else if (y_true.rank() < y_pred.rank() || y_true.dim(-1) == 1) {
      add(detail::align_labels(name(), y_true, y_pred) == argmax(y_pred, -1), sample_weight);
    } else {
      detail::require_same_shape(name(), y_true, y_pred);
      add(argmax(y_true, -1) == argmax(y_pred, -1), sample_weight);
    }
  }
};

class MeanOfLoss final : public metrics::Mean {
 public:
  /// `saved` is what a file or a name said; null if the metric was made from the loss itself.
  MeanOfLoss(LossHandle loss, std::string name, Config saved)
      : Mean({std::move(name)}), loss_(std::move(loss)), saved_(std::move(saved)) {}
  [[nodiscard]] Direction direction() const override { return Direction::min; }
  [[nodiscard]] Config serialize() const { return saved_.is_null() ? losses::serialize(*loss_) : saved_; }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override {
    const Tensor values = loss_->per_sample(y_true, y_pred);
    Tensor weights = detail::combine_weights(sample_weight, detail::annotations_of(values).mask);
    // A value of the whole batch counts once, however many replicas have it.
    const detail::Replica* const replica = detail::Replica::current;
    if (replica != nullptr && !weights.defined() && (values.rank() == 0 || detail::pools_batch(*loss_, y_pred.rank())))
      weights = scalar(replica->share.fraction());
    add(values, weights);
  }

  LossHandle loss_;
  Config saved_;
};

void describe_metric(OptionVisitor& option, std::string& name) {
  option("name", name);
  option.ignored("dtype");
}

template <typename Options>
void describe_operating_point(OptionVisitor& option, Options& options) {
  describe_metric(option, options.name);
  option("num_thresholds", options.num_thresholds);
  option("class_id", options.class_id);
}

template <typename Options>
void describe_iou(OptionVisitor& option, Options& options) {
  describe_metric(option, options.name);
  option("num_classes", options.num_classes);
  if constexpr (requires { options.target_class_ids; }) option("target_class_ids", options.target_class_ids);
  option("ignore_class", options.ignore_class);
  if constexpr (requires { options.sparse_y_true; }) option("sparse_y_true", options.sparse_y_true);
  option("sparse_y_pred", options.sparse_y_pred);
  option("axis", options.axis);
}

void add_builtin_metrics(detail::Catalog<MetricHandle>& catalog) {
  detail::add_builtin<metrics::Accuracy>(catalog, {"Accuracy"});
  detail::add_builtin<metrics::BinaryAccuracy>(catalog, {"BinaryAccuracy"});
  detail::add_builtin<metrics::CategoricalAccuracy>(catalog, {"CategoricalAccuracy"});
  detail::add_builtin<metrics::SparseCategoricalAccuracy>(catalog, {"SparseCategoricalAccuracy"});
  detail::add_builtin<metrics::TopKCategoricalAccuracy>(catalog, {"TopKCategoricalAccuracy"});
  detail::add_builtin<metrics::SparseTopKCategoricalAccuracy>(catalog, {"SparseTopKCategoricalAccuracy"});
  detail::add_builtin<metrics::MeanSquaredError>(catalog, {"MeanSquaredError", "mse"});
  detail::add_builtin<metrics::MeanAbsoluteError>(catalog, {"MeanAbsoluteError", "mae"});
  detail::add_builtin<metrics::RootMeanSquaredError>(catalog, {"RootMeanSquaredError", "rmse"});
  detail::add_builtin<metrics::CosineSimilarity>(catalog, {"CosineSimilarity"});
  detail::add_builtin<metrics::Precision>(catalog, {"Precision"});
  detail::add_builtin<metrics::Recall>(catalog, {"Recall"});
  detail::add_builtin<metrics::TruePositives>(catalog, {"TruePositives"});
  detail::add_builtin<metrics::FalsePositives>(catalog, {"FalsePositives"});
  detail::add_builtin<metrics::TrueNegatives>(catalog, {"TrueNegatives"});
  detail::add_builtin<metrics::FalseNegatives>(catalog, {"FalseNegatives"});
  detail::add_builtin<metrics::F1Score>(catalog, {"F1Score"});
  detail::add_builtin<metrics::AUC>(catalog, {"AUC"});
  detail::add_builtin<metrics::FBetaScore>(catalog, {"FBetaScore"});
  detail::add_builtin<metrics::PrecisionAtRecall>(catalog, {"PrecisionAtRecall"});
  detail::add_builtin<metrics::RecallAtPrecision>(catalog, {"RecallAtPrecision"});
  detail::add_builtin<metrics::SensitivityAtSpecificity>(catalog, {"SensitivityAtSpecificity"});
  detail::add_builtin<metrics::SpecificityAtSensitivity>(catalog, {"SpecificityAtSensitivity"});
  detail::add_builtin<metrics::IoU>(catalog, {"IoU"});
  detail::add_builtin<metrics::MeanIoU>(catalog, {"MeanIoU"});
  detail::add_builtin<metrics::BinaryIoU>(catalog, {"BinaryIoU"});
  detail::add_builtin<metrics::OneHotIoU>(catalog, {"OneHotIoU"});
  detail::add_builtin<metrics::OneHotMeanIoU>(catalog, {"OneHotMeanIoU"});
  detail::add_builtin<metrics::R2Score>(catalog, {"R2Score"});
  detail::add_builtin<metrics::PearsonCorrelation>(catalog, {"PearsonCorrelation"});
  detail::add_builtin<metrics::ConcordanceCorrelation>(catalog, {"ConcordanceCorrelation"});
  const auto make_mean = [](const Config& options) {
    return MetricHandle(metrics::Mean({read_options<metrics::MetricOptions>("Mean", options, {"mean"}).name}));
  };
  catalog.add_builtin({"Mean"}, make_mean);
}

detail::Catalog<MetricHandle>& metric_catalog() {
  static detail::Catalog<MetricHandle>& catalog = *new detail::Catalog<MetricHandle>("metric", add_builtin_metrics);
  return catalog;
}

}  // namespace

MetricHandle::MetricHandle(const std::string& name) : MetricHandle(metrics::deserialize(name)) {}
MetricHandle::MetricHandle(const LossHandle& loss) : MetricHandle(MeanOfLoss(loss, loss->name(), {})) {}

namespace metrics {

MetricHandle deserialize(const Config& saved) {
  detail::SavedObject object = detail::parse_saved_object("metric", saved);
  const bool wrapped = object.name == "MeanMetricWrapper";
  if (wrapped) {
    // Keras saves a metric that it was given as a name or a function in this form.
    const detail::SavedObject function = detail::parse_saved_object("metric", object.options.at("fn"));
    object.name = function.name;
    object.options.erase("fn");
    if (!function.name_only) object.options = Config(function.options).set("name", object.options.at("name"));
  }
  if (object.name_only) {
    const std::string key = detail::folded_name(object.class_name());
    if (key == "accuracy" || key == "acc") return AccuracyByShape(object.name);
    if (detail::is_builtin(metric_catalog(), object.name)) object.options.set("name", object.name);
  }

  const std::string loss_name = object.name == "LogCoshError" ? "LogCosh" : object.name;
  const bool saved_as_loss = object.options.find("reduction") != nullptr;
  if (detail::is_loss_name(loss_name) && (saved_as_loss || !metric_catalog().find(object.class_name()))) {
    const LossHandle loss =
        losses::deserialize(Config::object({{"class_name", loss_name}, {"config", object.options}}));
    if (object.name_only) return MeanOfLoss(loss, object.name, object.name);
    if (wrapped || saved_as_loss) return loss;
    return MeanOfLoss(loss, loss->name(), detail::object_config("keras.metrics", object.name, object.options));
  }
  return metric_catalog().at(object.class_name()).value(object.options);
}

Config serialize(const Metric& metric) {
  if (dynamic_cast<const AccuracyByShape*>(&metric) != nullptr) return metric.name();
  if (const auto* of_loss = dynamic_cast<const MeanOfLoss*>(&metric)) return of_loss->serialize();
  if (metric.class_name() == "Mean" && typeid(metric) != typeid(Mean)) {
    throw ValueError("the metric '{}' cannot be saved: its class must override class_name", metric.name());
  }
  return detail::serialize_object(metric_catalog(), metric, "keras.metrics");
}

void MetricOptions::describe(OptionVisitor& option) { describe_metric(option, name); }

void BinaryAccuracyOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  option("threshold", threshold);
}

void TopKOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  option("k", k);
  option.assumed("from_sorted_ids", false);
}

void CosineSimilarityOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  detail::describe_if_unusual(option, "axis", axis, -1);
  detail::describe_if_unusual(option, "epsilon", epsilon, detail::fuzz);
}

void ThresholdOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  detail::describe_numbers(option, "thresholds", thresholds, true);
  detail::describe_if_unusual(option, "top_k", top_k, {});
  detail::describe_if_unusual(option, "class_id", class_id, {});
}

void F1ScoreOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  option("average", average);
  option("threshold", threshold);
}

void FBetaScoreOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  option("average", average);
  option("beta", beta);
  option("threshold", threshold);
}

void PrecisionAtRecallOptions::describe(OptionVisitor& option) {
  describe_operating_point(option, *this);
  option("recall", recall);
}

void RecallAtPrecisionOptions::describe(OptionVisitor& option) {
  describe_operating_point(option, *this);
  option("precision", precision);
}

void SensitivityAtSpecificityOptions::describe(OptionVisitor& option) {
  describe_operating_point(option, *this);
  option("specificity", specificity);
}

void SpecificityAtSensitivityOptions::describe(OptionVisitor& option) {
  describe_operating_point(option, *this);
  option("sensitivity", sensitivity);
}

void IoUOptions::describe(OptionVisitor& option) { describe_iou(option, *this); }
void MeanIoUOptions::describe(OptionVisitor& option) { describe_iou(option, *this); }
void OneHotIoUOptions::describe(OptionVisitor& option) { describe_iou(option, *this); }
void OneHotMeanIoUOptions::describe(OptionVisitor& option) { describe_iou(option, *this); }

void BinaryIoUOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  option("target_class_ids", target_class_ids);
  option("threshold", threshold);
}

void R2ScoreOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  option("class_aggregation", class_aggregation);
  option("num_regressors", num_regressors);
}

void CorrelationOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  option("axis", axis);
}

void AUCOptions::describe(OptionVisitor& option) {
  describe_metric(option, name);
  option("num_thresholds", num_thresholds);
  option("curve", curve);
  option("summation_method", summation_method);
  if (option.reading() || !thresholds.empty()) detail::describe_numbers(option, "thresholds", thresholds, false);
  option("multi_label", multi_label);
  detail::describe_numbers(option, "label_weights", label_weights, false);
  option("from_logits", from_logits);
  option.ignored("num_labels");
}

}  // namespace metrics

void register_metric(const std::string& class_name, std::function<MetricHandle(const Config&)> make) {
  detail::add_users_class(metric_catalog(), class_name, std::move(make));
}

}  // namespace tinyml
