// Optimizer: its variables, and what surrounds the update of each weight: checks, clipping, weight decay and the count.
#include "tinyml/train/optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "autograd/sparse_rows.hpp"
#include "core/scope_stack.hpp"
#include "core/variables/transactions.hpp"
#include "core/variables/variable_data.hpp"
#include "ops/shape/scatter_ops.hpp"
#include "recording/phase.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/train/detail/builtin.hpp"
#include "train/optimizers/optimizer_state.hpp"
#include "train/optimizers/update_check.hpp"

namespace tinyml {

namespace {

void check_learning_rate(std::string_view who, double rate) {
  if (rate >= 0 && std::isfinite(static_cast<float>(rate))) return;
  throw ValueError("{}: the learning rate must be finite and not negative, got {}", who, rate);
}

void check_gradients(std::string_view who, TensorSpan gradients, const Variables& variables) {
  if (gradients.size() != variables.size()) {
    throw ValueError("{}: expected a gradient for each of {} variables, got {}", who, variables.size(),
                     gradients.size());
  }
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!gradients[i].defined() || gradients[i].spec() == variables[i].spec()) continue;
    constexpr std::string_view text = "{}: the gradient of '{}' must be {}, got {}";
    const Variable& variable = variables[i];
    if (gradients[i].shape() == variable.shape())
      throw TypeError(text, who, variable.name(), variable.spec(), gradients[i].spec());
    throw ShapeError(text, who, variable.name(), variable.spec(), gradients[i].spec());
  }
  if (!variables.empty() && std::ranges::none_of(gradients, &Tensor::defined)) {
    throw ValueError("{}: none of the {} variables has a gradient; the loss must be computed from them under the tape",
                     who, variables.size());
  }
}

/// Replaces the gradient of a large table with that of the rows which were read, and returns their indices; or else an
/// undefined tensor. Of a repeated index, only the last has a gradient, so norms stay the same.
Tensor narrow_to_rows(Tensor& gradient) {
  const std::shared_ptr<const detail::SparseRows> sparse = detail::annotations_of(gradient).rows;
  if (sparse == nullptr) return {};
  std::int64_t count = 0;
  for (const detail::SparseRows::Lookup& lookup : sparse->lookups) count += lookup.indices.size();
  // Picking a row and putting it back costs as much as a plain step on several.
  if (count == 0 || 4 * count > gradient.dim(0) || gradient.dim(1) == 0) return {};
  Tensors indices;
  Tensors rows;
  for (const detail::SparseRows::Lookup& lookup : sparse->lookups) {
    indices.push_back(cast(flatten(lookup.indices), DType::int64));
    rows.push_back(reshape(lookup.gradients, {lookup.indices.size(), gradient.dim(1)}));
  }
  const auto joined = [](const Tensors& parts) { return parts.size() == 1 ? parts.front() : concatenate(parts); };
  Tensor all = joined(indices);
  gradient = detail::sum_repeated_rows(joined(rows), all, gradient.dim(0));
  return all;
}

/// The factor that brings a norm down to `limit`, given its square.
Tensor norm_clipping_factor(const Tensor& squared_norm, double limit) {
  return limit / maximum(sqrt(squared_norm), limit);
}

Tensors clip_gradients(const OptimizerOptions& options, TensorSpan gradients) {
  Tensor global_factor;
  if (options.global_clipnorm) {
    Tensor total;
    for (const Tensor& g : gradients) {
      if (g.defined()) total = total.defined() ? total + sum(square(g)) : sum(square(g));
    }
    if (total.defined()) global_factor = norm_clipping_factor(total, *options.global_clipnorm);
  }
  Tensors clipped = gradients.to_vector();
  for (Tensor& g : clipped) {
    if (!g.defined()) continue;
    if (options.clipvalue) g = clip(g, -*options.clipvalue, *options.clipvalue);
    if (options.clipnorm) g *= norm_clipping_factor(sum(square(g)), *options.clipnorm);
    if (options.global_clipnorm) g *= cast(global_factor, g.dtype());
  }
  return clipped;
}

}  // namespace

