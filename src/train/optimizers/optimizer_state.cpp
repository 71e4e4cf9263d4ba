// An optimizer's variables, and what spans several steps: accumulated gradients and moving averages.
#include "train/optimizers/optimizer_state.hpp"

#include <algorithm>

#include "core/variables/transactions.hpp"
#include "core/variables/variable_data.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml {
namespace detail {

Variable OptimizerState::make_variable(const std::string& name, const Tensor& initial) const {
  const EagerScope eager;
  const NameScope scope(options.name, {.absolute = true});
  return VariableAccess::as_state(Variable(initial, {.name = name, .trainable = false}));
}

Variable OptimizerState::make_variable(const std::string& name, const TensorSpec& spec, double value) const {
  const EagerScope eager;
  return make_variable(name, full(spec.shape, value, spec.dtype));
}

bool OptimizerState::is_undecayed(const Variable& weight) const {
  const std::string_view leaf = std::string_view(weight.name()).substr(weight.name().rfind('/') + 1);
  return undecayed_ids.contains(weight.id()) || std::ranges::any_of(undecayed_names, [&](const std::string& name) {
           return leaf.find(name) != std::string_view::npos;
         });
}

Tensors OptimizerState::whole_gradients(TensorSpan gradients, const Variables& variables) {
  Tensors whole = gradients.to_vector();
  const bool accumulates = options.gradient_accumulation_steps.has_value();
  if (!accumulates && !(options.use_ema && options.ema_overwrite_frequency.value_or(1) > 1)) return whole;
  std::unordered_set<const void*> given;
  for (const Variable& weight : variables) given.insert(weight.id());
  for (const Variable& weight : weights) {
    if (!slots.at(weight.id()).had_gradient || !weight.trainable() || given.contains(weight.id())) continue;
    throw StateError(
        "{}: with {}, each step must have all of its weights, but this one lacks '{}'; update them together, or give "
        "each group an optimizer of its own",
        options.name, accumulates ? "gradient_accumulation_steps" : "ema_overwrite_frequency", weight.name());
  }
  for (std::size_t i = 0; i < whole.size(); ++i) {
    bool& had_gradient = slots.at(variables[i].id()).had_gradient;
    if (accumulates && had_gradient && !whole[i].defined())
      whole[i] = zeros(variables[i].shape(), variables[i].dtype());
    had_gradient = had_gradient || whole[i].defined();
  }
  return whole;
}

Tensor OptimizerState::updates_among(const Tensor& count) const {
  return options.gradient_accumulation_steps ? floor_divide(count, *options.gradient_accumulation_steps) : count;
}

void OptimizerState::accumulate(TensorSpan gradients, const Variables& variables, const Tensor& count,
                                FunctionRef<void(TensorSpan)> update) const {
  const std::int64_t steps = options.gradient_accumulation_steps.value();
  const auto accumulator = [&](std::size_t i) -> const Variable& { return slots.at(variables[i].id()).accumulator; };
  Tensors sums(variables.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (gradients[i].defined()) sums[i] = accumulator(i) + gradients[i];
  }
  const Tensor due = equal(mod(count + 1, steps), 0);
  const auto update_by_means = [&] {
    Tensors means = sums;
    for (Tensor& gradient : means) {
      if (gradient.defined()) gradient = gradient / steps;
    }
    update(means);
  };
  cond(due, update_by_means, [] {});
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (sums[i].defined()) accumulator(i).assign(where(due, 0, sums[i]));
  }
}

void OptimizerState::update_averages(const Variables& variables, const Tensor& count) const {
  const Tensor updates = updates_among(count);
  const Tensor momentum = scalar(options.ema_momentum);
  const Tensor kept = ema_includes_start ? momentum : where(equal(updates, 0), 0, momentum);
  const std::optional<std::int64_t>& frequency = options.ema_overwrite_frequency;
  const Tensor due = frequency ? equal(mod(updates + 1, *frequency), 0) : Tensor();
  for (const Variable& weight : variables) {
    const Variable& average = slots.at(weight.id()).average;
    const Tensor next = cast(kept, weight.dtype()) * average + cast(1 - kept, weight.dtype()) * weight;
    average.assign(next);
    if (frequency) weight.assign(where(due, next, weight));
  }
}

}  // namespace detail

Variable Optimizer::moving_average(const Variable& weight) const {
  if (!state_->options.use_ema) return {};
  const detail::EagerScope eager;
  const std::lock_guard guard(state_->slots_mutex);
  const auto found = state_->slots.find(weight.id());
  if (found == state_->slots.end() || state_->iterations.value().item<std::int64_t>() == 0) return {};
  return found->second.average;
}

void Optimizer::finalize_variable_values(const Variables& weights) const {
  if (!state_->options.use_ema) return;
  const detail::JointAssignment together;
  for (const Variable& weight : weights) {
    if (const Variable average = moving_average(weight); average.defined()) weight.assign(average);
  }
  state_->finalized_at = detail::VariableAccess::data(state_->iterations).version();
}

void Optimizer::resume_averaging(const Variables& weights) const {
  if (state_->finalized_at != detail::VariableAccess::data(state_->iterations).version()) return;
  const detail::JointAssignment together;
  for (const Variable& weight : weights) {
    if (const Variable average = moving_average(weight); average.defined()) average.assign(weight);
  }
}

void Optimizer::include_start_in_ema() const {
  if (built()) throw StateError("{}: say where the moving averages start before the optimizer is built", name());
  state_->ema_includes_start = state_->options.use_ema;
}

}  // namespace tinyml
