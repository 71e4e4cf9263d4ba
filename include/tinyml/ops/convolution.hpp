// Convolution over 1 to 3 spatial axes of channels-last tensors. As in Keras, the filter is not flipped.
#pragma once
#include <cstdint>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/ops/padding.hpp"

namespace tinyml {

struct ConvOptions {
  Sizes strides = 1;
  Padding padding = Padding::valid;
  Sizes dilation_rate = 1;
  /// The channels are split into this many groups, each with its own share of the filters.
  std::int64_t groups = 1;
};

/// x [batch, spatial..., channels], filter [window..., channels / groups, filters] -> [batch, spatial'..., filters].
[[nodiscard]] Tensor conv(const Tensor& x, const Tensor& filter, const ConvOptions& options = {},
                          const CallSite& site = {});
/// `conv` that throws ShapeError for any other number of spatial axes.
[[nodiscard]] Tensor conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {},
                            const CallSite& site = {});
[[nodiscard]] Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {},
                            const CallSite& site = {});
[[nodiscard]] Tensor conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options = {},
                            const CallSite& site = {});

struct DepthwiseConvOptions {
  Sizes strides = 1;
  Padding padding = Padding::valid;
  Sizes dilation_rate = 1;
};

/// Each channel on its own: x [batch, spatial..., channels], filter [window..., channels, multiplier] ->
/// [batch, spatial'..., channels * multiplier].
[[nodiscard]] Tensor depthwise_conv(const Tensor& x, const Tensor& filter, const DepthwiseConvOptions& options = {},
                                    const CallSite& site = {});

struct ConvTransposeOptions {
  Sizes strides = 1;
  Padding padding = Padding::valid;
  /// Added to the end of each output axis, as in Keras; each is below its stride. Empty infers it.
  Sizes output_padding{};
  Sizes dilation_rate = 1;
};

/// The transpose of `conv`: x [batch, spatial..., channels], filter [window..., filters, channels] ->
/// [batch, spatial'..., filters].
[[nodiscard]] Tensor conv_transpose(const Tensor& x, const Tensor& filter, const ConvTransposeOptions& options = {},
                                    const CallSite& site = {});

}  // namespace tinyml
