// The ops behind `take`, `embedding` and `scatter_add`.
#pragma once
#include <optional>
#include <string_view>

#include "tinyml/core/op.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml::detail {

/// updates, indices and perhaps a base -> the sums. Without a base, they start from zeros.
struct ScatterAddOp {
  static constexpr std::string_view name = "ScatterAdd";
  int axis;
  std::optional<Shape> zeros_shape;  ///< Set if there is no base.

  /// As a gradient, it gets indices that have been checked.
  OpTraits traits() const { return {.checks_values = !zeros_shape}; }
  Config attributes() const {
    return Config::object({{"axis", axis}, {"zeros_shape", zeros_shape ? Config(*zeros_shape) : Config()}});
  }
  TensorSpec infer(SpecSpan inputs) const;
  Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {inputs[0].size()}; }
  AxisRules axis_rules(SpecSpan inputs) const;
  void reference(const KernelCall& call) const;
  Tensors vjp(const Backward& backward) const;
  /// Scatters along the first axis instead.
  Tensors decompose(TensorSpan inputs) const;
};

/// x, indices -> those entries of one axis.
struct GatherOp {
  static constexpr OpTraits traits{.checks_values = true};
  int axis;
  bool is_embedding;

  std::string_view name() const { return is_embedding ? "Embedding" : "Gather"; }
  std::string_view who() const { return is_embedding ? "embedding" : "take"; }
  Config attributes() const { return Config::object({{"axis", axis}}); }
  TensorSpec infer(SpecSpan inputs) const;
  Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) const { return {}; }
  AxisRules axis_rules(SpecSpan inputs) const;
  void reference(const KernelCall& call) const;
  Tensors vjp(const Backward& backward) const;
};

/// The axis of a `take` with a tensor of indices; none for any other op.
[[nodiscard]] inline std::optional<int> gather_axis(const Op& op) {
  const auto* gather = op.as<GatherOp>();
  return gather == nullptr || gather->is_embedding ? std::nullopt : std::optional(gather->axis);
}

/// `updates`, cast and broadcast to what `take(x, indices, axis)` gives.
[[nodiscard]] Tensor updates_for(std::string_view who, const Tensor& x, const Tensor& indices, const Tensor& updates,
                                 int axis, const CallSite& site);

[[nodiscard]] inline std::int64_t index_scratch_bytes(const TensorSpec& indices) {
  return indices.size() * size_of(DType::int64);
}

/// Writes `indices` to `memory` as int64 in [0, size), and returns it. Ids cannot count from the end.
const std::int64_t* resolve_indices(std::string_view who, const TensorView& indices, std::int64_t size, void* memory,
                                    bool are_ids = false);

}  // namespace tinyml::detail