Optimizer::Optimizer(OptimizerOptions options) : state_(std::make_shared<detail::OptimizerState>()) {
  const std::string& who = options.name;
  if (options.weight_decay.value_or(0) != 0)
    detail::require_positive_option(who, "weight_decay", *options.weight_decay);
  if (options.decay != 0) detail::require_positive_option(who, "decay", options.decay);
  if (options.clipnorm) detail::require_positive_option(who, "clipnorm", *options.clipnorm);
  if (options.clipvalue) detail::require_positive_option(who, "clipvalue", *options.clipvalue);
  if (options.global_clipnorm) detail::require_positive_option(who, "global_clipnorm", *options.global_clipnorm);
  const bool clips_each = options.clipnorm || options.clipvalue;
  if ((options.clipnorm && options.clipvalue) || (clips_each && options.global_clipnorm))
    throw ValueError("{}: set only one of clipnorm, clipvalue and global_clipnorm", who);
  check_learning_rate(who, options.learning_rate.constant());
  if (options.use_ema) detail::require_option_in(who, "ema_momentum", options.ema_momentum, 0, 1);
  if (options.use_ema && options.ema_overwrite_frequency.value_or(1) < 1)
    throw ValueError("{}: ema_overwrite_frequency must be positive, got {}", who, *options.ema_overwrite_frequency);
  if (options.gradient_accumulation_steps.value_or(2) < 2) {
    throw ValueError("{}: gradient_accumulation_steps must be 2 or more, got {}", who,
                     *options.gradient_accumulation_steps);
  }

  state_->options = std::move(options);
  state_->iterations = state_->make_variable("iteration", {DType::int64}, 0);
  if (const LearningRate& rate = state_->options.learning_rate; !rate.is_schedule()) {
    state_->learning_rate = state_->make_variable("learning_rate", {DType::float32}, rate.constant());
  }
}

void Optimizer::add_slots(const std::vector<std::string>& names, double initial_value) {
  if (built()) throw StateError("{}: slots must be declared before the optimizer is built", name());
  state_->groups.push_back({state_->slot_names.size(), state_->slot_names.size() + names.size()});
  state_->slot_names.insert(state_->slot_names.end(), names.begin(), names.end());
  state_->initial_values.resize(state_->slot_names.size(), initial_value);
}

void Optimizer::add_slots(const std::vector<std::string>& names, std::initializer_list<double> initial_values) {
  if (initial_values.size() != names.size())
    throw ValueError("{}: expected an initial value for each of {} slots, got {}", name(), names.size(),
                     initial_values.size());
  add_slots(names);
  std::ranges::copy(initial_values, state_->initial_values.end() - std::ssize(names));
}

Variable Optimizer::add_shared_state(const std::string& name, double initial_value) {
  return state_->shared.emplace_back(state_->make_variable(name, {DType::float32}, initial_value));
}

void Optimizer::build(const Variables& variables) const {
  const std::lock_guard guard(state_->slots_mutex);
  for (const Variable& weight : variables) {
    if (state_->slots.contains(weight.id())) continue;
    if (!is_floating(weight.dtype()))
      throw TypeError("{}: '{}' must be floating, got {}", name(), weight.name(), weight.dtype());
    std::string prefix = weight.name() + '_';
    std::replace(prefix.begin(), prefix.end(), '/', '_');
    detail::OptimizerState::Slots slots{.weight_decay = weight_decay_of(weight)};
    if (state_->options.use_ema) {
      const detail::EagerScope eager;
      slots.average = state_->make_variable(prefix + "average", weight.value());
    }
    if (state_->options.gradient_accumulation_steps)
      slots.accumulator = state_->make_variable(prefix + "gradient_accumulator", weight.spec(), 0);
    for (std::size_t i = 0; i < state_->slot_names.size(); ++i) {
      const std::optional<Shape> shape = slot_shape(weight, i);
      slots.own.push_back(shape ? state_->make_variable(prefix + state_->slot_names[i], {weight.dtype(), *shape},
                                                        state_->initial_values[i])
                                : Variable());
    }
    state_->weights.push_back(weight);
    state_->slots.emplace(weight.id(), std::move(slots));
  }
}

