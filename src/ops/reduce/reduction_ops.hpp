// The op behind the reductions, for graph passes that look for one.
#pragma once
#include <cstdint>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

struct ReduceOp {
  enum class Kind : std::uint8_t { sum, mean, prod, max, min, any, all, argmax, argmin };

  Kind kind = Kind::sum;
  Axes axes{};  ///< As given: empty for all, and negative from the end.
  bool keepdims = false;

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] OpTraits traits() const { return {.no_gradient = kind >= Kind::any}; }
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] bool has_kernel(SpecSpan /*inputs*/) const { return true; }
  [[nodiscard]] std::int64_t scratch_bytes(SpecSpan inputs, Workers workers) const;
  void run(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;

  /// The reduced axes of an input of this rank, in order and none negative.
  [[nodiscard]] Axes reduced_axes(int rank) const;
};

}  // namespace tinyml::detail
