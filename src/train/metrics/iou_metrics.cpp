// The IoU metrics. All keep float64[classes, 2]: the weight of each class's intersection and of its union.
#include "tinyml/train/iou_metrics.hpp"

#include <cmath>

#include "tinyml/train/metrics.hpp"
#include "train/metrics/metric_ops.hpp"

namespace tinyml {
namespace {

constexpr std::string_view overlap_state = "intersection_and_union";

/// state, the targets' classes, the predictions' classes, weights -> the new state.
struct AccumulateIoU : detail::MetricOp<AccumulateIoU> {
  static constexpr std::string_view name = "AccumulateIoU";
  std::int64_t ignored;  ///< Negative for none.

  [[nodiscard]] Config attributes() const { return Config::object({{"ignore_class", ignored}}); }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {2 * inputs[1].size()}; }
  [[nodiscard]] bool can_overwrite(std::size_t input) const { return input == 0; }

  void reference(const KernelCall& call) const {
    double* const totals = detail::carried_state(call);
    const std::int64_t count = call.input(1).size();
    if (count == 0) return;
    const auto classes = static_cast<double>(call.input().shape()[0]);
    const auto class_at = [&](std::size_t input, std::int64_t index) {
      const double value = detail::element_as_double(call.input(input), index);
      return value > -1 && value < classes ? static_cast<std::int64_t>(value) : -1;
    };
    const std::int64_t run_length = count / call.input(3).size();
    for (std::int64_t run_index = 0; run_index < call.input(3).size(); ++run_index) {
      const double weight = detail::element_as_double(call.input(3), run_index);
      for (std::int64_t i = run_index * run_length; i < (run_index + 1) * run_length; ++i) {
        const std::int64_t target = class_at(1, i);
        const std::int64_t predicted = class_at(2, i);
        if (target < 0 || predicted < 0 || target == ignored) continue;
        totals[2 * target + 1] += weight;
        totals[2 * predicted + (predicted == target ? 0 : 1)] += weight;
      }
    }
  }
};

/// state, int64 classes (or none for all) -> their mean IoU.
struct ScoreIoU : detail::MetricOp<ScoreIoU> {
  static constexpr std::string_view name = "ScoreIoU";

  [[nodiscard]] TensorSpec infer(SpecSpan /*inputs*/) const { return {DType::float64, {}}; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[0].size()}; }
  void reference(const KernelCall& call) const {
    const TensorView& chosen = call.input(1);
    double total = 0;
    double present = 0;
    for (std::int64_t i = 0; i < (chosen.size() == 0 ? call.input().shape()[0] : chosen.size()); ++i) {
      const double* const pair =
          call.input().data<double>() + 2 * (chosen.size() == 0 ? i : chosen.data<std::int64_t>()[i]);
      if (pair[1] == 0) continue;
      total += pair[0] / pair[1];
      ++present;
    }
    *call.output().data<double>() = present == 0 ? 0 : total / present;
  }
};

/// The class numbers of the targets and of the predictions, in one shape.
detail::TargetPair paired_classes(std::string_view who, const metrics::IoUOptions& options, const Tensor& y_true,
                                  const Tensor& y_pred) {
  const int axis = options.axis;
  if (options.sparse_y_true && options.sparse_y_pred) {
    detail::TargetPair pair = detail::align_targets(y_true, y_pred);
    if (pair.y_true.shape() == pair.y_pred.shape()) return pair;
    throw ShapeError(
        "{}: expected class numbers of one shape, got targets {} and predictions {}; for scores, set sparse_y_pred or "
        "sparse_y_true to false",
        who, y_true.shape(), y_pred.shape());
  }
  if (options.sparse_y_true) return {detail::align_labels(who, y_true, y_pred, axis), argmax(y_pred, axis)};
  if (options.sparse_y_pred) return detail::matching_targets(who, argmax(y_true, axis), y_pred);
  detail::require_same_shape(who, y_true, y_pred);
  return {argmax(y_true, axis), argmax(y_pred, axis)};
}

}  // namespace

detail::IoUMetric::IoUMetric(const char* who, const metrics::IoUOptions& given, Classes averaged,
                             std::optional<double> threshold)
    : Metric(given.name), general_(given), threshold_(threshold), chosen_(tensor(given.target_class_ids)) {
  const auto classes = static_cast<double>(given.num_classes);
  require_option_in(who, "num_classes", classes, 1, 1e7);
  if (averaged == Classes::chosen && given.target_class_ids.empty())
    throw ValueError("{}: target_class_ids must name at least one class", who);
  for (const std::int64_t id : given.target_class_ids)
    require_option_in(who, "each of target_class_ids", static_cast<double>(id), 0, classes - 1);
  if (threshold && std::isnan(*threshold)) throw ValueError("{}: threshold must be a number, got NaN", who);
}

void detail::IoUMetric::accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  TargetPair pair =
      threshold_ ? matching_targets(name(), y_true, y_pred) : paired_classes(name(), general_, y_true, y_pred);
  if (threshold_) pair.y_pred = pair.y_pred >= *threshold_;
  const Variable totals = state(overlap_state, {general_.num_classes, 2}, DType::float64);
  totals.assign(
      apply(AccumulateIoU{{}, general_.ignore_class.value_or(-1)},
            {totals.value(), pair.y_true, pair.y_pred, run_weights(name(), sample_weight, pair.y_pred.shape())}));
}

Tensor detail::IoUMetric::result() const {
  return apply(ScoreIoU{}, {state(overlap_state, {general_.num_classes, 2}, DType::float64).value(), chosen_});
}

namespace metrics {

MeanIoU::MeanIoU(const Options& options)
    : WithOptions("MeanIoU", options, "MeanIoU",
                  IoUOptions{options.num_classes,
                             {},
                             options.name,
                             options.ignore_class,
                             options.sparse_y_true,
                             options.sparse_y_pred,
                             options.axis},
                  Classes::all) {}

BinaryIoU::BinaryIoU(const Options& options)
    : WithOptions("BinaryIoU", options, "BinaryIoU", IoUOptions{2, options.target_class_ids, options.name},
                  Classes::chosen, options.threshold) {}

OneHotIoU::OneHotIoU(const Options& options)
    : WithOptions("OneHotIoU", options, "OneHotIoU",
                  IoUOptions{options.num_classes, options.target_class_ids, options.name, options.ignore_class, false,
                             options.sparse_y_pred, options.axis},
                  Classes::chosen) {}

OneHotMeanIoU::OneHotMeanIoU(const Options& options)
    : WithOptions(
          "OneHotMeanIoU", options, "OneHotMeanIoU",
          IoUOptions{
              options.num_classes, {}, options.name, options.ignore_class, false, options.sparse_y_pred, options.axis},
          Classes::all) {}

}  // namespace metrics
}  // namespace tinyml
