// The ops behind pooling.
#pragma once
#include <cstddef>
#include <string_view>

#include "ops/axis_rules.hpp"
#include "ops/nn/pool_geometry.hpp"
#include "tinyml/core/op.hpp"
#include "tinyml/ops/padding.hpp"

namespace tinyml::detail {

/// The attributes of every pooling op, with one size for each spatial axis.
struct PoolWindow {
  Shape pool_size{};
  Shape strides{};
  Padding padding = Padding::valid;

  [[nodiscard]] Config attributes() const;
  /// Of the pooling itself.
  [[nodiscard]] AxisRules axis_rules(const Shape& input) const;
};

[[nodiscard]] PoolGeometry pool_geometry(std::string_view who, const PoolWindow& window, const Shape& input);

/// What both kinds of pooling share. They take x and give y.
struct Pooling {
  PoolWindow window{};

  [[nodiscard]] Config attributes() const { return window.attributes(); }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const { return window.axis_rules(inputs[0].shape); }
};

struct MaxPool : Pooling {
  static constexpr std::string_view name = "MaxPool";

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
};

/// x, dy -> dx. It finds the maxima again, which costs less than reading y.
struct MaxPoolGrad {
  static constexpr std::string_view name = "MaxPoolGrad";
  PoolWindow window{};
  /// No gradient passes where the maximum is 0 or less. Where x is a ReLU's output, this is that ReLU's gradient too.
  bool relu_input = false;

  [[nodiscard]] Config attributes() const { return window.attributes().set("relu_input", relu_input); }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return inputs[0]; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] static AxisRules axis_rules(SpecSpan /*inputs*/) { return in_parts({apart_along(0, 2)}); }
};

/// x, v -> the elements of v at the maxima of x: the transpose of MaxPoolGrad.
struct MaxPoolGradGrad {
  static constexpr std::string_view name = "MaxPoolGradGrad";
  MaxPoolGrad transposed{};

  [[nodiscard]] Config attributes() const { return transposed.attributes(); }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return MaxPool{{transposed.window}}.infer(inputs); }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const {
    return Pooling{transposed.window}.cost(inputs, outputs);
  }
  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
};

struct AvgPool : Pooling {
  static constexpr std::string_view name = "AvgPool";

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
};

/// dy -> dx.
struct AvgPoolGrad {
  static constexpr std::string_view name = "AvgPoolGrad";
  PoolWindow window{};
  Shape input_shape{};

  [[nodiscard]] Config attributes() const { return window.attributes().set("input_shape", input_shape); }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return {inputs[0].dtype, input_shape}; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] static AxisRules axis_rules(SpecSpan /*inputs*/) {
    return {{.input_axes = {0}, .output_axes = {0}, .runs_in_parts = true, .holds_size = true}};
  }
};

}  // namespace tinyml::detail
