#include "model/training/own_step.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/variables/variable_log.hpp"
#include "model/model_runtime.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/reductions.hpp"
#include "train/optimizers/update_check.hpp"

namespace tinyml {
namespace {

/// The same for all copies of an optimizer.
const void* identity_of(const Optimizer& optimizer) { return optimizer.iterations().id(); }

const Tensor& only_one_in_batch(const Tensors& tensors, std::string_view what) {
  if (tensors.size() == 1) return tensors.front();
  throw ValueError("the step asks for the batch's only {0}, but it has {1}; use `{0}s`", what, tensors.size());
}

}  // namespace

namespace detail {

Tensor OwnStep::run(TensorSpan x, TensorSpan y, TensorSpan sample_weight) {
  const bool training = kind_ == StepKind::train;
  const std::string_view who = training ? "train_step" : "test_step";
  // An update that `fit` does not know of would be missing from backups, and from the final moving averages.
  const auto require_known = [&](const Optimizer& optimizer, const Variables& weights) {
    if (!training) throw StateError("test_step: it may not apply an optimizer; `minimize` does so only in training");
    std::unordered_map<const void*, const void*> owners;
    for (const Trainer::Share& share : trainer_.shares()) {
      for (const Variable& weight : share.weights) owners.emplace(weight.id(), identity_of(*share.optimizer));
    }
    for (const Variable& weight : weights) {
      if (!weight.trainable() || owners[weight.id()] == identity_of(optimizer)) continue;
      throw StateError(
          "train_step: the optimizer '{}' was not compiled for '{}'; list it with that weight's layer in "
          "layer_optimizers",
          optimizer.name(), weight.name());
    }
  };
  const UpdateCheck check(require_known);
  const VariableLog reads;
  reads_ = &reads;
  const Model model = trainer_.model();
  const NameScope frame({}, ModelRuntime::of(model).compiled_at);
  TrainingStep context(*this, model, {x.to_vector(), y.to_vector(), sample_weight.to_vector()});
  const Tensor loss = (training ? trainer_.options().train_step : trainer_.options().test_step)(context);
  if (!loss.defined()) throw ValueError("{}: it must return the loss to log, got an undefined tensor", who);
  return loss.rank() == 0 ? loss : mean(loss);
}

void OwnStep::add_to_mean(const std::string& name, const Tensor& values, std::int64_t rows) {
  auto found = std::ranges::find(means_, name, &Metric::name);
  if (found == means_.end()) found = means_.emplace(found, metrics::MeanOptions{name});
  const NameScope scope("metrics/" + name);
  found->add(values.rank() == 0 ? values : mean(is_floating(values.dtype()) ? values : cast(values, DType::float32)),
             scalar(static_cast<float>(rows)));
}

void OwnStep::reset_means() const {
  for (const metrics::Mean& each : means_) each.reset_state();
}

void OwnStep::log_means(Logs& logs) const {
  for (const metrics::Mean& each : means_) each.log(logs, each.name());
}

void OwnStep::minimize(GradientTape& tape, const Tensor& loss, const Variables& weights) const {
  if (kind_ != StepKind::train || weights.empty()) return;
  std::vector<Trainer::Share> shares = trainer_.shares();
  Variables known = weights;
  for (const Trainer::Share& share : shares) known.insert(known.end(), share.weights.begin(), share.weights.end());
  const Tensors gradients =
      gradients_of_weights(tape, loss, weights, reads_->trainable_apart_from(known), trainer_.model().name(),
                           "make its layer part of the model or list it in layer_optimizers, or freeze it");
  std::unordered_map<const void*, Tensor> left;
  for (std::size_t i = 0; i < weights.size(); ++i) left.emplace(weights[i].id(), gradients[i]);

  std::vector<std::pair<Trainer::Share, Tensors>> updates;
  for (Trainer::Share& share : shares) {
    std::erase_if(share.weights, [&](const Variable& weight) { return !left.contains(weight.id()); });
    Tensors own;
    for (const Variable& weight : share.weights) own.push_back(left.extract(weight.id()).mapped());
    if (!own.empty()) updates.emplace_back(std::move(share), std::move(own));
  }
  for (const Variable& weight : weights) {
    if (!left.contains(weight.id())) continue;
    throw StateError("minimize: '{}' is no trainable weight of the model; list its layer in layer_optimizers",
                     weight.name());
  }
  for (const auto& [share, own] : updates) share.optimizer->apply(own, share.weights);
}

}  // namespace detail

const Model& TrainingStep::model() const { return model_; }
bool TrainingStep::training() const { return step_.kind_ == detail::StepKind::train; }
const Tensor& TrainingStep::input() const { return only_one_in_batch(inputs(), "input"); }
const Tensor& TrainingStep::target() const { return only_one_in_batch(targets(), "target"); }
const SeedGenerator& TrainingStep::seed() const { return step_.trainer_.step_seed_.value(); }

Tensor TrainingStep::take_penalties() {
  const NameScope scope("loss");
  Tensor total = zeros({}, model_->dtype());
  for (const Tensors& group : {std::exchange(gathered_, {}), model_->weight_penalties()}) {
    for (const Tensor& penalty : group) total = total + penalty;
  }
  return total;
}

Tensor TrainingStep::compute_loss(TensorSpan y_true, TensorSpan predictions, TensorSpan sample_weight) {
  const detail::Trainer& trainer = step_.trainer_;
  trainer.require_prediction_count("compute_loss", predictions);
  const Tensors losses =
      trainer.compute_losses(predictions, trainer.for_each_output(y_true, "a target"),
                             trainer.weights_for_outputs(sample_weight), std::exchange(gathered_, {}), nullptr);
  for (std::size_t i = 1; i < losses.size(); ++i)
    step_.add_to_mean(trainer.loss_keys_[i], losses[i], inputs().front().dim(0));
  return losses.front();
}

void TrainingStep::update_metrics(TensorSpan y_true, TensorSpan predictions, TensorSpan sample_weight) const {
  const detail::Trainer& trainer = step_.trainer_;
  trainer.require_prediction_count("update_metrics", predictions);
  trainer.update_metrics(predictions, trainer.for_each_output(y_true, "a target"),
                         trainer.weights_for_outputs(sample_weight), nullptr);
  step_.updates_metrics_ = true;
}

void TrainingStep::log(const std::string& name, const Tensor& values) const {
  const std::vector<RunContext::Logged> taken = step_.trainer_.logged();
  if (name.empty() || std::ranges::count(taken, name, &RunContext::Logged::name) != 0)
    throw ValueError("log: the name must be one that neither the loss nor a metric has, got '{}'", name);
  step_.add_to_mean(name, values, inputs().front().dim(0));
}

void TrainingStep::minimize(GradientTape& tape, const Tensor& loss) const {
  step_.minimize(tape, loss, step_.trainer_.shares().front().weights);
}

void TrainingStep::minimize(GradientTape& tape, const Tensor& loss, const LayerHandle& layer) const {
  step_.minimize(tape, loss, layer->trainable_weights());
}

}  // namespace tinyml
