// The work that graph passes move into a product or a convolution.
#pragma once
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::kernels {
struct WinogradMethod;
}

namespace tinyml::detail {

/// The stages come in the order of the members, and each that is on adds one input after the op's own two. Passes run
/// only with the tuned kernels, so an op's shape rule, gradient and reference never meet any of this.
struct ProductFusion {
  bool bias = false;     ///< Adds one value to each column.
  bool addend = false;   ///< Adds a tensor of the result's shape.
  bool descent = false;  ///< The result is addend - rate * product, and the input is the rate. No bias comes with it.
  float low = -kernels::Epilogue::unbounded;
  float high = kernels::Epilogue::unbounded;
  bool gate = false;  ///< Gives 0 wherever a tensor of the result's shape is not above 0.

  /// Input 1 is packed, and this is the shape that it had.
  std::optional<Shape> packed_shape{};
  const kernels::WinogradMethod* winograd = nullptr;  ///< The method that the packed filter is transformed for, if any.

  [[nodiscard]] bool has_stages() const { return bias || addend || gate || clamps(); }
  [[nodiscard]] bool clamps() const { return kernels::Epilogue{.low = low, .high = high}.clamps(); }
  [[nodiscard]] bool is_addend(std::size_t input) const { return addend && input == (bias ? 3 : 2); }

  /// The rule for an axis of the result other than the last, given its place in the op's own two inputs.
  [[nodiscard]] AxisRule result_rule(int axis, int first, int second) const {
    AxisRule rule{.input_axes = {first, second}, .output_axes = {axis}};
    if (bias) rule.input_axes.push_back(AxisRule::none);
    if (addend) rule.input_axes.push_back(axis);
    if (descent) rule.input_axes.push_back(AxisRule::none);
    if (gate) rule.input_axes.push_back(axis);
    return rule;
  }

  [[nodiscard]] kernels::Epilogue bind(const KernelCall& call) const {
    kernels::Epilogue epilogue{.low = low, .high = high};
    std::size_t next = 2;
    if (bias) epilogue.bias = call.input(next++).data<float>();
    if (addend) epilogue.addend = call.input(next++).data<float>();
    if (descent) epilogue.scale = -*call.input(next++).data<float>();
    if (gate) epilogue.gate = call.input(next).data<float>();
    return epilogue;
  }
};

}  // namespace tinyml::detail
