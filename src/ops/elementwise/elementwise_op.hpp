// The one op behind every primitive elementwise function.
#pragma once
#include <array>
#include <optional>
#include <string_view>

#include "backends/cpu/kernels/elementwise/elementwise.hpp"
#include "ops/axis_rules.hpp"
#include "tinyml/core/op.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml::detail {

/// Its inputs broadcast, and have one dtype, apart from the bool condition of `where`. The public functions promote.
struct Elementwise {
  using Function = kernels::ElementFunction;

  Function function = Function::add;
  DType cast_to = DType::float32;  ///< For `Function::cast` alone.

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] OpTraits traits() const;
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  void reference(const KernelCall& call) const;
  void run(const KernelCall& call) const;
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  [[nodiscard]] static bool can_overwrite(std::size_t /*input*/) { return true; }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return in_parts(broadcast_rules(inputs)); }

  /// This op as an instruction on the given slots, if float32 computes it exactly. `input` is its last input's dtype.
  [[nodiscard]] std::optional<kernels::Instruction> instruction(DType input,
                                                                std::array<std::uint8_t, 3> arguments = {}) const;
};

/// Applies a primitive to inputs that already have the right dtypes.
[[nodiscard]] Tensor elementwise(Elementwise::Function function, TensorSpan inputs, const CallSite& site = {});

}  // namespace tinyml::detail
