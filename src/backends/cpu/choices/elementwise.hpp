// Elementwise ops as instructions of the kernel's programs.
#pragma once
#include <optional>

#include "backends/cpu/kernels/elementwise/elementwise.hpp"
#include "ops/elementwise/elementwise_op.hpp"

namespace tinyml::detail::cpu {

/// The op as an instruction on the given slots, if float32 computes it exactly. `input` is its last input's dtype.
[[nodiscard]] std::optional<kernels::Instruction> instruction_for(const Elementwise& op, DType input,
                                                                  std::array<std::uint8_t, 3> arguments);

}  // namespace tinyml::detail::cpu
