#include "tinyml/ops/convolution.hpp"

#include "ops/products/convolution_op.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/operand.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

template <typename Options>
detail::Convolution convolution_for(std::string_view who, const Tensor& x, const Tensor& filter,
                                    const Options& options) {
  const int spatial = x.rank() - 2;
  if (spatial < 1 || spatial > 3 || filter.rank() != x.rank()) {
    throw ShapeError("{}: expected an input and a filter of the same rank, from 3 to 5, got {} and {}", who, x.shape(),
                     filter.shape());
  }
  if (options.padding == Padding::causal && spatial != 1) {
    throw ValueError("{}: causal padding needs one spatial axis, but the input is {}", who, x.shape());
  }
  return {.strides = options.strides.per_axis("strides", spatial),
          .dilation = options.dilation_rate.per_axis("dilation_rate", spatial),
          .padding = options.padding};
}

Tensor apply_convolution(const detail::Convolution& op, const Tensor& x, const Tensor& filter, const CallSite& site) {
  const DType dtype = promote(x.dtype(), filter.dtype());
  return apply(op, {Operand(x).as(dtype, site.unnamed()), Operand(filter).as(dtype, site.unnamed())}, site);
}

Tensor with_spatial_axes(int count, const Tensor& x) {
  if (x.rank() != count + 2) {
    throw ShapeError("conv{}d: expected an input of rank {}, [batch, spatial..., channels], got {}", count, count + 2,
                     x.shape());
  }
  return x;
}

}  // namespace

Tensor conv(const Tensor& x, const Tensor& filter, const ConvOptions& options, const CallSite& site) {
  detail::Convolution op = convolution_for("conv", x, filter, options);
  op.groups = Sizes(options.groups).per_axis("groups", 1).front();
  return apply_convolution(op, x, filter, site);
}

Tensor conv1d(const Tensor& x, const Tensor& filter, const ConvOptions& options, const CallSite& site) {
  return conv(with_spatial_axes(1, x), filter, options, site);
}

Tensor conv2d(const Tensor& x, const Tensor& filter, const ConvOptions& options, const CallSite& site) {
  return conv(with_spatial_axes(2, x), filter, options, site);
}

Tensor conv3d(const Tensor& x, const Tensor& filter, const ConvOptions& options, const CallSite& site) {
  return conv(with_spatial_axes(3, x), filter, options, site);
}

Tensor depthwise_conv(const Tensor& x, const Tensor& filter, const DepthwiseConvOptions& options,
                      const CallSite& site) {
  detail::Convolution op = convolution_for("depthwise_conv", x, filter, options);
  op.depthwise = true;
  if (x.dim(-1) != filter.dim(-2) && x.dim(-1) != open_dim) {
    throw ShapeError("depthwise_conv: the filter {} takes {} channels, but the input {} has {}", filter.shape(),
                     filter.dim(-2), x.shape(), x.dim(-1));
  }
  if (filter.dim(-1) == 1) return apply_convolution(op, x, filter, site);
  // With each channel repeated, there is one filter to a channel again, and the channels fill the vector lanes.
  const CallSite inner = site.unnamed();
  return apply_convolution(op, repeat(x, filter.dim(-1), -1, inner),
                           expand_dims(flatten(filter, -2, -1, inner), -1, inner), site);
}

Tensor conv_transpose(const Tensor& x, const Tensor& filter, const ConvTransposeOptions& options,
                      const CallSite& site) {
  if (options.padding == Padding::causal)
    throw ValueError("conv_transpose: expected valid or same padding, got causal");
  detail::Convolution op = convolution_for("conv_transpose", x, filter, options);
  op.result = detail::Convolution::Result::input_gradient;
  const Sizes& extra = options.output_padding;
  op.output_padding = extra.rank() == 1 ? Shape::filled(op.strides.rank(), extra.front()) : Shape(extra);
  bool fits = extra.empty() || op.output_padding.rank() == op.strides.rank();
  for (int axis = 0; fits && axis < op.output_padding.rank(); ++axis) {
    fits = op.output_padding[axis] >= 0 && op.output_padding[axis] < op.strides[axis];
  }
  if (!fits) {
    throw ValueError("conv_transpose: expected an output_padding from 0 to below each of the strides {}, got {}",
                     op.strides, Axes(extra));
  }
  return apply_convolution(op, x, filter, site);
}

}  // namespace tinyml
