// A step of a plan that does the work of a depthwise convolution and its neighbours, a few lines at a time.
#pragma once
#include <string_view>
#include <vector>

#include "backends/cpu/fused_products.hpp"
#include "backends/cpu/kernels/conv/conv_chain.hpp"
#include "graph/plan/plan.hpp"

namespace tinyml::detail::cpu {

/// Its inputs are those of its stages, one after another, less the images that pass between them.
struct ConvolutionChain : LoweredOp {
  static constexpr std::string_view name = "ConvolutionChain";

  struct Stage {
    ProductFusion fusion{};
    std::size_t filter_input = 0;
  };

  kernels::ConvChain kernel;
  std::vector<Stage> stages{};
  Shape output_shape{};
  std::int64_t image_float_ops = 0;

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    return {DType::float32, output_shape.with(0, inputs[0].shape[0])};
  }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    return {inputs[0].shape[0] * image_float_ops};
  }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
};

[[nodiscard]] Kernel choose_chain(const ConvolutionChain& chain, SpecSpan inputs, Workers workers);

/// Makes chains where the images between the convolutions would not stay in the cache.
void chain_convolutions(Plan& plan);

}  // namespace tinyml::detail::cpu
