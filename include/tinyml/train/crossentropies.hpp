// The cross-entropy losses. As in Keras on TensorFlow, predictions that come straight from a layer's softmax or sigmoid
// are replaced by their logits, whatever `from_logits` says. Other probabilities are clipped to [1e-7, 1 - 1e-7].
#pragma once
#include <optional>
#include <vector>

#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/losses.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/train/detail/builtin.hpp"

namespace tinyml::detail {

/// Undefined if `y_pred` holds probabilities of unknown origin.
[[nodiscard]] inline Tensor logits_of(const Tensor& y_pred, bool from_logits) {
  const Tensor& logits = annotations_of(y_pred).logits;
  return logits.defined() || !from_logits ? logits : y_pred;
}

[[nodiscard]] inline Tensor clip_probabilities(const Tensor& p) { return clip(p, fuzz, 1 - fuzz); }

[[nodiscard]] inline Tensor smooth_labels(const Tensor& y_true, double smoothing, std::int64_t classes) {
  return smoothing == 0 ? y_true : y_true * (1 - smoothing) + smoothing / static_cast<double>(classes);
}

[[nodiscard]] inline Tensor binary_terms(const Tensor& y_true, const Tensor& y_pred, bool from_logits,
                                         bool epsilon_inside_log) {
  if (const Tensor logits = logits_of(y_pred, from_logits); logits.defined())
    return sigmoid_cross_entropy(y_true, logits);
  const Tensor p = clip_probabilities(y_pred);
  if (epsilon_inside_log) return -(y_true * log(p + fuzz) + (1 - y_true) * log(1 - p + fuzz));
  return -(y_true * log(p) + (1 - y_true) * log(1 - p));
}

/// `x` with this axis last.
[[nodiscard]] Tensor classes_last(const Tensor& x, int axis);

}  // namespace tinyml::detail

namespace tinyml::losses {

struct CrossentropyOptions {
  bool from_logits = false;
  double label_smoothing = 0;  ///< The share of each target that is spread evenly over the classes.
  int axis = -1;
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};
  /// As in Keras 2: a binary cross-entropy adds 1e-7 to each clipped probability whose logarithm it takes.
  bool epsilon_inside_log = false;

  void describe(OptionVisitor& option);
};

/// For targets in [0, 1], each on its own. Also "bce".
class BinaryCrossentropy final : public detail::BuiltinLoss<CrossentropyOptions> {
 public:
  explicit BinaryCrossentropy(const Options& options = {})
      : BuiltinLoss("BinaryCrossentropy", "binary_crossentropy", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor targets = detail::smooth_labels(y_true, options().label_smoothing, 2);
    return mean(detail::binary_terms(targets, y_pred, options().from_logits, options().epsilon_inside_log),
                options().axis);
  }
};

/// For one-hot targets, or any distribution over the classes.
class CategoricalCrossentropy final : public detail::BuiltinLoss<CrossentropyOptions> {
 public:
  explicit CategoricalCrossentropy(const Options& options = {})
      : BuiltinLoss("CategoricalCrossentropy", "categorical_crossentropy", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const int axis = options().axis;
    const Tensor targets = detail::smooth_labels(y_true, options().label_smoothing, y_true.dim(axis));
    if (const Tensor logits = detail::logits_of(y_pred, options().from_logits); logits.defined()) {
      return softmax_cross_entropy(detail::classes_last(targets, axis), detail::classes_last(logits, axis));
    }
    return -sum(targets * log(detail::clip_probabilities(y_pred / sum(y_pred, axis, {.keepdims = true}))), axis);
  }
};

struct SparseCrossentropyOptions {
  bool from_logits = false;
  std::optional<std::int64_t> ignore_class{};  ///< A label, such as -1 or 255, whose samples count as masked.
  Reduction reduction = Reduction::sum_over_batch_size;
  int axis = -1;
  std::string name{};

  void describe(OptionVisitor& option);
};

