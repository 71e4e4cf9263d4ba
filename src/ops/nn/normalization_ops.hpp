// The normalization ops. They are defined in batch_norm.cpp and layer_norm.cpp, and their references, which share
// their xtensor expressions, in normalization_reference.cpp.
#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ops/axis_rules.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::detail {

struct BatchNormAttributes {
  int axis = 0;  ///< In [0, rank).
  double epsilon = 1e-3;

  [[nodiscard]] Config attributes() const { return Config::object({{"axis", axis}, {"epsilon", epsilon}}); }
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`. The inputs are x, gamma, beta, mean and variance, always all
/// five; the last four are [channels].
struct BatchNormInference : BatchNormAttributes {
  static constexpr std::string_view name = "BatchNorm";

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules = in_parts(apart_axes(inputs[0].rank(), {axis}));
    rules.push_back({.input_axes = {axis, 0, 0, 0, 0}, .output_axes = {axis}});
    return rules;
  }
};

/// x, gamma, beta -> y, mean, variance.
struct BatchNormTraining : BatchNormAttributes {
  static constexpr std::string_view name = "BatchNormTraining";

  [[nodiscard]] SpecList infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan /*inputs*/) const {
    return {{.input_axes = {axis, 0, 0}, .output_axes = {axis, 0, 0}}};
  }
  void reference(const KernelCall& call) const;
};

/// x, gamma, mean, variance, then the gradients of y, mean and variance -> those of x, gamma and beta.
struct BatchNormGrad : BatchNormAttributes {
  static constexpr std::string_view name = "BatchNormGrad";

  [[nodiscard]] SpecList infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  void reference(const KernelCall& call) const;
};

struct LayerNormAttributes {
  bool subtract_mean = true;  ///< False gives root-mean-square normalization.
  double epsilon = 1e-3;

  [[nodiscard]] Config attributes() const { return Config::object({{"epsilon", epsilon}}); }
};

/// x, gamma, beta -> y, over the last axis.
struct LayerNorm : LayerNormAttributes {
  [[nodiscard]] std::string_view name() const { return subtract_mean ? "LayerNorm" : "RmsNorm"; }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return in_parts(apart_axes(inputs[0].rank() - 1)); }
};

/// x, gamma, the gradient of y -> those of x, gamma and beta.
struct LayerNormGrad : LayerNormAttributes {
  [[nodiscard]] std::string_view name() const { return subtract_mean ? "LayerNormGrad" : "RmsNormGrad"; }
  [[nodiscard]] SpecList infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) {
    if (inputs[0].rank() < 2) return {};
    return in_parts({{.input_axes = {0, AxisRule::none, 0}, .output_axes = {0}, .summed_outputs = {1, 2}}});
  }
};

/// Throws unless `x` is floating, and `parameter` has its dtype and the given shape.
void require_parameter(std::string_view who, std::string_view name, const TensorSpec& parameter, const TensorSpec& x,
                       const Shape& shape);

/// Throws ValueError unless it is finite and not negative.
void require_epsilon(std::string_view who, double epsilon);

/// The vjp of a fused op, from the same function written in simpler ops.
[[nodiscard]] Tensors vjp_of_formula(const Backward& backward, FunctionRef<Tensors(const Tensors&)> formula);

}  // namespace tinyml::detail
