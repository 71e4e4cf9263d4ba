// Which optimizer each weight belongs to, and what else a user's steps add to a trainer.
#include <algorithm>
#include <unordered_set>

#include "layers/base/layer_state.hpp"
#include "model/training/trainer.hpp"

namespace tinyml::detail {

void Trainer::check_own_steps() const {
  if (!options_.train_step && !options_.layer_optimizers.empty())
    throw ValueError("compile: layer_optimizers needs a train_step, which applies them");
  if (!has_own_steps(options_) && !options_.trackers.empty())
    throw ValueError("compile: trackers needs a train_step or a test_step, which updates them");
  for (const LayerOptimizer& entry : options_.layer_optimizers) {
    if (!entry.layer.defined() || !entry.optimizer.defined())
      throw ValueError("compile: each of layer_optimizers needs a layer and an optimizer");
  }
  std::unordered_set<std::string_view> names{"loss"};
  for (const MetricHandle& tracker : options_.trackers) {
    if (!names.insert(tracker->name()).second)
      throw ValueError("compile: the loss or another tracker has the name '{}' already", tracker->name());
  }
  require_strategy_fits(options_.strategy);
}

void Trainer::require_strategy_fits(const Strategy& strategy) const {
  if (!has_own_steps(options_) || strategy.num_replicas() == 1) return;
  throw ValueError(
      "the model '{}' has its own {}, which cannot run on a strategy's {} replicas; write a loop around a "
      "distribute::Step",
      network_.name(), options_.train_step ? "train_step" : "test_step", strategy.num_replicas());
}

void Trainer::require_test_step(std::string_view action) const {
  if (!options_.train_step || options_.test_step || !options_.loss.empty()) return;
  throw StateError("{}: the model '{}' has a train_step and no loss, so it can be evaluated only by a test_step",
                   action, network_.name());
}

std::vector<Trainer::Share> Trainer::shares() const {
  std::vector<Share> result{{options_.optimizer}};
  std::unordered_set<const void*> taken;
  const auto take = [&](Share& share, const Layer& layer) {
    for (const Variable& weight : layer.trainable_weights()) {
      if (taken.insert(weight.id()).second) share.weights.push_back(weight);
    }
  };
  for (const LayerOptimizer& entry : options_.layer_optimizers)
    take(result.emplace_back(Share{entry.optimizer}), *entry.layer);
  take(result.front(), network_);
  return result;
}

Variables Trainer::step_state() const {
  if (!has_own_steps(options_)) return options_.optimizer->variables(network_.trainable_weights());
  Variables state;
  std::unordered_set<const void*> seen;
  for (const Variable& variable : all_variables_of(network_)) seen.insert(variable.id());
  const auto add = [&](const Variables& group) {
    for (const Variable& variable : group) {
      if (seen.insert(variable.id()).second) state.push_back(variable);
    }
  };
  for (const Share& share : shares()) add(share.optimizer->variables(share.weights));
  for (const LayerOptimizer& entry : options_.layer_optimizers) {
    if (!entry.layer->built())
      throw StateError("training_state: '{}' in layer_optimizers is not built; give it an Input", entry.layer->name());
    add(all_variables_of(*entry.layer));
  }
  state.push_back(step_seed_.value().state());
  return state;
}

void Trainer::finalize_weights() const {
  for (const Share& share : shares()) share.optimizer->finalize_variable_values(share.weights);
}

std::vector<OptimizerHandle> layer_optimizers_of(const CompileOptions& options) {
  std::vector<OptimizerHandle> result;
  result.reserve(options.layer_optimizers.size());
  for (const LayerOptimizer& entry : options.layer_optimizers) result.push_back(entry.optimizer);
  return result;
}

}  // namespace tinyml::detail
