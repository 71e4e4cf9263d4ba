#include "tinyml/core/variable.hpp"

#include <array>

#include "core/fork.hpp"
#include "core/hooks.hpp"
#include "core/per_thread.hpp"
#include "core/recording.hpp"
#include "core/scope_stack.hpp"
#include "core/variable_data.hpp"

namespace tinyml {
namespace {

struct RecentReads {
  std::array<std::weak_ptr<detail::VariableData>, 8> variables;
  std::size_t count = 0;
};

RecentReads& recent_reads() { return detail::per_thread<RecentReads>(); }

}  // namespace

Variable detail::VariableAccess::recently_read_as(const Tensor& tensor) {
  for (const std::weak_ptr<VariableData>& read : recent_reads().variables) {
    Variable variable;
    variable.data_ = read.lock();
    if (variable.defined() && id_of(variable.data_->load()) == id_of(tensor)) return variable;
  }
  return {};
}

Variable::Variable(const Tensor& initial, const VariableOptions& options, SourceLocation location) {
  if (!initial.has_value()) {
    throw TraceError("the variable '{}' needs an initial value, but got a traced or symbolic tensor; make it first",
                     options.name);
  }
  data_ = std::make_shared<detail::VariableData>(initial);
  data_->name = NameScope::path(options.name);
  detail::label_tensor(data_->load(), data_->name);
  data_->leaf_name = options.name;
  data_->owner = options.owner;
  data_->frames = detail::ScopeStack::frames(location);
  set_trainable(options.trainable);
}

const std::string& Variable::name() const { return detail::VariableAccess::data(*this).name; }
const TensorSpec& Variable::spec() const { return detail::VariableAccess::data(*this).spec; }
bool Variable::trainable() const { return detail::VariableAccess::data(*this).trainable; }
std::uint64_t Variable::version() const { return detail::VariableAccess::data(*this).version; }

void Variable::set_trainable(bool trainable) const {
  detail::VariableAccess::data(*this).trainable = trainable && is_floating(dtype());
}

Tensor Variable::value() const {
  const detail::VariableData& data = detail::VariableAccess::data(*this);
  const detail::Modes& modes = detail::modes();
  const detail::ForkGuard fork_guard;
  Tensor value = modes.tracer != nullptr ? modes.tracer->read(*this) : data.load();
  if (modes.tracer == nullptr) {
    RecentReads& reads = recent_reads();
    reads.variables[reads.count++ % reads.variables.size()] = data_;
  }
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
  if (detail::Tracer* const tracer = detail::modes().tracer) {
    tracer->assign(*this, value);
  } else {
    data_->store(detail::owned_alias(value));
  }
}

}  // namespace tinyml
