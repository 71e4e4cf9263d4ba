// The op behind every convolution and both of its gradients.
#pragma once
#include <cstdint>
#include <string_view>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "ops/products/product_fusion.hpp"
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

  /// The kernel that computes the op.
  struct Method {
    enum class Kind : std::uint8_t { no_terms, depthwise, gathered, plane, winograd, direct };

    Kind kind;
    kernels::ConvShape shape;  ///< It is `reversed` where the kernel computes an input's gradient as a convolution.
    const kernels::WinogradMethod* winograd = nullptr;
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
  ProductFusion fusion{};

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  void reference(const KernelCall& call) const;
  void run(const KernelCall& call) const;
  [[nodiscard]] std::int64_t scratch_bytes(SpecSpan inputs, Workers workers) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  /// Winograd's methods may read the addend again, and only a packed filter tells that it is not for one of them.
  [[nodiscard]] bool can_overwrite(std::size_t input) const {
    return fusion.is_addend(input) && fusion.packed_shape && fusion.winograd == nullptr;
  }

  /// From the shapes of the first two inputs. Throws ShapeError if they do not fit.
  [[nodiscard]] kernels::ConvShape geometry(const Shape& first, const Shape& second) const;
  /// With `transforms_filter`, the filter is not laid out ahead, and that work counts.
  [[nodiscard]] Method method(kernels::ConvShape shape, bool transforms_filter = true) const;
};

}  // namespace tinyml::detail
