// A training step of one's own, which `fit` compiles and runs in place of the built-in one.
//
//     const auto own_step = [](TrainingStep& step) {
//       GradientTape tape;
//       const Tensor predicted = step.model()(step.inputs(), step);
//       const Tensor loss = step.compute_loss(predicted);
//       step.minimize(tape, loss);
//       step.update_metrics(predicted);
//       return loss;
//     };
//     model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}, .train_step = own_step});
#pragma once
#include <functional>
#include <string>

#include "tinyml/autograd/tape.hpp"
#include "tinyml/data/dataset.hpp"
#include "tinyml/layers/handle.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/train/optimizer.hpp"

namespace tinyml {

class Model;

namespace detail {
class OwnStep;
}

/// What such a step gets: one batch, and what the model was compiled with. It is valid only during the step.
class TrainingStep {
 public:
  TrainingStep(const TrainingStep&) = delete;
  TrainingStep& operator=(const TrainingStep&) = delete;
  ~TrainingStep() = default;

  /// The model that is being trained. A step that captured it instead would keep it alive for ever.
  [[nodiscard]] const Model& model() const;
  /// False in validation, `evaluate` and `test_on_batch`.
  [[nodiscard]] bool training() const;

  /// The batch as the data have it: there need be no targets and no sample weights.
  [[nodiscard]] const Tensors& inputs() const { return batch_.inputs; }
  [[nodiscard]] const Tensors& targets() const { return batch_.targets; }
  [[nodiscard]] const Tensors& sample_weights() const { return batch_.sample_weights; }
  /// These throw ValueError unless there is exactly one.
  [[nodiscard]] const Tensor& input() const;
  [[nodiscard]] const Tensor& target() const;

  /// For calling the model or any layer: `encoder(x, step)`. It passes on `training()`, and gathers penalties.
  operator CallOptions() { return {.training = training(), .losses = &gathered_}; }
  /// For random ops. Unlike the global generator, it is part of `Model::training_state()`, and so of backups.
  [[nodiscard]] const SeedGenerator& seed() const;

  /// A scalar: the sum of the penalties that calls have gathered since it was last taken, and of those of the model's
  /// weights.
  [[nodiscard]] Tensor take_penalties();
  /// The compiled loss of the model's outputs, with `take_penalties()` added.
  [[nodiscard]] Tensor compute_loss(TensorSpan predictions) {
    return compute_loss(targets(), predictions, sample_weights());
  }
  [[nodiscard]] Tensor compute_loss(TensorSpan y_true, TensorSpan predictions, TensorSpan sample_weight = {});

  /// Adds the batch to the compiled metrics. They are in the logs only if the step calls this.
  void update_metrics(TensorSpan predictions) const { update_metrics(targets(), predictions, sample_weights()); }
  void update_metrics(TensorSpan y_true, TensorSpan predictions, TensorSpan sample_weight = {}) const;
  /// Puts the mean of `values` in the logs, averaged over the samples of the epoch. Throws ValueError for a name that
  /// the loss, a metric or a tracker has.
  void log(const std::string& name, const Tensor& values) const;

  /// Updates the model's trainable weights, but for those in `CompileOptions::layer_optimizers`, by the gradients of
  /// `loss`. Outside training it does nothing, so one function can be both steps. Throws StateError if `loss` depends
  /// on a trainable variable that no optimizer has.
  void minimize(GradientTape& tape, const Tensor& loss) const;
  /// The same for the trainable weights of one layer or inner model, each by its own optimizer.
  void minimize(GradientTape& tape, const Tensor& loss, const LayerHandle& layer) const;

 private:
  friend class detail::OwnStep;

  TrainingStep(detail::OwnStep& step, const Model& model, Example batch)
      : step_(step), model_(model), batch_(std::move(batch)) {}

  detail::OwnStep& step_;
  const Model& model_;
  Example batch_;
  Tensors gathered_;
};

/// Returns what is logged as "loss". It is traced, so it should do nothing but ops and assignments to variables.
using StepFunction = std::function<Tensor(TrainingStep&)>;

/// A layer or a model, inside the compiled model or not, whose weights have an optimizer of their own.
struct LayerOptimizer {
  LayerHandle layer{};
  OptimizerHandle optimizer{};
};

}  // namespace tinyml
