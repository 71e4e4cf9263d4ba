#include "model/training/trainer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/variables/transactions.hpp"
#include "core/variables/variable_log.hpp"
#include "layers/base/lacking_weight_functions.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/mask_dialect.hpp"
#include "model/graph_network.hpp"
#include "model/model_runtime.hpp"
#include "model/training/added_metrics.hpp"
#include "model/training/own_step.hpp"
#include "model/training/replica_totals.hpp"
#include "support/lists.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/reductions.hpp"
#include "train/metric_masks.hpp"
#include "train/replica_loss.hpp"

namespace tinyml {
namespace detail {
namespace {

bool has_defined_flags(TensorSpan tensors, const std::vector<bool>& flags) {
  return std::ranges::equal(tensors, flags, {}, &Tensor::defined);
}

}  // namespace

Tensors gradients_of_weights(GradientTape& tape, const Tensor& loss, const Variables& weights, const Variables& strays,
                             std::string_view model, std::string_view remedy) {
  Variables sources = weights;
  sources.insert(sources.end(), strays.begin(), strays.end());
  Tensors gradients = tape.gradient(loss, sources);
  for (std::size_t i = weights.size(); i < sources.size(); ++i) {
    if (!gradients[i].defined()) continue;
    throw StateError(
        "the model '{}' reads the trainable variable '{}', which is none of its weights and would never be trained; {}",
        model, sources[i].name(), remedy);
  }
  gradients.resize(weights.size());
  return gradients;
}

Trainer::Trainer(Network& network, CompileOptions options, MetricStates metric_states)
    : network_(network),
      options_(std::move(options)),
      metric_states_(metric_states),
      shuffle_seed_(scalar(std::int64_t{-1}), {.name = "shuffle_seed"}) {
  if (!options_.optimizer.defined()) options_.optimizer = OptimizerHandle("rmsprop");
  check_own_steps();
  if (options_.train_step) own_steps_[0] = std::make_shared<OwnStep>(*this, StepKind::train);
  if (options_.test_step) own_steps_[1] = std::make_shared<OwnStep>(*this, StepKind::test);
  if (has_own_steps(options_)) step_seed_.emplace(std::nullopt, "step_seed");
  if (network_.built()) assign_outputs(network_.output_specs(LayerAccess::state(network_).build_specs).size());
}

void Trainer::forget_graphs(bool run_eagerly, const Passes& passes, const Strategy& strategy) {
  options_.run_eagerly = run_eagerly;
  options_.passes = passes;
  options_.strategy = strategy;
  ranks_in_step = false;
  steps_.clear();
  outputs_.clear();
}

void Trainer::prepare(TensorSpan x) {
  if (prepared()) return;
  // The batch of a user's step need not be the model's input.
  const bool as_built = x.empty() || (has_own_steps(options_) && network_.built());
  assign_outputs(
      network_.output_specs(as_built ? LayerAccess::state(network_).build_specs : specs_of_tensors(x)).size());
}

void Trainer::assign_outputs(std::size_t count) {
  const std::vector<std::string> names = ModelRuntime::output_names(network_, count);
  const auto require_count = [&](std::size_t given, std::string_view what, bool one_for_all) {
    if (given == 0 || given == count || (one_for_all && given == 1)) return;
    throw ValueError("compile: expected {} for each of the {} outputs of '{}' ({}), got {}", what, count,
                     network_.name(), fmt::join(names, ", "), given);
  };
  if (count == 0) throw ValueError("compile: the model '{}' has no outputs", network_.name());
  require_count(options_.loss.size(), "one loss for all or one", true);
  require_count(options_.loss_weights.size(), "a loss weight", false);
  require_count(options_.output_metrics.size(), "a list of metrics", false);
  require_count(options_.output_weighted_metrics.size(), "a list of weighted metrics", false);

  const auto* graph = dynamic_cast<const GraphNetwork*>(&network_);
  const auto logged = [&](std::vector<std::string> SavedEnds::* saved) {
    return graph == nullptr || (graph->saved_ends().*saved).empty() ? names : graph->saved_ends().*saved;
  };
  const std::vector<std::string> loss_names = logged(&SavedEnds::loss_names);
  const std::vector<std::string> metric_names = logged(&SavedEnds::metric_names);

  std::vector<Output> outputs;
  loss_keys_ = {"loss"};
  for (std::size_t i = 0; i < count; ++i) {
    const LossHandle loss = options_.loss.empty() ? LossHandle() : options_.loss[options_.loss.size() == 1 ? 0 : i];
    outputs.push_back(
        {names[i], loss, options_.loss_weights.empty() ? 1 : options_.loss_weights[i], metrics_of(i, metric_names)});
    if (count > 1 && loss.defined()) loss_keys_.push_back(loss_names[i] + "_loss");
  }
  for (const std::string& name : added_metric_names(network_))
    outputs.back().metrics.push_back({.metric = metrics::Mean({name}), .key = name, .added = true});
  for (const MetricHandle& tracker : options_.trackers) {
    const auto has_its_name = [&](const Output& output) {
      return std::ranges::count(output.metrics, tracker->name(), &OutputMetric::key) != 0;
    };
    if (std::ranges::any_of(outputs, has_its_name))
      throw ValueError("compile: a metric and a tracker both have the name '{}'", tracker->name());
  }
  outputs_ = std::move(outputs);
  batch_logs_ = {};
  batch_keys_ = {};
}

std::vector<Trainer::OutputMetric> Trainer::metrics_of(std::size_t index, const std::vector<std::string>& names) const {
  std::vector<OutputMetric> result;
  const std::string prefix = names.size() > 1 ? names[index] + "_" : "";
  const auto taken = [&](const std::string& key) {
    return key == prefix + "loss" || std::ranges::count(result, key, &OutputMetric::key) != 0;
  };
  const auto add = [&](const Metrics& metrics, bool weighted, bool shared) {
    for (const MetricHandle& metric : metrics) {
      std::string base = prefix + metric->name();
      if (weighted && taken(base)) base = prefix + "weighted_" + metric->name();
      std::string key = base;
      for (int repeat = 1; taken(key); ++repeat) key = fmt::format("{}_{}", base, repeat);
      // The user's own object is updated where it can be; a second use of it needs a state of its own.
      const bool repeated = shared || metric_states_ == MetricStates::own || key != prefix + metric->name();
      result.push_back({repeated ? metric.clone() : metric, std::move(key), weighted});
    }
  };
  add(options_.metrics, false, index > 0);
  if (!options_.output_metrics.empty()) add(options_.output_metrics[index], false, index > 0);
  add(options_.weighted_metrics, true, index > 0);
  if (!options_.output_weighted_metrics.empty()) add(options_.output_weighted_metrics[index], true, index > 0);
  return result;
}

const Trainer::Step& Trainer::step_for(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight) {
  for (const Step& step : steps_) {
    if (step.kind == kind && step.input_count == x.size() && has_defined_flags(y, step.targets) &&
        has_defined_flags(sample_weight, step.weights)) {
      return step;
    }
  }
  Step step{kind, x.size(), transformed(y, &Tensor::defined), transformed(sample_weight, &Tensor::defined)};
  ReplicaGroup* const replicas = StrategyAccess::replicas(options_.strategy);
  const auto body = [this, layout = step, replicated = replicas != nullptr](TensorSpan flat) {
    std::size_t next = layout.input_count;
    const auto unflatten = [&](const std::vector<bool>& defined) {
      return transformed(defined, [&](bool present) { return present ? flat[next++] : Tensor(); });
    };
    const Tensors targets = unflatten(layout.targets);
    return compute(layout.kind, flat.first(layout.input_count), targets, unflatten(layout.weights),
                   replicated ? Replica::current : nullptr);
  };
  if (replicas == nullptr) {
    step.function = GraphFunction(body, {.passes = options_.passes});
  } else {
    step.replicated = replicas->replicate(body, {.passes = options_.passes}, options_.run_eagerly);
  }
  return steps_.emplace_back(std::move(step));
}

StepLosses Trainer::step(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight, BatchShare share) {
  std::optional<VariableSnapshot> snapshot;
  std::optional<JointAssignment> together;
  if (options_.run_eagerly && kind == StepKind::test) snapshot.emplace(all_variables_of(network_));
  if (options_.run_eagerly) together.emplace();
  GraphFunction::Results results;
  if (options_.run_eagerly && options_.strategy.num_replicas() == 1) {
    const RunScope run;
    for (Tensor& loss : compute(kind, x, y, sample_weight, nullptr)) results.push_back(std::move(loss));
  } else {
    GraphFunction::Results flat;
    flat.reserve(x.size() + y.size() + sample_weight.size());
    for (const TensorSpan& group : {x, y, sample_weight}) {
      for (const Tensor& tensor : group) {
        if (tensor.defined()) flat.push_back(tensor);
      }
    }
    const Step& chosen = step_for(kind, x, y, sample_weight);
    results = chosen.replicated == nullptr ? chosen.function.run(flat) : chosen.replicated->run(flat, share).front();
  }
  StepLosses losses;
  losses.reserve(results.size());
  for (const Tensor& loss : results) losses.push_back(loss.item<double>());
  return losses;
}

BatchLogs Trainer::single_step(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight, BatchShare share) {
  prepare(x);
  reset_metrics();
  StepLosses values = step(kind, x, y, sample_weight, share);
  Logs& logs = batch_logs_[static_cast<std::size_t>(kind)];
  std::shared_ptr<const std::vector<std::string>>& keys = batch_keys_[static_cast<std::size_t>(kind)];
  log(kind, values, logs);
  if (keys == nullptr || keys->size() != logs.size())
    keys = std::make_shared<const std::vector<std::string>>(transformed(logs, &Logs::Entry::name));
  values.clear();
  for (const Logs::Entry& entry : logs) values.push_back(entry.value);
  return {keys, std::move(values)};
}

/// Spreads a list over the outputs. It may leave out those that have no loss.
Tensors Trainer::for_each_output(TensorSpan tensors, std::string_view role) const {
  if (tensors.size() == outputs_.size()) return tensors.to_vector();
  Tensors spread;
  std::vector<std::string_view> names;
  for (const Output& output : outputs_) {
    spread.push_back(output.loss.defined() && names.size() < tensors.size() ? tensors[names.size()] : Tensor());
    if (output.loss.defined()) names.push_back(output.name);
  }
  if (tensors.size() != names.size()) {
    throw ValueError("expected {} for each of the {} outputs of '{}' that have a loss ({}), got {}", role, names.size(),
                     network_.name(), fmt::join(names, ", "), tensors.size());
  }
  return spread;
}

Tensors Trainer::compute_losses(TensorSpan predictions, TensorSpan targets, TensorSpan weights, Tensors penalties,
                                const Replica* replica) const {
  Tensors losses(1);
  const auto add_to_total = [&](const Tensor& term) { losses[0] = losses[0].defined() ? losses[0] + term : term; };
  const bool several = outputs_.size() > 1;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    if (!output.loss.defined()) continue;
    if (!targets[i].defined()) throw ValueError("the output '{}' has a loss, but no target", output.name);
    const NameScope scope(several ? "loss/" + output.name : "loss");
    const Tensor loss = replica_loss(*output.loss, targets[i], predictions[i], weights[i], replica);
    if (several) losses.push_back(loss);
    add_to_total(output.loss_weight == 1 ? loss : loss * output.loss_weight);
  }
  const NameScope scope("loss");
  for (const Tensor& penalty : network_.weight_penalties()) penalties.push_back(penalty);
  for (const Tensor& penalty : penalties) add_to_total(penalty);
  if (!losses[0].defined()) {
    throw StateError("the model '{}' has nothing to minimize; give `compile` a loss", network_.name());
  }
  return losses;
}

Tensors Trainer::weights_for_outputs(TensorSpan sample_weight) const {
  if (sample_weight.size() > 1) return for_each_output(sample_weight, "one sample weight for all or one");
  Tensors weights(outputs_.size(), sample_weight.empty() ? Tensor() : sample_weight.front());
  return weights;
}

void Trainer::require_prediction_count(std::string_view who, TensorSpan predictions) const {
  if (predictions.size() == outputs_.size()) return;
  throw ValueError("{}: expected a prediction for each of the {} outputs of '{}', got {}", who, outputs_.size(),
                   network_.name(), predictions.size());
}

void Trainer::update_metrics(TensorSpan predictions, TensorSpan targets, TensorSpan weights,
                             ReplicaTotals* totals) const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    for (const OutputMetric& entry : outputs_[i].metrics) {
      if (!entry.added && !targets[i].defined())
        throw ValueError("the metric '{}' needs a target for '{}'", entry.key, outputs_[i].name);
      const NameScope scope("metrics/" + entry.key);
      const auto update = [&](const Tensor& target, const Tensor& predicted, const Tensor& weight) {
        totals != nullptr ? totals->update(*entry.metric, target, predicted, weight)
                          : entry.metric->update_state(target, predicted, weight);
      };
      if (entry.added) {
        for (const Tensor& values : AddedMetrics::values_of(entry.key)) update(values, values, {});
        continue;
      }
      const Tensor weight = entry.weighted ? weights[i] : Tensor();
      const bool counts_all =
          mask_dialect_of(network_) == MaskDialect::keras3 && counts_masked_steps_in_keras3(*entry.metric);
      const Tensor predicted = counts_all ? with_mask(predictions[i], {}) : predictions[i];
      update(targets[i], predicted, weight);
    }
  }
}

