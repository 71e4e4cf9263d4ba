// The op behind the reductions.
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
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  /// Turns an argmax or argmin of several axes, or of truths, into one over a single axis of numbers.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;

  /// The reduced axes of an input of this rank, in order and none negative.
  [[nodiscard]] Axes reduced_axes(int rank) const;
};

/// The sizes and strides of a row-major array's kept axes, and of its reduced ones.
struct ReductionAxes {
  ReductionAxes(const Shape& shape, const Axes& axes) {
    const Strides strides = contiguous_strides(shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      (axes.contains(axis) ? reduced : kept).push_back(shape[axis]);
      (axes.contains(axis) ? reduced_strides : kept_strides).push_back(strides[axis]);
    }
  }

  Shape kept{};
  Strides kept_strides{};
  Shape reduced{};
  Strides reduced_strides{};
};

/// Integers wrap around, which is defined only for unsigned ones.
template <typename Wide>
using WrappingSum = std::conditional_t<std::is_integral_v<Wide>, std::uint64_t, Wide>;

template <typename Wide>
void write_reduced(const OutputView& output, std::int64_t index, Wide value) {
  visit_dtype(output.dtype(), [&]<typename T>() { output.data<T>()[index] = static_cast<T>(value); });
}

}  // namespace tinyml::detail
