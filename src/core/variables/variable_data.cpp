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

/// Smaller variables keep their elements beside any packed copy.
constexpr std::int64_t least_freed_bytes = std::int64_t{64} << 10U;
/// A variable that is unpacked more often than this keeps its elements from then on.
constexpr int most_unpackings = 3;

}  // namespace

/// A value that exists only in another layout.
class PackedValue {
 public:
  [[nodiscard]] bool is_read() {
    const ForkGuard fork_guard;
    const std::lock_guard guard(mutex);
    return !latest.expired();
  }

  std::function<Tensor()> unpack;
  std::mutex mutex;
  std::weak_ptr<const TensorData> latest;  ///< What readers share, for as long as one of them holds it.
  Tensor kept;  ///< The same, once the variable has it back. So that is not updated in place while a snapshot has this.
};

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
    if (Tensor value = visible_value(); value.defined()) return value;
    expect_readers();
    Commit::wait_for_next(seen);
  }
}

Tensor VariableData::try_load() const {
  if (!keeps_elements_.load(std::memory_order_relaxed)) keeps_elements_ = true;
  return visible_value();
}

Tensor VariableData::visible_value() const {
  const State* const own = ThreadValues::find(*this);
  State state = own != nullptr ? *own : shared_state();
  return state.packed == nullptr ? std::move(state.value) : unpacked(state.packed);
}

Tensor VariableData::unpacked(const std::shared_ptr<PackedValue>& packed) const {
  const ForkGuard fork_guard;
  const std::lock_guard unpacking(packed->mutex);
  std::shared_ptr<const TensorData> data = packed->latest.lock();
  if (data == nullptr) {
    const Tensor elements = packed->unpack();
    mark_as_value(elements);
    packed->latest = data = std::make_shared<const TensorData>(TensorAccess::data(elements));
    if (++unpackings_ > most_unpackings) keeps_elements_ = true;
  }
  Tensor value = TensorAccess::wrap(std::move(data));
  if (keeps_elements_) {
    packed->kept = value;
    const std::lock_guard guard(lock_);
    if (packed_ == packed) {
      value_ = value;
      packed_ = nullptr;
    }
  }
  return value;
}

bool VariableData::may_free_elements() const { return spec.bytes() >= least_freed_bytes && !keeps_elements_; }

void VariableData::offer_packed(std::uint64_t version, std::function<Tensor()> unpack) {
  if (!may_free_elements()) return;
  // Whoever holds the unpacked elements has the variable's value, which `variable_holding` knows by its id.
  if (const std::shared_ptr<PackedValue> earlier = shared_state().packed; earlier != nullptr && earlier->is_read())
    return;
  std::shared_ptr<PackedValue> packed = std::make_shared<PackedValue>();
  packed->unpack = std::move(unpack);
  if (!ThreadValues::replace(*this, {{}, version, packed})) return;
  Tensor freed;
  {
    const std::lock_guard guard(lock_);
    if (keeps_elements_ || version_ != version) return;
    if (packed_ != nullptr) {
      // Packing it anew, as for another plan, is no sign that the elements are needed.
      if (unpackings_ > 0) --unpackings_;
    } else if (TensorAccess::are_sole_owners(value_, Tensor(value_))) {
      std::swap(value_, freed);
    } else {
      return;
    }
    std::swap(packed_, packed);
  }
  release_for_good(std::move(freed));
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
  if (packed_ != nullptr || !TensorAccess::are_sole_owners(value_, held)) return false;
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
  return {value_, version_.load(std::memory_order_acquire), packed_};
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
  std::swap(packed_, state.packed);
  version_.store(std::max(state.version, version_.load(std::memory_order_relaxed) + 1), std::memory_order_release);
}

}  // namespace tinyml::detail
