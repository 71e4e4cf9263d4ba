// Checks of options, and the lining up of targets, labels and weights with predictions.
#include <cmath>

#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"
#include "tinyml/train/metrics.hpp"
#include "train/sample_weights.hpp"

namespace tinyml::detail {

void require_option_in(std::string_view who, std::string_view option, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw ValueError("{}: {} must be in [{}, {}], got {}", who, option, low, high, value);
}

void require_positive_option(std::string_view who, std::string_view option, double value) {
  if (value > 0 && std::isfinite(value)) return;
  throw ValueError("{}: {} must be positive and finite, got {}", who, option, value);
}

void require_same_shape(std::string_view who, const Tensor& y_true, const Tensor& y_pred) {
  const Shape& targets = y_true.shape();
  const Shape& predictions = y_pred.shape();
  if (targets == predictions) return;
  const bool like_labels =
      !predictions.empty() && (targets == predictions.slice(0, -1) || targets == predictions.with(-1, 1));
  throw ShapeError("{}: the targets must have the shape of the predictions, {}, got {}{}", who, predictions, targets,
                   like_labels ? "; for class numbers, use a sparse loss or metric, or one_hot" : "");
}

TargetPair align_targets(const Tensor& y_true, const Tensor& y_pred) {
  // A tensor that needs no change is passed on as it is, with its annotations.
  TargetPair pair{y_true, is_floating(y_pred.dtype()) ? y_pred : cast(y_pred, DType::float32)};
  if (y_true.dtype() != pair.y_pred.dtype()) pair.y_true = cast(y_true, pair.y_pred.dtype());
  Tensor& longer = y_true.rank() > y_pred.rank() ? pair.y_true : pair.y_pred;
  Tensor& shorter = y_true.rank() > y_pred.rank() ? pair.y_pred : pair.y_true;
  if (longer.rank() == shorter.rank() + 1 && longer.dim(-1) == 1) {
    if (shorter.rank() == 1) {
      shorter = expand_dims(shorter, -1);
    } else {
      longer = squeeze(longer, -1);
    }
  }
  return pair;
}

TargetPair matching_targets(std::string_view who, const Tensor& y_true, const Tensor& y_pred) {
  TargetPair pair = align_targets(y_true, y_pred);
  require_same_shape(who, pair.y_true, pair.y_pred);
  return pair;
}

Tensor align_labels(std::string_view who, const Tensor& labels, const Tensor& y_pred, int axis) {
  const Shape& scores = y_pred.shape();
  const int classes = normalize_axis(who, axis, scores.rank());
  const Shape expected = concatenate(scores.slice(0, classes), scores.slice(classes + 1));
  if (labels.shape() == expected) return labels;
  if (labels.shape() == scores.with(classes, 1)) return squeeze(labels, classes);
  throw ShapeError("{}: predictions of shape {} need labels of shape {}, got {}{}", who, scores, expected,
                   labels.shape(),
                   labels.shape() == scores ? "; for one-hot targets, use the loss or metric that is not sparse" : "");
}

Tensor classes_last(const Tensor& x, int axis) {
  return axis == -1 || axis == x.rank() - 1 ? x : moveaxis(x, axis, -1);
}

Tensor check_weights(std::string_view who, const Tensor& weights, const Shape& values) {
  Tensor result = weights.rank() == values.rank() + 1 && weights.dim(-1) == 1 ? squeeze(weights, -1) : weights;
  bool fits = result.rank() <= values.rank();
  for (int axis = 0; fits && axis < result.rank(); ++axis)
    fits = result.dim(axis) == values[axis] || result.dim(axis) == 1;
  if (!fits) {
    throw ShapeError("{}: sample weights and masks must have the leading axes of {}, got {}", who, values,
                     weights.shape());
  }
  return result;
}

Tensor pad_weights(const Tensor& weights, int rank) {
  if (weights.rank() == rank || weights.rank() == 0) return weights;
  return reshape(weights, concatenate(weights.shape(), Shape::filled(rank - weights.rank(), 1)));
}

Tensor combine_weights(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  const Tensor& longer = a.rank() > b.rank() ? a : b;
  const Tensor& shorter = a.rank() > b.rank() ? b : a;
  const DType dtype = promote(promote(a.dtype(), b.dtype()), DType::float32);
  return cast(longer, dtype) * cast(pad_weights(shorter, longer.rank()), dtype);
}

}  // namespace tinyml::detail
