// A step of a plan that does the work of a depthwise convolution and its neighbours, a few lines at a time.
#pragma once
#include <chrono>
#include <span>
#include <string_view>
#include <vector>

#include "backends/cpu/kernels/conv/conv_chain.hpp"
#include "graph/plan/plan.hpp"

namespace tinyml::detail {

/// Its inputs are those of its stages, one after another, less the images that pass between them.
struct ConvolutionChain {
  static constexpr std::string_view name = "ConvolutionChain";

  struct Stage {
    std::shared_ptr<const Op> op{};
    std::size_t node = no_index;  ///< As in `Plan::Step`.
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
  [[nodiscard]] std::int64_t scratch_bytes(SpecSpan /*inputs*/, Workers workers) const {
    return kernel.scratch_bytes(workers);
  }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const { run_timed(call, {}); }
  /// Unless `times` is empty, adds to it the time of each stage but the last.
  void run_timed(const KernelCall& call, std::span<std::chrono::nanoseconds> times) const;
};

/// Makes chains where the images between the convolutions would not stay in the cache.
void chain_convolutions(Plan& plan);

}  // namespace tinyml::detail