Tensors Trainer::compute(StepKind kind, TensorSpan x, TensorSpan y, TensorSpan sample_weight,
                         const Replica* replica) const {
  if (kind == StepKind::train) require_known_constraints(network_);
  AddedMetrics added;
  if (OwnStep* const own = own_step(kind)) return {own->run(x, y, sample_weight)};
  if (kind == StepKind::test) require_test_step("evaluate");
  const Tensors targets = for_each_output(y, "a target");
  const Tensors weights = weights_for_outputs(sample_weight);
  const Variables trained = kind == StepKind::train ? network_.trainable_weights() : Variables();

  std::optional<ReplicaTotals> totals;
  if (replica != nullptr) totals.emplace(*replica, network_.non_trainable_weights());
  std::optional<GradientTape> tape;
  if (!trained.empty()) tape.emplace();
  std::optional<VariableLog> reads;
  if (tape) reads.emplace();
  Tensors penalties;
  const Tensors predictions = LayerAccess::run(network_, x, {.training = kind == StepKind::train, .losses = &penalties},
                                               LayerAccess::state(network_).location);
  if (predictions.size() != outputs_.size()) {
    throw StateError("the model '{}' gave {} outputs in {}, and {} before", network_.name(), predictions.size(),
                     kind == StepKind::train ? "training" : "evaluation", outputs_.size());
  }
  const NameScope frame({}, ModelRuntime::of(network_).compiled_at);
  Tensors losses = compute_losses(predictions, targets, weights, std::move(penalties), replica);
  const Variables strays = reads ? reads->trainable_apart_from(network_.weights()) : Variables();
  reads.reset();
  // The replicas' gradients are summed, so each minimizes its part of a mean, or its own rows of an unreduced loss.
  Tensor minimized = losses.front();
  if (tape && replica != nullptr && minimized.rank() == 0) minimized *= replica->share.fraction();
  Tensors gradients = tape ? gradients_of_weights(*tape, minimized, trained, strays, network_.name(),
                                                  "give it to `add_weight` or its layer to `track`, or freeze it")
                           : Tensors();
  tape.reset();
  if (replica != nullptr) gradients = replica->reduce_gradients(gradients);

  // Metrics come before the update, so that one which rejects the targets leaves the weights as they were.
  update_metrics(predictions, targets, weights, totals ? &*totals : nullptr);
  for (Tensor& loss : losses) {
    if (loss.rank() != 0) loss = mean(loss);
  }
  if (totals) losses = totals->finish(losses);
  if (!trained.empty()) {
    options_.optimizer->apply(gradients, trained);
    network_.apply_constraints();
  }
  return losses;
}

