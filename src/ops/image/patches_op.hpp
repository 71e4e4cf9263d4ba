// The op behind `unfold`, `fold` and the frames of `stft`.
#pragma once
#include <optional>

#include "tinyml/core/op.hpp"
#include "tinyml/ops/patches.hpp"

namespace tinyml::detail {

/// [..., spatial..., channels] -> [..., positions..., kernel elements * channels], or its transpose. Each list has an
/// entry for each spatial axis.
struct Patches {
  Shape kernel{};
  Shape strides{};
  Shape dilation{};
  Shape before{};
  Shape after{};
  std::optional<Shape> folded{};  ///< Set for the transpose: the spatial sizes of its result.

  bool operator==(const Patches&) const = default;
  [[nodiscard]] std::string_view name() const { return folded ? "Fold" : "Unfold"; }
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const { return {folded ? inputs[0].size() : 0}; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  /// A gather along each spatial axis.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  void reference(const KernelCall& call) const { run(call); }
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  void run(const KernelCall& call) const;

  [[nodiscard]] std::int64_t span(int axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
  /// The first spatial axis of a tensor of this rank.
  [[nodiscard]] int first_axis(int rank) const { return rank - 1 - kernel.rank(); }
};

}  // namespace tinyml::detail
