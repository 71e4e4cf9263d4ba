// The op behind `matmul`.
#pragma once
#include <string_view>

#include "core/strided.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// Both inputs have one dtype and a rank of at least 2.
struct MatMul {
  static constexpr std::string_view name = "MatMul";

  [[nodiscard]] static TensorSpec infer(SpecSpan inputs);
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan outputs);
  [[nodiscard]] static Tensors vjp(const Backward& backward);
  static void reference(const KernelCall& call);
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs);
};

/// Walks the matrices of both inputs in the order of the result's.
[[nodiscard]] inline StridedWalk<2> walk_matrices(const TensorView& a, const Shape& b_shape, const Strides& b_strides,
                                                  const Shape& result) {
  const Shape batch = result.slice(0, -2);
  return {concatenate(batch, Shape{1}),
          {concatenate(broadcast_strides(a.shape().slice(0, -2), a.strides, batch), Shape{0}),
           concatenate(broadcast_strides(b_shape.slice(0, -2), b_strides, batch), Shape{0})}};
}

/// Calls `visit(index, offset in a, offset in b)` for the matrices in `range`.
template <typename Visitor>
void for_matrices(const StridedWalk<2>& walk, IndexRange range, const Visitor& visit) {
  const std::int64_t length = walk.row_length();
  std::int64_t index = range.begin / length * length;
  walk.for_rows(range.begin / length, (range.end + length - 1) / length, [&](const StridedWalk<2>::Offsets& at) {
    for (std::int64_t i = 0; i < length; ++i, ++index) {
      if (index >= range.begin && index < range.end)
        visit(index, at[0] + i * walk.row_stride(0), at[1] + i * walk.row_stride(1));
    }
  });
}

}  // namespace tinyml::detail
