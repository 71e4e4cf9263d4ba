// The op that lays out the right-hand matrix of a product for the kernel.
#pragma once
#include <string_view>

#include "backends/cpu/kernels/gemm/pack.hpp"
#include "graph/plan/derived_weight.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml::detail::cpu {

struct PackMatrix {
  static constexpr std::string_view name = "PackMatrix";
  static constexpr OpTraits traits{.strided_inputs = true};

  /// A single column is read as it is.
  [[nodiscard]] static bool suits(const Shape& matrix) {
    return matrix.rank() == 2 && matrix.front() > 0 && matrix.back() > 1;
  }
  [[nodiscard]] static WeightRecipe recipe_for(const WeightRecipe& matrix, const Shape& shape);

  [[nodiscard]] static kernels::Panels panels_of(const Shape& matrix) { return {matrix.back(), kernels::tile_shape()}; }
  [[nodiscard]] static TensorSpec infer(SpecSpan inputs) {
    return {DType::float32, {inputs[0].shape.front() * panels_of(inputs[0].shape).padded_columns()}};
  }
  [[nodiscard]] static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  static void run(const KernelCall& call) {
    const TensorView& matrix = call.input();
    kernels::pack_matrix({matrix.data<float>(), matrix.strides[0], matrix.strides[1]}, matrix.shape().front(),
                         panels_of(matrix.shape()), call.output().data<float>(), call.workers);
  }
  // Graphs for the reference kernels are not packed.
  static void reference(const KernelCall& call) { run(call); }
};

}  // namespace tinyml::detail::cpu
