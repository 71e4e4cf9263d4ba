// A layer's name, weights and sublayers. Calls are in `layer_call.cpp`.
#include <map>
#include <unordered_set>
#include <utility>

#include "core/variables/origin.hpp"
#include "core/variables/transactions.hpp"
#include "layers/base/layer_state.hpp"
#include "support/lists.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml {
namespace {

using detail::LayerAccess;
using detail::LayerState;
using detail::LayerWeight;

constinit thread_local bool initializers_skipped = false;

struct NameCounts {
  std::mutex mutex;
  std::map<std::string, std::int64_t, std::less<>> counts;
};

NameCounts& name_counts() {
  static NameCounts& counts = *new NameCounts();  // Never destroyed, since a static destructor may make layers.
  return counts;
}

/// The state of the layer, and that of each layer inside it.
std::vector<LayerState*> states_within(const Layer& layer) {
  std::vector<LayerState*> states{&LayerAccess::state(layer)};
  for (const LayerHandle& inner : layer.nested_layers()) states.push_back(&LayerAccess::state(*inner));
  for (const LayerState* state : states) state->structure.rely_on();
  return states;
}

/// Visits each weight once, in Keras's order.
void for_each_weight(const Layer& layer, FunctionRef<void(const LayerState&, const LayerWeight&)> visit) {
  std::unordered_set<const void*> seen;
  for (const LayerState* state : states_within(layer)) {
    for (const LayerWeight& weight : state->weights) {
      if (seen.insert(weight.variable.id()).second) visit(*state, weight);
    }
  }
}

/// A variable that is made outside the layer's own call still gets the layer's name.
std::string_view missing_scope(const Layer& layer) {
  return detail::current_layer() == &layer ? std::string_view() : std::string_view(layer.name());
}

}  // namespace

std::string detail::automatic_name(std::string_view kind) {
  NameCounts& names = name_counts();
  const std::lock_guard guard(names.mutex);
  const std::int64_t earlier = names.counts[std::string(kind)]++;
  return earlier == 0 ? std::string(kind) : fmt::format("{}_{}", kind, earlier);
}

Variables detail::all_variables_of(const Layer& layer) {
  Variables all = layer.weights();
  for (const Variable& variable : layer.state_variables()) all.push_back(variable);
  return all;
}

void reset_layer_names() {
  NameCounts& names = name_counts();
  const std::lock_guard guard(names.mutex);
  names.counts.clear();
}

SkipInitializers::SkipInitializers() : outer_(std::exchange(initializers_skipped, true)) {}
SkipInitializers::~SkipInitializers() { initializers_skipped = outer_; }

std::shared_ptr<Layer> detail::adopt_layer(Layer* layer, const Recipe* recipe, SourceLocation location) {
  LayerState& state = LayerAccess::state(*layer);
  state.recipe.reset(recipe);
  state.location = location;
  return std::shared_ptr<Layer>(layer);
}

Layer& LayerHandle::operator*() const {
  if (!defined()) throw StateError("the handle is undefined: it was never given a layer or a model");
  return *layer_;
}

void LayerHandle::throw_other_class() const {
  throw TypeError("'{}' is a {}, which is not the class that was asked for", layer_->name(), layer_->class_name());
}

Layer::Layer(std::string_view kind, std::string_view name, bool trainable) : state_(std::make_unique<LayerState>()) {
  if (name.empty()) state_->automatic_kind = kind.empty() ? "layer" : kind;
  state_->name = name.empty() ? detail::automatic_name(state_->automatic_kind) : std::string(name);
  state_->trainable.set(trainable);
}

Layer::~Layer() = default;

const std::string& Layer::name() const { return state_->name; }
DType Layer::dtype() const { return state_->dtype; }
bool Layer::built() const { return state_->built; }
const Shapes& Layer::build_shapes() const { return state_->build_shapes; }
bool Layer::trainable() const { return state_->trainable.is_on(); }
const std::vector<Sublayer>& Layer::sublayers() const { return state_->sublayers; }
void Layer::retrace() { state_->structure.advance(); }

const Regularizer& Layer::activity_regularizer() const {
  state_->penalties.rely_on();
  return state_->activity_regularizer;
}

