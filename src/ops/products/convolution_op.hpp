// The op behind every convolution and both of its gradients.
#pragma once
#include <cstdint>
#include <string_view>

#include "ops/products/conv_shape.hpp"
#include "tinyml/core/op.hpp"
#include "tinyml/ops/padding.hpp"

namespace tinyml::detail {

/// A convolution ties three tensors together: x, filter and y. The op computes one of them from the other two, and
/// its gradients are the same op for the other two.
struct Convolution {
  enum class Result : std::uint8_t {
    output,           ///< (x, filter) -> y.
    input_gradient,   ///< (dy, filter) -> dx. With no `result_shape`, this is a transposed convolution.
    filter_gradient,  ///< (x, dy) -> dfilter.
  };

  Result result = Result::output;
  Shape strides{};  ///< One for each spatial axis.
  Shape dilation{};
  Padding padding = Padding::valid;
  std::int64_t groups = 1;
  bool depthwise = false;  ///< The filter is [window..., channels, 1], and each channel is a group.
  Shape result_shape{};    ///< For a gradient.
  Shape output_padding{};  ///< For a transposed convolution; may be empty.
  /// Zeros around x, from a pad that a pass has merged: none, or one for each spatial axis.
  Shape pad_before{};
  Shape pad_after{};

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
  void reference(const KernelCall& call) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;

  /// From the shapes of the first two inputs. Throws ShapeError if they do not fit.
  [[nodiscard]] ConvShape geometry(const Shape& first, const Shape& second) const;
};

}  // namespace tinyml::detail
