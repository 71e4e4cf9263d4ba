// The options of the convolution layers.
#include "tinyml/layers/convolution.hpp"

#include "tinyml/layers/depthwise_convolution.hpp"

namespace tinyml::layers {
namespace {

// Completes and checks the options that all convolutions have.
template <typename Options>
void complete_window(Layer& layer, Options& options, int rank, bool may_be_causal) {
  options.kernel_size = detail::per_axis(layer, "kernel_size", options.kernel_size, rank);
  options.strides = detail::per_axis(layer, "strides", options.strides, rank);
  options.dilation_rate = detail::per_axis(layer, "dilation_rate", options.dilation_rate, rank);
  if (options.padding == Padding::causal && !may_be_causal) {
    throw ValueError("{}: padding must be valid or same, got causal", layer.name());
  }
  layer.set_activity_regularizer(options.activity_regularizer);
}

void refuse_strided_dilation(const Layer& layer, const Sizes& strides, const Sizes& dilation_rate) {
  const Shape ones = Shape::filled(strides.rank(), 1);
  if (strides != ones && dilation_rate != ones) {
    throw ValueError("{}: strides and dilation_rate cannot both be above 1, got {} and {}", layer.name(),
                     to_string(strides), to_string(dilation_rate));
  }
}

}  // namespace

ConvLayer::ConvLayer(const Options& options, int rank)
    : Convolving(fmt::format("conv{}d", rank), options, rank), Lora(*this, options.lora_rank, options.lora_alpha) {
  require_option(options.filters > 0, "filters", "positive", options.filters);
  require_option(options.groups > 0 && options.filters % options.groups == 0, "groups", "a divisor of filters",
                 options.groups);
  complete_window(*this, options_, rank, rank == 1);
  refuse_strided_dilation(*this, options_.strides, options_.dilation_rate);
}

ConvTransposeLayer::ConvTransposeLayer(const Options& options, int rank)
    : Convolving(fmt::format("conv{}d_transpose", rank), options, rank) {
  require_option(options.filters > 0, "filters", "positive", options.filters);
  complete_window(*this, options_, rank, false);
  refuse_strided_dilation(*this, options_.strides, options_.dilation_rate);

  Sizes& extra = options_.output_padding;
  if (extra.rank() == 1) extra = Sizes(Shape::filled(rank, extra[0]));
  bool fits = extra.empty() || extra.rank() == rank;
  for (int i = 0; fits && i < extra.rank(); ++i) fits = extra[i] >= 0 && extra[i] < options_.strides[i];
  require_option(fits, "output_padding", "from 0 to below the stride, for each axis",
                 OptionCodec<Sizes>::write(options.output_padding));
}

DepthwiseConvLayer::DepthwiseConvLayer(const Options& options, int rank)
    : Convolving(fmt::format("depthwise_conv{}d", rank), options, rank) {
  require_option(options.depth_multiplier > 0, "depth_multiplier", "positive", options.depth_multiplier);
  complete_window(*this, options_, rank, false);
}

SeparableConvLayer::SeparableConvLayer(const Options& options, int rank)
    : Convolving(fmt::format("separable_conv{}d", rank), options, rank) {
  require_option(options.filters > 0, "filters", "positive", options.filters);
  require_option(options.depth_multiplier > 0, "depth_multiplier", "positive", options.depth_multiplier);
  complete_window(*this, options_, rank, rank == 1);  // Keras 2 has a causal SeparableConv1D.
}

}  // namespace tinyml::layers
