#include "kernels/targets.hpp"

#include <atomic>
#include <cstdint>

#include "core/settings.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml {
namespace {

struct InstructionSet {
  std::string_view name;
  std::size_t dispatch_index;
};

std::string_view instruction_set_name(std::int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_AVX2) return "avx2";
  if (target == HWY_SSE4) return "sse4";
  return target == HWY_SCALAR || target == HWY_EMU128 ? "portable" : "neon";
}

/// Best first, which in Highway is the lowest bit.
const std::vector<InstructionSet>& usable_instruction_sets() {
  static const std::vector<InstructionSet>* const sets = [] {
    auto* const found = new std::vector<InstructionSet>();
    for (std::int64_t rest = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET; rest != 0; rest &= rest - 1) {
      const std::int64_t target = rest & -rest;
      hwy::ChosenTarget chosen;
      chosen.Update(target);
      const std::string_view name = instruction_set_name(target);
      if (found->empty() || found->back().name != name) found->push_back({name, chosen.GetIndex()});
    }
    return found;
  }();
  return *sets;
}

constinit std::atomic<std::size_t> chosen_instruction_set = 0;

}  // namespace

std::size_t kernels::dispatch_index() {
  return usable_instruction_sets()[chosen_instruction_set.load(std::memory_order_relaxed)].dispatch_index;
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : usable_instruction_sets()) names.emplace_back(set.name);
  return names;
}

std::string instruction_set() { return std::string(usable_instruction_sets()[chosen_instruction_set].name); }

void set_instruction_set(std::string_view name) {
  const std::vector<InstructionSet>& sets = usable_instruction_sets();
  std::string known;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    if (sets[i].name == name) {
      if (chosen_instruction_set.exchange(i) != i) detail::advance_settings_epoch();
      return;
    }
    known += fmt::format("{}{}", i == 0 ? "" : ", ", sets[i].name);
  }
  throw ValueError("set_instruction_set: this processor and build have {}, got '{}'", known, name);
}

}  // namespace tinyml
