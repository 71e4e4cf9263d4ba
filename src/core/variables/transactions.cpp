#include "core/variables/transactions.hpp"

#include <mutex>
#include <utility>

namespace tinyml::detail {
namespace {

constinit SpinLock commit_lock;
constinit std::atomic<Commit::Count> commit_count = 0;
constinit thread_local ThreadValues* innermost_values = nullptr;

}  // namespace

Commit::Commit() {
  commit_lock.lock();
  commit_count.store(commit_count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

Commit::~Commit() {
  ++commit_count;
  commit_lock.unlock();
  commit_count.notify_all();
}

Commit::Count Commit::count() { return commit_count.load(std::memory_order_acquire); }
void Commit::wait_for_next(Count seen) { commit_count.wait(seen); }

ThreadValues::ThreadValues(bool takes_assignments)
    : takes_assignments_(takes_assignments), outer_(std::exchange(innermost_values, this)) {}
ThreadValues::~ThreadValues() { innermost_values = outer_; }

ThreadValues::Share::Share(ThreadValues* values) : own_(std::exchange(innermost_values, values)) {}
ThreadValues::Share::~Share() { innermost_values = own_; }

ThreadValues* ThreadValues::innermost() {
  if (innermost_values != nullptr) innermost_values->shared_ = true;
  return innermost_values;
}

const VariableData::State* ThreadValues::find(const VariableData& variable) {
  for (const ThreadValues* values = innermost_values; values != nullptr; values = values->outer_) {
    const auto found = values->entries_.find(&variable);
    if (found != values->entries_.end() && found->second.state.defined()) return &found->second.state;
  }
  return nullptr;
}

bool ThreadValues::take(VariableData& variable, VariableData::State& state) {
  ThreadValues* taker = nullptr;
  for (ThreadValues* values = innermost_values; values != nullptr; values = values->outer_) {
    if (values->takes_assignments_) {
      taker = values;
    } else if (const auto found = values->entries_.find(&variable); found != values->entries_.end()) {
      found->second.state = {};
    }
  }
  if (taker == nullptr) return false;
  Entry& entry = taker->entries_[&variable];
  entry.variable = VariableAccess::wrap(variable.origin->variable.lock());
  std::swap(entry.state, state);
  return true;
}

bool ThreadValues::replace(const VariableData& variable, const VariableData::State& state) {
  for (const ThreadValues* values = innermost_values; values != nullptr; values = values->outer_) {
    if (values->takes_assignments_ || values->shared_) return false;
  }
  for (ThreadValues* values = innermost_values; values != nullptr; values = values->outer_) {
    const auto found = values->entries_.find(&variable);
    if (found != values->entries_.end() && found->second.state.defined() &&
        found->second.state.version == state.version)
      found->second.state = state;
  }
  return true;
}

VariableSnapshot::VariableSnapshot(std::span<const Variable> variables) : ThreadValues(false) {
  entries_.reserve(variables.size());
  for (const Variable& variable : variables) {
    const VariableData& data = VariableAccess::data(variable);
    if (find(data) == nullptr) entries_.try_emplace(&data, Entry{variable});
  }
  for (Commit::Count seen = Commit::count(); !try_to_fill(); seen = Commit::count()) {
    const ForkGuard fork_guard;
    for (auto& [data, entry] : entries_) {
      entry.state = {};
      data->expect_readers();
    }
    Commit::wait_for_next(seen);
  }
}

bool VariableSnapshot::try_to_fill() {
  if (entries_.empty()) return true;
  const ForkGuard fork_guard;
  const std::lock_guard guard(commit_lock);
  for (auto& [data, entry] : entries_) {
    entry.state = data->shared_state();
    if (!entry.state.defined()) return false;
  }
  return true;
}

JointAssignment::~JointAssignment() {
  if (entries_.empty()) return;
  const Commit commit;
  for (auto& [data, entry] : entries_) VariableAccess::data(entry.variable).publish(entry.state, commit);
}

}  // namespace tinyml::detail
