// The built-in losses, with Keras's formulas. Each throws ShapeError unless targets and predictions have one shape.
// This includes `crossentropies.hpp` and `overlap_losses.hpp`, which have the rest.
#pragma once
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/train/crossentropies.hpp"
#include "tinyml/train/detail/builtin.hpp"
#include "tinyml/train/overlap_losses.hpp"

namespace tinyml::detail {

/// Targets that are all 0 or 1 become -1 or 1.
[[nodiscard]] inline Tensor hinge_margin(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor binary = all(y_true == 0 || y_true == 1);
  return maximum(1 - where(binary, 2 * y_true - 1, y_true) * y_pred, 0);
}

[[nodiscard]] inline Tensor cosine(const Tensor& a, const Tensor& b, int axis, double epsilon) {
  const auto unit = [&](const Tensor& x) {
    return x * rsqrt(maximum(sum(square(x), axis, {.keepdims = true}), epsilon * epsilon));
  };
  return sum(unit(a) * unit(b), axis);
}

}  // namespace tinyml::detail

namespace tinyml::losses {

struct LossOptions {
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};

  void describe(OptionVisitor& option);
};

/// Also "mse".
class MeanSquaredError final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit MeanSquaredError(const Options& options = {})
      : BuiltinLoss("MeanSquaredError", "mean_squared_error", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return mean(square(y_pred - y_true), -1);
  }
};

/// Also "mae".
class MeanAbsoluteError final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit MeanAbsoluteError(const Options& options = {})
      : BuiltinLoss("MeanAbsoluteError", "mean_absolute_error", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return mean(abs(y_pred - y_true), -1);
  }
};

/// Also "mape".
class MeanAbsolutePercentageError final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit MeanAbsolutePercentageError(const Options& options = {})
      : BuiltinLoss("MeanAbsolutePercentageError", "mean_absolute_percentage_error", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return 100 * mean(abs((y_true - y_pred) / maximum(abs(y_true), detail::fuzz)), -1);
  }
};

/// Also "msle". Negative values count as 0.
class MeanSquaredLogarithmicError final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit MeanSquaredLogarithmicError(const Options& options = {})
      : BuiltinLoss("MeanSquaredLogarithmicError", "mean_squared_logarithmic_error", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return mean(square(log1p(maximum(y_pred, detail::fuzz)) - log1p(maximum(y_true, detail::fuzz))), -1);
  }
};

struct HuberOptions {
  double delta = 1;
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};

  void describe(OptionVisitor& option);
};

/// Half the squared error up to an error of `delta`, and linear beyond it.
class Huber final : public detail::BuiltinLoss<HuberOptions> {
 public:
  explicit Huber(const Options& options = {}) : BuiltinLoss("Huber", "huber_loss", options) {
    detail::require_positive_option("Huber", "delta", options.delta);
  }

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const double delta = options().delta;
    const Tensor error = abs(y_pred - y_true);
    return mean(where(error <= delta, 0.5 * square(error), delta * error - 0.5 * delta * delta), -1);
  }
};

/// log(cosh(error)), without overflow.
class LogCosh final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit LogCosh(const Options& options = {}) : BuiltinLoss("LogCosh", "log_cosh", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    constexpr double log_2 = 0.6931471805599453;
    const Tensor error = y_pred - y_true;
    return mean(error + softplus(-2 * error) - log_2, -1);
  }
};

/// For counts, with the predictions as their rates.
class Poisson final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit Poisson(const Options& options = {}) : BuiltinLoss("Poisson", "poisson", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return mean(y_pred - y_true * log(y_pred + detail::fuzz), -1);
  }
};

/// Also "kld". Both distributions are clipped to [1e-7, 1].
class KLDivergence final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit KLDivergence(const Options& options = {}) : BuiltinLoss("KLDivergence", "kl_divergence", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    const Tensor p = clip(y_true, detail::fuzz, 1);
    return sum(p * log(p / clip(y_pred, detail::fuzz, 1)), -1);
  }
};

/// max(1 - y_true * y_pred, 0), for targets of -1 and 1, or of 0 and 1.
class Hinge final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit Hinge(const Options& options = {}) : BuiltinLoss("Hinge", "hinge", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return mean(detail::hinge_margin(y_true, y_pred), -1);
  }
};

/// The square of `Hinge`'s terms.
class SquaredHinge final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit SquaredHinge(const Options& options = {}) : BuiltinLoss("SquaredHinge", "squared_hinge", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return mean(square(detail::hinge_margin(y_true, y_pred)), -1);
  }
};

/// For one-hot targets: the right class should lead every other by 1.
class CategoricalHinge final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit CategoricalHinge(const Options& options = {})
      : BuiltinLoss("CategoricalHinge", "categorical_hinge", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return maximum(max((1 - y_true) * y_pred, -1) - sum(y_true * y_pred, -1) + 1, 0);
  }
};

struct CosineSimilarityOptions {
  int axis = -1;
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};
  double epsilon = detail::fuzz;  ///< A shorter vector is divided by this, not by its length. Keras 2 has 1e-6.

  void describe(OptionVisitor& option);
};

/// Minus the cosine, so -1 is best. It is 0 if either vector is.
class CosineSimilarity final : public detail::BuiltinLoss<CosineSimilarityOptions> {
 public:
  explicit CosineSimilarity(const Options& options = {})
      : BuiltinLoss("CosineSimilarity", "cosine_similarity", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override {
    return -detail::cosine(y_true, y_pred, options().axis, options().epsilon);
  }
};

/// `ctc_loss` for labels [batch, width] that are padded at the end with 0, the blank, and logits [batch, steps,
/// classes]. All steps count, unless the logits have a mask.
class CTC final : public detail::BuiltinLoss<LossOptions> {
 public:
  explicit CTC(const Options& options = {}) : BuiltinLoss("CTC", "ctc", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override;
  [[nodiscard]] bool takes_labels() const override { return true; }
};

}  // namespace tinyml::losses
