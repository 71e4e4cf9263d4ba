// The instruction sets that this processor and build have, and which of them the kernels use.
#pragma once
#include <cstddef>
#include <span>
#include <string_view>

namespace tinyml::kernels {

struct InstructionSet {
  std::string_view name;
  std::size_t dispatch_index;
};

/// Best first.
[[nodiscard]] std::span<const InstructionSet> usable_instruction_sets();
[[nodiscard]] const InstructionSet& active_instruction_set();
/// By its place among the usable ones. Returns whether that is a change.
bool activate_instruction_set(std::size_t index);

}  // namespace tinyml::kernels
