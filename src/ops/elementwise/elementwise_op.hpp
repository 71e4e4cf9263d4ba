// The one op behind every primitive elementwise function.
#pragma once
#include <string_view>

#include "ops/axis_rules.hpp"
#include "ops/elementwise/elementwise_table.hpp"
#include "tinyml/core/op.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml::detail {

/// Its inputs broadcast, and have one dtype, apart from the bool condition of `where`. The public functions promote.
struct Elementwise {
  using Function = ElementFunction;

  Function function = Function::add;
  DType cast_to = DType::float32;  ///< For `Function::cast` alone.

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] OpTraits traits() const;
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return in_parts(broadcast_rules(inputs)); }
};

/// The row of an op's function; null if it is no elementwise op.
[[nodiscard]] inline const ElementRow* element_row_of(const Op& op) {
  const auto* found = op.as<Elementwise>();
  return found == nullptr ? nullptr : &row_of(found->function);
}

/// Applies a primitive to inputs that already have the right dtypes.
[[nodiscard]] Tensor elementwise(Elementwise::Function function, TensorSpan inputs, const CallSite& site = {});

}  // namespace tinyml::detail