void Layer::set_activity_regularizer(Regularizer regularizer) {
  state_->activity_regularizer = std::move(regularizer);
  state_->penalties.advance();
}

bool Layer::penalizes_frozen_weights() const {
  state_->penalties.rely_on();
  return state_->penalizes_frozen_weights;
}

void Layer::set_penalizes_frozen_weights(bool penalizes) {
  if (std::exchange(state_->penalizes_frozen_weights, penalizes) != penalizes) state_->penalties.advance();
}

void Layer::set_supports_masking(bool supports) {
  if (std::exchange(state_->supports_masking, supports) != supports) retrace();
}

void Layer::set_autocast(bool autocast) {
  if (std::exchange(state_->autocast, autocast) != autocast) retrace();
}

void Layer::set_name(std::string_view name) {
  if (name == state_->name) return;
  if (name.empty()) throw ValueError("{}: a layer's name may not be empty", state_->name);
  if (built()) throw StateError("{}: cannot be renamed '{}', as it is built already", state_->name, name);
  state_->name = name;
  state_->automatic_kind.clear();
}

void Layer::set_dtype(DType dtype) {
  if (!is_floating(dtype)) throw TypeError("{}: a layer's dtype must be float32 or float64, got {}", name(), dtype);
  const std::vector<LayerState*> states = states_within(*this);
  for (const LayerState* state : states) {
    if (state->built && state->dtype != dtype) {
      throw StateError("{}: cannot become {}, as it is built with {} already", state->name, dtype, state->dtype);
    }
  }
  for (LayerState* state : states) state->dtype = dtype;
}

void Layer::set_trainable(bool trainable) {
  for (LayerState* state : states_within(*this)) {
    state->trainable.set(trainable);
    for (const LayerWeight& weight : state->weights) {
      if (weight.options.trainable) weight.variable.set_trainable(trainable);
    }
  }
}

std::vector<LayerHandle> Layer::nested_layers() const {
  std::vector<LayerHandle> layers;
  std::vector<const LayerHandle*> pending;
  std::unordered_set<const Layer*> seen{this};
  const auto push_children = [&](const Layer& parent) {
    for (auto child = parent.sublayers().rbegin(); child != parent.sublayers().rend(); ++child) {
      pending.push_back(&child->layer);
    }
  };
  push_children(*this);
  while (!pending.empty()) {
    const LayerHandle& layer = *pending.back();
    pending.pop_back();
    if (!seen.insert(&*layer).second) continue;
    layers.push_back(layer);
    push_children(*layer);
  }
  return layers;
}

void Layer::add_sublayer(Sublayer sublayer) {
  Layer& inner = *sublayer.layer;
  if (&inner == this) throw ValueError("{}: a layer cannot be inside itself", name());
  if (!trainable()) inner.set_trainable(false);
  if (dtype() != DType::float32 && !inner.built()) inner.set_dtype(dtype());
  state_->sublayers.push_back(std::move(sublayer));
  retrace();
}

const Variables Layer::weights() const {
  Variables result;
  for_each_weight(*this, [&](const LayerState&, const LayerWeight& weight) { result.push_back(weight.variable); });
  return result;
}

const Variables Layer::trainable_weights() const {
  Variables result = weights();
  std::erase_if(result, [&](const Variable& weight) { return !trainable() || !weight.trainable(); });
  return result;
}

const Variables Layer::non_trainable_weights() const {
  Variables result = weights();
  std::erase_if(result, [&](const Variable& weight) { return trainable() && weight.trainable(); });
  return result;
}

const Variables Layer::own_weights() const { return detail::transformed(state_->weights, &LayerWeight::variable); }

Variables Layer::state_variables() const {
  Variables result;
  for (const LayerState* state : states_within(*this)) {
    result.insert(result.end(), state->state_variables.begin(), state->state_variables.end());
  }
  return result;
}

std::int64_t Layer::count_params() const {
  if (!built()) throw StateError("{}: has no parameters yet, as it is not built; build it or call it first", name());
  std::int64_t count = 0;
  for (const Variable& weight : weights()) count += weight.size();
  return count;
}