/// For class numbers of any dtype: [...] or [..., 1] against [..., classes]. Throws IndexError for one out of range.
class SparseCategoricalCrossentropy final : public detail::BuiltinLoss<SparseCrossentropyOptions> {
 public:
  explicit SparseCategoricalCrossentropy(const Options& options = {})
      : BuiltinLoss("SparseCategoricalCrossentropy", "sparse_categorical_crossentropy", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor labels = detail::align_labels(name(), y_true, y_pred, options().axis);
    Tensor logits = detail::logits_of(y_pred, options().from_logits);
    if (!logits.defined()) logits = log(detail::clip_probabilities(y_pred));
    logits = detail::classes_last(logits, options().axis);
    if (!options().ignore_class) return sparse_softmax_cross_entropy(labels, logits);

    const Tensor kept = labels != *options().ignore_class;
    return detail::annotate(where(kept, sparse_softmax_cross_entropy(where(kept, labels, 0), logits), 0),
                            {.mask = kept});
  }
  [[nodiscard]] bool takes_labels() const override { return true; }
};

struct BinaryFocalOptions {
  bool apply_class_balancing = false;  ///< Weighs class 1 by `alpha`, and class 0 by 1 - alpha.
  double alpha = 0.25;
  double gamma = 2;
  bool from_logits = false;
  double label_smoothing = 0;
  int axis = -1;
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};
  bool epsilon_inside_log = false;  ///< As in CrossentropyOptions.

  void describe(OptionVisitor& option);
};

/// Each term is scaled by (1 - p)^gamma, where p is the probability of the right answer, so easy samples count less.
class BinaryFocalCrossentropy final : public detail::BuiltinLoss<BinaryFocalOptions> {
 public:
  explicit BinaryFocalCrossentropy(const Options& options = {})
      : BuiltinLoss("BinaryFocalCrossentropy", "binary_focal_crossentropy", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const Options& given = options();
    const Tensor targets = detail::smooth_labels(y_true, given.label_smoothing, 2);
    const Tensor p = given.from_logits ? sigmoid(y_pred) : y_pred;
    Tensor terms = power(1 - (targets * p + (1 - targets) * (1 - p)), given.gamma) *
                   detail::binary_terms(targets, y_pred, given.from_logits, given.epsilon_inside_log);
    if (given.apply_class_balancing) terms *= targets * given.alpha + (1 - targets) * (1 - given.alpha);
    return mean(terms, given.axis);
  }
};

struct CategoricalFocalOptions {
  std::vector<double> alpha{0.25};  ///< One weight for all classes, or one for each.
  double gamma = 2;
  bool from_logits = false;
  double label_smoothing = 0;
  int axis = -1;
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};

  void describe(OptionVisitor& option);
};

/// Each class's term is scaled by alpha * (1 - p)^gamma. It always works on clipped probabilities.
class CategoricalFocalCrossentropy final : public detail::BuiltinLoss<CategoricalFocalOptions> {
 public:
  explicit CategoricalFocalCrossentropy(const Options& options = {})
      : BuiltinLoss("CategoricalFocalCrossentropy", "categorical_focal_crossentropy", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const Options& given = options();
    const Tensor targets = detail::smooth_labels(y_true, given.label_smoothing, y_true.dim(given.axis));
    const Tensor scores = detail::classes_last(given.from_logits ? softmax(y_pred, given.axis) : y_pred, given.axis);
    const Tensor p = detail::clip_probabilities(scores / sum(scores, -1, {.keepdims = true}));
    const Tensor alpha = cast(tensor(given.alpha), p.dtype());
    return -sum(alpha * power(1 - p, given.gamma) * detail::classes_last(targets, given.axis) * log(p), -1);
  }
};

struct GeneralizedCrossEntropyOptions {
  double q = 0.5;  ///< In (0, 1). Towards 0 the loss becomes the cross-entropy, and towards 1 the absolute error.
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};

  void describe(OptionVisitor& option);
};

/// (1 - p^q) / q, where p is the probability of the labelled class, so wrong labels do less harm. It takes class
/// numbers and probabilities, which it does not clip. Throws IndexError for a label out of range.
class CategoricalGeneralizedCrossEntropy final : public detail::BuiltinLoss<GeneralizedCrossEntropyOptions> {
 public:
  explicit CategoricalGeneralizedCrossEntropy(const Options& options = {})
      : BuiltinLoss("CategoricalGeneralizedCrossEntropy", "categorical_generalized_cross_entropy", options) {
    if (!(options.q > 0 && options.q < 1)) throw ValueError("{}: q must be in (0, 1), got {}", name(), options.q);
  }

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override;
  [[nodiscard]] bool takes_labels() const override { return true; }
};

}  // namespace tinyml::losses