bool Optimizer::built() const {
  const std::lock_guard guard(state_->slots_mutex);
  return !state_->weights.empty();
}

void Optimizer::apply(TensorSpan gradients, const Variables& variables, SourceLocation location) const {
  const detail::DispatchPhase dispatch;
  const OptimizerOptions& options = state_->options;
  check_gradients(name(), gradients, variables);
  detail::UpdateCheck::run(*this, variables);
  const std::lock_guard guard(state_->slots_mutex);
  build(variables);
  const Tensors whole = state_->whole_gradients(gradients, variables);

  const detail::JointAssignment together;
  const detail::StageScope stage(TrainingStage::optimizer);
  std::optional<NameScope> scope(std::in_place, name(), NameScope::Options{}, location);
  const Tensor count = state_->iterations.value();
  if (options.gradient_accumulation_steps) {
    state_->accumulate(whole, variables, count, [&](TensorSpan means) { update_all(means, variables, count); });
  } else {
    update_all(whole, variables, count);
  }
  if (options.use_ema) state_->update_averages(variables, count);
  state_->iterations.assign(count + 1);
  scope.reset();
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (whole[i].defined()) detail::constrain(variables[i]);
  }
}

void Optimizer::update_all(TensorSpan gradients, const Variables& variables, const Tensor& count) const {
  const OptimizerOptions& options = state_->options;
  const Tensor steps_done = cast(count, DType::float32);
  Tensor rate =
      options.learning_rate.is_schedule() ? (*options.learning_rate)(steps_done) : state_->learning_rate.value();
  if (options.decay != 0) rate /= 1 + options.decay * steps_done;

  // The step's scalars in float32, and in any other dtype once a weight needs it. The rate comes last.
  const Tensor updates_done =
      options.gradient_accumulation_steps ? cast(state_->updates_among(count), DType::float32) : steps_done;
  Tensors step_scalars = begin_step(rate, updates_done + 1);
  step_scalars.push_back(rate);
  std::map<DType, Tensors> scalars{{DType::float32, step_scalars}};
  const auto decay_of = [&](const Variable& weight) {
    const double decay = state_->slots.at(weight.id()).weight_decay;
    return decay != 0 && !state_->is_undecayed(weight) ? decay : 0;
  };
  Tensors narrowed = gradients.to_vector();
  Tensors rows(variables.size());
  for (std::size_t i = 0; i < variables.size() && leaves_idle_rows(); ++i) {
    if (narrowed[i].defined() && decay_of(variables[i]) == 0) rows[i] = narrow_to_rows(narrowed[i]);
  }
  const Tensors clipped = clip_gradients(options, narrowed);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!clipped[i].defined()) continue;
    const Variable& weight = variables[i];
    Tensors& typed = scalars[weight.dtype()];
    if (typed.empty()) {
      for (const Tensor& narrow : step_scalars) typed.push_back(cast(narrow, weight.dtype()));
    }
    if (const double decay = decay_of(weight); decay != 0) weight.assign(weight - weight * (decay * typed.back()));
    update({weight, clipped[i], typed.back(), state_->slots.at(weight.id()).own,
            std::span(typed).first(typed.size() - 1), rows[i]});
  }
}

Tensor Optimizer::Update::read(const Variable& variable) const {
  return rows.defined() ? take(variable.value(), rows, 0) : variable.value();
}

void Optimizer::Update::write(const Variable& variable, const Tensor& value) const {
  variable.assign(rows.defined() ? scatter_update(variable.value(), rows, value) : value);
}

double Optimizer::learning_rate() const {
  const detail::EagerScope eager;
  const LearningRate& rate = state_->options.learning_rate;
  if (rate.is_schedule()) return (*rate)(state_->iterations.value().item<std::int64_t>());
  return state_->learning_rate.value().item<double>();
}

void Optimizer::set_learning_rate(double rate) const {
  if (!state_->learning_rate.defined()) {
    throw StateError("{}: the learning rate follows a schedule, so it cannot be set", name());
  }
  check_learning_rate(name(), rate);
  state_->learning_rate.assign(scalar(static_cast<float>(rate)));
}

