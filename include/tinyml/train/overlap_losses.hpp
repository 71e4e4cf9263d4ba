// The losses of segmentation, which measure how well probabilities overlap with targets in [0, 1] of the same shape.
// By default the whole batch is one sample, over all replicas of a strategy, and a mask leaves nothing out.
#pragma once
#include "tinyml/train/detail/builtin.hpp"

namespace tinyml::losses {

struct DiceOptions {
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};
  Axes axis{};  ///< The axes that one overlap spans: all by default, and {1, 2, 3} for each image on its own.

  void describe(OptionVisitor& option);
};

/// 1 - 2 * sum(y_true * y_pred) / (sum(y_true) + sum(y_pred)).
class Dice final : public detail::BuiltinLoss<DiceOptions> {
 public:
  explicit Dice(const Options& options = {}) : BuiltinLoss("Dice", "dice", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override;
};

struct TverskyOptions {
  double alpha = 0.5;  ///< The weight of what is missed, y_true * (1 - y_pred), as Keras computes it.
  double beta = 0.5;   ///< The weight of what is predicted wrongly, y_pred * (1 - y_true).
  Reduction reduction = Reduction::sum_over_batch_size;
  std::string name{};
  Axes axis{};  ///< As for Dice.

  void describe(OptionVisitor& option);
};

/// 1 - found / (found + alpha * missed + beta * wrong). With the defaults it is Dice.
class Tversky final : public detail::BuiltinLoss<TverskyOptions> {
 public:
  explicit Tversky(const Options& options = {}) : BuiltinLoss("Tversky", "tversky", options) {}

 private:
  [[nodiscard]] Tensor measure(const Tensor& y_true, const Tensor& y_pred) const override;
};

}  // namespace tinyml::losses
