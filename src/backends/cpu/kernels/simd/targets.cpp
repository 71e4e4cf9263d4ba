#include "backends/cpu/kernels/simd/targets.hpp"

#include <atomic>
#include <cstdint>
#include <vector>

#include "backends/cpu/kernels/simd/instruction_sets.hpp"

namespace tinyml::kernels {
namespace {

std::string_view instruction_set_name(std::int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_AVX2) return "avx2";
  if (target == HWY_SSE4) return "sse4";
  return target == HWY_SCALAR || target == HWY_EMU128 ? "portable" : "neon";
}

constinit std::atomic<std::size_t> active_index = 0;

}  // namespace

std::span<const InstructionSet> usable_instruction_sets() {
  static const std::vector<InstructionSet>* const sets = [] {
    auto* const found = new std::vector<InstructionSet>();
    // In Highway, the best is the lowest bit.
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

const InstructionSet& active_instruction_set() {
  return usable_instruction_sets()[active_index.load(std::memory_order_relaxed)];
}

bool activate_instruction_set(std::size_t index) { return active_index.exchange(index) != index; }

std::size_t dispatch_index() { return active_instruction_set().dispatch_index; }

}  // namespace tinyml::kernels
