#include "core/variables/variable_data.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/variables/transactions.hpp"

namespace tinyml::detail {
namespace {

const void* this_thread_tag() {
  static constinit thread_local char tag = 0;
  return &tag;
}

}  // namespace

std::shared_ptr<VariableData> VariableData::make(const Tensor& initial, std::string name, bool trainable) {
  std::shared_ptr<VariableData> data = std::make_shared<VariableData>();
  data->spec = initial.spec();
  data->origin = std::make_shared<const Origin>(Origin{data, std::move(name), Setting(trainable ? 1 : 0)});
  data->value_ = owned_alias(initial);
  data->serial = id_of(data->value_);
  data->mark_as_value(data->value_);
  return data;
}

Tensor VariableData::load() const {
  for (;;) {
    const Commit::Count seen = Commit::count();
    if (Tensor value = try_load(); value.defined()) return value;
    expect_readers();
    Commit::wait_for_next(seen);
  }
}

Tensor VariableData::try_load() const {
  const State* const own = ThreadValues::find(*this);
  return own != nullptr ? own->value : shared_state().value;
}

std::uint64_t VariableData::version() const {
  const State* const own = ThreadValues::find(*this);
  return own != nullptr ? own->version : version_.load(std::memory_order_acquire);
}

Tensor VariableData::store(Tensor value, const Commit& commit) {
  mark_as_value(value);
  State state{std::move(value), version() + 1};
  if (!ThreadValues::take(*this, state)) publish(state, commit);
  return std::move(state.value);
}

bool VariableData::begin_update(const Tensor& held) {
  const std::lock_guard guard(lock_);
  if (updates_out_of_place_ > 0) {
    --updates_out_of_place_;
    return false;
  }
  if (!TensorAccess::are_sole_owners(value_, held)) return false;
  updating_thread_.store(this_thread_tag(), std::memory_order_relaxed);
  return true;
}

void VariableData::end_update(const Commit& /*commit*/) {
  version_.store(version_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  updating_thread_.store(nullptr, std::memory_order_release);
}

void VariableData::abandon_update() {
  const Commit wakes_readers;
  updating_thread_.store(nullptr, std::memory_order_release);
}

VariableData::State VariableData::shared_state() const {
  const std::lock_guard guard(lock_);
  const void* const updating = updating_thread_.load(std::memory_order_acquire);
  if (updating != nullptr && updating != this_thread_tag()) return {};
  return {value_, version_.load(std::memory_order_acquire)};
}

void VariableData::expect_readers() const {
  constexpr int updates_spared = 256;
  const std::lock_guard guard(lock_);
  updates_out_of_place_ = updates_spared;
}

void VariableData::mark_as_value(const Tensor& value) const {
  label_tensor(value, origin->name);
  TensorData& data = TensorAccess::unshared_data(value);
  data.origin = origin;
  data.is_variable_value = true;
}

void VariableData::publish(State& state, const Commit& /*commit*/) {
  const std::lock_guard guard(lock_);
  std::swap(value_, state.value);
  version_.store(std::max(state.version, version_.load(std::memory_order_relaxed) + 1), std::memory_order_release);
}

}  // namespace tinyml::detail
