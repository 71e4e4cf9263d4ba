// The public choice of an instruction set. It is declared in `core`, which may not include the kernels.
#include "backends/cpu/kernels/simd/instruction_sets.hpp"

#include "runtime/settings.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml {

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const kernels::InstructionSet& set : kernels::usable_instruction_sets()) names.emplace_back(set.name);
  return names;
}

std::string instruction_set() { return std::string(kernels::active_instruction_set().name); }

void set_instruction_set(std::string_view name) {
  const std::span sets = kernels::usable_instruction_sets();
  std::string known;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    if (sets[i].name == name) {
      if (kernels::activate_instruction_set(i)) detail::advance_settings_epoch();
      return;
    }
    known += fmt::format("{}{}", i == 0 ? "" : ", ", sets[i].name);
  }
  throw ValueError("set_instruction_set: this processor and build have {}, got '{}'", known, name);
}

}  // namespace tinyml
