// Convolutions that treat each channel on its own. Shapes are given with the channels last.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/convolution_base.hpp"

namespace tinyml::layers {

struct DepthwiseConvOptions {
  Sizes kernel_size{};
  Sizes strides = 1;
  Padding padding = Padding::valid;
  std::int64_t depth_multiplier = 1;  ///< Outputs for each channel.
  DataFormat data_format = DataFormat::channels_last;
  Sizes dilation_rate = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer depthwise_initializer = initializers::GlorotUniform{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer depthwise_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint depthwise_constraint{};
  Constraint bias_constraint{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("kernel_size", kernel_size);
    option("strides", strides);
    option("padding", padding);
    option("depth_multiplier", depth_multiplier);
    option("data_format", data_format);
    option("dilation_rate", dilation_rate);
    option("activation", activation);
    option("use_bias", use_bias);
    option("depthwise_initializer", depthwise_initializer);
    option("bias_initializer", bias_initializer);
    option("depthwise_regularizer", depthwise_regularizer);
    option("bias_regularizer", bias_regularizer);
    option("depthwise_constraint", depthwise_constraint);
    option("bias_constraint", bias_constraint);
    option.assumed("groups", 1);
  }
};

/// [batch, spatial..., channels] -> [batch, spatial'..., channels * depth_multiplier].
class DepthwiseConvLayer : public detail::Convolving<DepthwiseConvOptions> {
 public:
  DepthwiseConvLayer(const Options& options, int rank);

  /// [kernel_size..., channels, depth_multiplier]
  [[nodiscard]] const Variable& kernel() const { return kernel_; }

 private:
  void build(const Shape& input) override {
    require_rank(input, axes_.rank + 2);
    const Shape depth{require_axis(input, axes_.channels()), options_.depth_multiplier};
    kernel_ = add_weight("kernel", concatenate(options_.kernel_size, depth), options_.depthwise_initializer,
                         {.regularizer = options_.depthwise_regularizer, .constraint = options_.depthwise_constraint});
    add_bias(depth.elements());
  }

  Tensor convolve(const Tensor& input, const CallContext& /*context*/) const override {
    return depthwise_conv(input, kernel_, {options_.strides, options_.padding, options_.dilation_rate});
  }

  Variable kernel_;
};
using DepthwiseConv1D = Handle<detail::Member<DepthwiseConvLayer, 1>>;
using DepthwiseConv2D = Handle<detail::Member<DepthwiseConvLayer, 2>>;

struct SeparableConvOptions {
  std::int64_t filters = 0;
  Sizes kernel_size{};
  Sizes strides = 1;
  Padding padding = Padding::valid;
  DataFormat data_format = DataFormat::channels_last;
  Sizes dilation_rate = 1;
  std::int64_t depth_multiplier = 1;  ///< Outputs for each channel.
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer depthwise_initializer = initializers::GlorotUniform{};
  Initializer pointwise_initializer = initializers::GlorotUniform{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer depthwise_regularizer{};
  Regularizer pointwise_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint depthwise_constraint{};
  Constraint pointwise_constraint{};
  Constraint bias_constraint{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    detail::describe_conv_window(option, *this);
    option("depth_multiplier", depth_multiplier);
    option("activation", activation);
    option("use_bias", use_bias);
    option("depthwise_initializer", depthwise_initializer);
    option("pointwise_initializer", pointwise_initializer);
    option("bias_initializer", bias_initializer);
    option("depthwise_regularizer", depthwise_regularizer);
    option("pointwise_regularizer", pointwise_regularizer);
    option("bias_regularizer", bias_regularizer);
    option("depthwise_constraint", depthwise_constraint);
    option("pointwise_constraint", pointwise_constraint);
    option("bias_constraint", bias_constraint);
    option.assumed("groups", 1);
  }
};

/// A depthwise convolution, then one of size 1 that mixes the channels: [batch, spatial..., channels] ->
/// [batch, spatial'..., filters].
class SeparableConvLayer : public detail::Convolving<SeparableConvOptions> {
 public:
  SeparableConvLayer(const Options& options, int rank);

  /// [kernel_size..., channels, depth_multiplier]
  [[nodiscard]] const Variable& depthwise_kernel() const { return depthwise_kernel_; }
  /// [1..., channels * depth_multiplier, filters]
  [[nodiscard]] const Variable& pointwise_kernel() const { return pointwise_kernel_; }

 private:
  void build(const Shape& input) override {
    require_rank(input, axes_.rank + 2);
    const Shape depth{require_axis(input, axes_.channels()), options_.depth_multiplier};
    depthwise_kernel_ =
        add_weight("depthwise_kernel", concatenate(options_.kernel_size, depth), options_.depthwise_initializer,
                   {.regularizer = options_.depthwise_regularizer, .constraint = options_.depthwise_constraint});
    pointwise_kernel_ =
        add_weight("pointwise_kernel", concatenate(Shape::filled(axes_.rank, 1), {depth.elements(), options_.filters}),
                   options_.pointwise_initializer,
                   {.regularizer = options_.pointwise_regularizer, .constraint = options_.pointwise_constraint});
    add_bias(options_.filters);
  }

  Tensor convolve(const Tensor& input, const CallContext& /*context*/) const override {
    const Tensor spatial =
        depthwise_conv(input, depthwise_kernel_, {options_.strides, options_.padding, options_.dilation_rate});
    return conv(spatial, pointwise_kernel_);
  }

  Variable depthwise_kernel_;
  Variable pointwise_kernel_;
};
using SeparableConv1D = Handle<detail::Member<SeparableConvLayer, 1>>;
using SeparableConv2D = Handle<detail::Member<SeparableConvLayer, 2>>;

}  // namespace tinyml::layers