void Trainer::reset_metrics() const {
  for (const Output& output : outputs_) {
    for (const OutputMetric& entry : output.metrics) entry.metric->reset_state();
  }
  for (const MetricHandle& tracker : options_.trackers) tracker->reset_state();
  for (const std::shared_ptr<OwnStep>& own : own_steps_) {
    if (own != nullptr) own->reset_means();
  }
}

void Trainer::log(StepKind kind, const StepLosses& losses, Logs& logs) const {
  const EagerScope unrecorded;
  for (std::size_t i = 0; i < losses.size(); ++i) logs.set(loss_keys_[i], losses[i]);
  if (const OwnStep* const own = own_step(kind)) {
    own->log_means(logs);
    for (const MetricHandle& tracker : options_.trackers) tracker->log(logs, tracker->name());
    if (!own->updates_metrics()) return;
  }
  for (const Output& output : outputs_) {
    for (const OutputMetric& entry : output.metrics) entry.metric->log(logs, entry.key);
  }
}

std::vector<RunContext::Logged> Trainer::logged() const {
  std::vector<RunContext::Logged> result;
  for (const std::string& key : loss_keys_) result.push_back({key, Direction::min});
  for (const Output& output : outputs_) {
    for (const OutputMetric& entry : output.metrics) result.push_back({entry.key, entry.metric->direction()});
  }
  for (const MetricHandle& tracker : options_.trackers) result.push_back({tracker->name(), tracker->direction()});
  return result;
}

}  // namespace detail

double BatchLogs::at(std::string_view name) const {
  const auto found = std::find(names_->begin(), names_->end(), name);
  if (found == names_->end()) throw ValueError("the logs have no '{}'; they have {}", name, fmt::join(*names_, ", "));
  return values_[static_cast<std::size_t>(found - names_->begin())];
}

Logs BatchLogs::logs() const {
  Logs result;
  for (std::size_t i = 0; i < values_.size(); ++i) result.set((*names_)[i], values_[i]);
  return result;
}

}  // namespace tinyml