const Tensors Layer::get_weights() const {
  const Variables all = weights();
  const detail::VariableSnapshot snapshot(all);
  return detail::transformed(all, [](const Variable& weight) { return detail::without_origin(weight); });
}

void Layer::set_weights(TensorSpan values) {
  const Variables all = weights();
  if (all.size() != values.size()) {
    if (!built()) throw StateError("{}: set_weights: it is not built yet; build it or call it first", name());
    throw ValueError("{}: set_weights: expected {} tensors, got {}", name(), all.size(), values.size());
  }
  Tensors converted;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (values[i].shape() != all[i].shape()) {
      throw ShapeError("{}: set_weights: '{}' has the shape {}, got {}", name(), all[i].name(), all[i].shape(),
                       values[i].shape());
    }
    converted.push_back(values[i].dtype() == all[i].dtype() ? values[i] : cast(values[i], all[i].dtype()));
  }
  const detail::JointAssignment together;
  for (std::size_t i = 0; i < all.size(); ++i) all[i].assign(converted[i]);
}

Tensors Layer::weight_penalties() const {
  Tensors penalties;
  for_each_weight(*this, [&](const LayerState& owner, const LayerWeight& weight) {
    if (!weight.options.regularizer.defined()) return;
    owner.penalties.rely_on();
    if (!owner.penalizes_frozen_weights && !(trainable() && weight.variable.trainable())) return;
    const NameScope scope(weight.variable.name() + "_regularizer");
    penalties.push_back(weight.options.regularizer(weight.variable));
  });
  return penalties;
}

void Layer::apply_constraints() const {
  if (!trainable()) return;
  const detail::JointAssignment together;
  for_each_weight(*this, [](const LayerState&, const LayerWeight& weight) {
    if (weight.variable.trainable()) detail::constrain(weight.variable);
  });
}

Variable Layer::add_weight(std::string_view name, const Shape& shape, const Initializer& initializer,
                           const WeightOptions& options) {
  const detail::EagerScope eager;
  const NameScope scope(missing_scope(*this), {.owner = this}, state_->location);
  if (!shape.is_concrete()) throw ShapeError("the weight '{}' needs known sizes, got {}", name, shape);
  const DType type = options.dtype.value_or(dtype());
  Tensor initial = initializers_skipped ? zeros(shape, type) : initializer(shape, type);
  if (initial.shape() != shape) {
    throw ShapeError("the initializer of '{}' must give the shape {}, got {}", name, shape, initial.shape());
  }
  if (initial.dtype() != type) initial = cast(initial, type);
  const VariableOptions described{.name = std::string(name), .trainable = options.trainable, .owner = this};
  return add_weight(Variable(initial, described, state_->location), options);
}

Variable Layer::add_weight(const Variable& weight, const WeightOptions& options) {
  LayerWeight entry{weight, options};
  entry.options.trainable = options.trainable && weight.trainable();
  weight.set_trainable(entry.options.trainable && trainable());
  if (options.constraint.defined()) {
    entry.constraint = std::make_shared<const detail::WeightProjection>(options.constraint);
    detail::VariableAccess::data(weight).constraint = entry.constraint;
  }
  std::vector<LayerWeight>& own = state_->weights;
  const auto first_fixed =
      std::partition_point(own.begin(), own.end(), [](const LayerWeight& w) { return w.options.trainable; });
  const auto place = entry.options.trainable ? first_fixed : own.end();
  own.insert(place, std::move(entry));
  retrace();
  return weight;
}

Variable Layer::add_state(std::string_view name, const Tensor& initial) {
  const NameScope scope(missing_scope(*this), {.owner = this}, state_->location);
  const VariableOptions described{.name = std::string(name), .trainable = false, .owner = this};
  return state_->state_variables.emplace_back(
      detail::VariableAccess::as_state(Variable(initial, described, state_->location)));
}

SeedGenerator Layer::add_seed_generator(std::optional<std::int64_t> seed) {
  const detail::EagerScope eager;
  return SeedGenerator(add_state("seed_generator_state", SeedGenerator(seed).state()));
}

void Layer::require_option(bool valid, std::string_view key, std::string_view expected, const Config& value) const {
  if (!valid) throw ValueError("{}: {} must be {}, got {}", name(), key, expected, value);
}

}  // namespace tinyml
