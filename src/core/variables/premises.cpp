#include "core/variables/premises.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace tinyml::detail {
namespace {

constinit std::atomic<std::uint64_t> setting_changes = 0;
constinit thread_local Premises::Collector* premise_collector = nullptr;

}  // namespace

void Setting::rely_on() const {
  if (premise_collector != nullptr) premise_collector->cells_.try_emplace(cell_, *cell_);
}

bool Setting::is_on() const {
  rely_on();
  return *cell_ != 0;
}

void Setting::set(bool on) const {
  rely_on();
  const std::uint64_t value = on ? 1 : 0;
  if (cell_->exchange(value) != value) ++setting_changes;
}

void Setting::advance() const {
  if (premise_collector != nullptr) premise_collector->builds_ = true;
  ++*cell_;
  ++setting_changes;
}

Premises::Collector::Collector() : outer_(std::exchange(premise_collector, this)) {}
Premises::Collector::~Collector() { premise_collector = outer_; }

Premises Premises::Collector::finish() const {
  Premises result;
  result.premises_.reserve(cells_.size());
  for (const auto& [cell, first] : cells_) result.premises_.push_back({cell, builds_ ? cell->load() : first});
  result.checked_at_ = std::numeric_limits<std::uint64_t>::max();
  return result;
}

bool Premises::hold() const {
  const std::uint64_t now = setting_changes.load(std::memory_order_acquire);
  if (std::exchange(checked_at_, now) != now) {
    held_ = std::ranges::all_of(premises_, [](const Premise& premise) { return *premise.cell == premise.value; });
  }
  return held_;
}

}  // namespace tinyml::detail
