// Cloning a layer: it is made again from its options, built, and given the values of the original.
#include <unordered_map>

#include "core/variables/transactions.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/weights/lora_layers.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/layers/detail/table_holder.hpp"

namespace tinyml {
namespace {

using detail::LayerAccess;
using detail::LayerState;

/// What one outermost `clone` has copied so far, so that whatever was shared stays shared within the clone.
class CloneSession {
 public:
  CloneSession() { current = this; }
  CloneSession(const CloneSession&) = delete;
  CloneSession& operator=(const CloneSession&) = delete;
  ~CloneSession() { current = nullptr; }

  LayerHandle clone(const Layer& original) {
    if (const auto found = layers_.find(&original); found != layers_.end()) return found->second;
    LayerHandle copy = LayerAccess::remake(original);
    copy_layer(original, copy);
    return copy;
  }

  Variable clone(const Variable& original) {
    Variable& copy = variables_[original.id()];
    if (!copy.defined()) copy = Variable(original, {.name = original.name(), .trainable = original.trainable()});
    return copy;
  }

  static inline constinit thread_local CloneSession* current = nullptr;

 private:
  void copy_layer(const Layer& original, const LayerHandle& copy) {
    const auto [known, added] = layers_.try_emplace(&original, copy);
    if (&original == &*copy || (!added && known->second == copy)) return;
    const LayerState& from = LayerAccess::state(original);
    LayerState& to = LayerAccess::state(*copy);
    copy_settings(original, *copy);
    if (from.built && !to.built) copy->output_specs(from.build_specs);
    detail::match_lora(original, *copy);

    if (from.weights.size() != to.weights.size() || from.state_variables.size() != to.state_variables.size() ||
        from.sublayers.size() != to.sublayers.size()) {
      throw StateError("{}: cannot be cloned: made again from its options, it has other weights or layers", from.name);
    }
    for (std::size_t i = 0; i < from.weights.size(); ++i) {
      const Variable& weight = from.weights[i].variable;
      if (!from.weights[i].adopted || weight.id() != to.weights[i].variable.id()) continue;
      throw StateError(
          "{}: cannot be cloned, as the copy would train the same variable '{}'; make it with `add_weight`, or not "
          "trainable",
          from.name, weight.name());
    }
    to.trainable.set(from.trainable.is_on());
    for (std::size_t i = 0; i < from.weights.size(); ++i) copy_value(from.weights[i].variable, to.weights[i].variable);
    for (std::size_t i = 0; i < from.state_variables.size(); ++i) {
      copy_value(from.state_variables[i], to.state_variables[i]);
    }
    for (std::size_t i = 0; i < from.sublayers.size(); ++i) copy_layer(*from.sublayers[i].layer, to.sublayers[i].layer);
  }

  /// What must be set before the weights are made, also in the layers that the constructor made.
  static void copy_settings(const Layer& original, Layer& copy) {
    const LayerState& from = LayerAccess::state(original);
    LayerState& to = LayerAccess::state(copy);
    to.activity_regularizer = from.activity_regularizer;
    to.penalizes_frozen_weights = from.penalizes_frozen_weights;
    to.mask_dialect = from.mask_dialect;
    if (auto* const holder = dynamic_cast<detail::TableHolder*>(&copy))
      holder->copy_table(dynamic_cast<const detail::TableHolder&>(original));
    if (to.built) return;
    to.name = from.name;
    to.dtype = from.dtype;
    for (std::size_t i = 0; i < from.sublayers.size() && i < to.sublayers.size(); ++i) {
      copy_settings(*from.sublayers[i].layer, *to.sublayers[i].layer);
    }
  }

  void copy_value(const Variable& original, const Variable& copy) {
    copy.assign(original);
    copy.set_trainable(original.trainable());
    variables_.try_emplace(original.id(), copy);
  }

  std::unordered_map<const Layer*, LayerHandle> layers_;
  std::unordered_map<const void*, Variable> variables_;
  detail::EagerScope eager_;
  SkipInitializers skip_;
};

}  // namespace

Variable detail::cloned_variable(const Variable& original) { return CloneSession::current->clone(original); }

LayerHandle LayerHandle::clone() const {
  if (CloneSession::current != nullptr) return CloneSession::current->clone(**this);
  const detail::VariableSnapshot snapshot(detail::all_variables_of(**this));
  CloneSession session;
  return session.clone(**this);
}

LayerHandle Layer::remake(detail::Internal /*only*/) const {
  if (state_->recipe == nullptr) throw StateError("{}: cannot be cloned, as it was not made by `make`", name());
  return state_->recipe->remake(state_->location);
}

}  // namespace tinyml