std::int64_t Optimizer::updates() const {
  const detail::EagerScope eager;
  return state_->iterations.value().item<std::int64_t>() / state_->options.gradient_accumulation_steps.value_or(1);
}

const Variable& Optimizer::iterations() const { return state_->iterations; }
const std::vector<std::string>& Optimizer::slot_names() const { return state_->slot_names; }
const Variables& Optimizer::shared_state() const { return state_->shared; }
const OptimizerOptions& Optimizer::common_options() const { return state_->options; }

void Optimizer::exclude_from_weight_decay(const Variables& variables) const {
  if (built()) throw StateError("{}: exclude variables from weight decay before the optimizer is built", name());
  state_->undecayed.insert(state_->undecayed.end(), variables.begin(), variables.end());
  for (const Variable& variable : variables) state_->undecayed_ids.insert(variable.id());
}

void Optimizer::exclude_names_from_weight_decay(const std::vector<std::string>& names) const {
  exclude_from_weight_decay({});
  state_->undecayed_names.insert(state_->undecayed_names.end(), names.begin(), names.end());
}

Variables Optimizer::variables() const {
  const std::lock_guard guard(state_->slots_mutex);
  return variables(state_->weights);
}

Variables Optimizer::variables(const Variables& weights) const {
  const std::lock_guard guard(state_->slots_mutex);
  build(weights);
  Variables result{state_->iterations};
  result.push_back(state_->learning_rate);
  for (const Variable& weight : weights) result.push_back(state_->slots.at(weight.id()).average);
  for (const Variable& weight : weights) result.push_back(state_->slots.at(weight.id()).accumulator);
  for (const detail::OptimizerState::SlotGroup& group : state_->groups) {
    for (const Variable& weight : weights) {
      for (std::size_t i = group.first; i < group.last; ++i) result.push_back(state_->slots.at(weight.id()).own[i]);
    }
  }
  result.insert(result.end(), state_->shared.begin(), state_->shared.end());
  std::erase_if(result, [](const Variable& variable) { return !variable.defined(); });
  return result;
}

Variable Optimizer::slot(const Variable& weight, std::string_view slot_name) const {
  const std::lock_guard guard(state_->slots_mutex);
  const auto slots = state_->slots.find(weight.id());
  if (slots == state_->slots.end()) throw ValueError("{}: it is not built for '{}'", name(), weight.name());
  const std::vector<std::string>& names = state_->slot_names;
  const auto found = std::find(names.begin(), names.end(), slot_name);
  if (found == names.end()) throw ValueError("{}: it has no slot '{}'", name(), slot_name);
  Variable result = slots->second.own[static_cast<std::size_t>(found - names.begin())];
  if (!result.defined()) throw ValueError("{}: it has no slot '{}' for '{}'", name(), slot_name, weight.name());
  return result;
}

Config Optimizer::config() const {
  const OptimizerOptions& options = state_->options;
  using Optional = OptionCodec<std::optional<double>>;
  using Count = OptionCodec<std::optional<std::int64_t>>;
  Config result = Config::object({
      {"name", options.name},
      {"learning_rate",
       schedules::serialize(options.learning_rate.is_schedule() ? options.learning_rate : learning_rate())},
      {"weight_decay", Optional::write(options.weight_decay)},
      {"clipnorm", Optional::write(options.clipnorm)},
      {"global_clipnorm", Optional::write(options.global_clipnorm)},
      {"clipvalue", Optional::write(options.clipvalue)},
      {"use_ema", options.use_ema},
      {"ema_momentum", options.ema_momentum},
      {"ema_overwrite_frequency", Count::write(options.ema_overwrite_frequency)},
      {"gradient_accumulation_steps", Count::write(options.gradient_accumulation_steps)},
  });
  if (options.decay != 0) result.set("decay", options.decay);
  if (state_->ema_includes_start) result.set("ema_includes_start", true);
  return result;
}

}  // namespace tinyml
