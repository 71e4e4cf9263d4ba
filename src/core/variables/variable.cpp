#include "tinyml/core/variable.hpp"

#include "core/hooks.hpp"
#include "core/scope_stack.hpp"
#include "core/variables/transactions.hpp"
#include "core/variables/variable_data.hpp"
#include "core/variables/variable_log.hpp"
#include "platform/fork.hpp"
#include "recording/recording.hpp"

namespace tinyml {

Variable::Variable(const Tensor& initial, const VariableOptions& options, SourceLocation location) {
  if (!initial.has_value()) {
    throw TraceError("the variable '{}' needs an initial value, but got a traced or symbolic tensor; make it first",
                     options.name);
  }
  data_ = detail::VariableData::make(initial, NameScope::path(options.name),
                                     options.trainable && is_floating(initial.dtype()));
  data_->leaf_name = options.name;
  data_->owner = options.owner;
  data_->frames = detail::ScopeStack::frames(location);
}

const std::string& Variable::name() const { return detail::VariableAccess::data(*this).origin->name; }
const TensorSpec& Variable::spec() const { return detail::VariableAccess::data(*this).spec; }
bool Variable::trainable() const { return detail::VariableAccess::data(*this).origin->trainable.is_on(); }
std::uint64_t Variable::version() const { return detail::VariableAccess::data(*this).version(); }

void Variable::set_trainable(bool trainable) const {
  detail::VariableAccess::data(*this).origin->trainable.set(trainable && is_floating(dtype()));
}

Tensor Variable::value() const {
  const detail::VariableData& data = detail::VariableAccess::data(*this);
  const detail::Modes& modes = detail::modes();
  const detail::ForkGuard fork_guard;
  Tensor value = modes.tracer != nullptr ? modes.tracer->read(*this) : data.load();
  detail::VariableLog::add_read(*this);
  if (modes.recording != nullptr) modes.recording->add_read(*this, value);
  for (detail::TapeHook* tape = modes.tape; tape != nullptr; tape = tape->outer) tape->record_read(*this, value);
  return value;
}

void Variable::assign(const Tensor& value) const {
  if (value.shape() != shape()) {
    throw ShapeError("assign: the variable '{}' has the shape {}, got {}", name(), shape(), value.shape());
  }
  if (value.dtype() != dtype()) {
    throw TypeError("assign: the variable '{}' holds {}, got {}", name(), dtype(), value.dtype());
  }
  detail::VariableLog::add_assignment(*this);
  if (detail::Tracer* const tracer = detail::modes().tracer) {
    tracer->assign(*this, value);
  } else {
    Tensor held = detail::owned_alias(value);
    const detail::Commit commit;
    held = data_->store(std::move(held), commit);
  }
}

void detail::constrain(const Variable& variable) {
  VariableData& data = VariableAccess::data(variable);
  const std::shared_ptr<const WeightProjection> constraint = data.constraint.lock();
  if (constraint == nullptr) return;
  const NameScope scope(variable.name() + "_constraint");
  const Tensor value = variable.value();
  if (id_of(value) == data.constrained_id && data.version() == data.constrained_version) return;
  variable.assign((*constraint)(value));
  data.constrained_id = id_of(variable.value());
  data.constrained_version = data.version();
}

}  // namespace tinyml
