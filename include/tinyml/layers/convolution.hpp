// Convolutions and transposed convolutions over 1 to 3 spatial axes. Shapes are given with the channels last.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/detail/convolution_base.hpp"
#include "tinyml/layers/lora.hpp"

namespace tinyml::layers {

struct ConvOptions {
  std::int64_t filters = 0;
  Sizes kernel_size{};
  Sizes strides = 1;
  Padding padding = Padding::valid;
  DataFormat data_format = DataFormat::channels_last;
  Sizes dilation_rate = 1;  ///< Above 1 only with strides of 1.
  std::int64_t groups = 1;  ///< Each group of channels has its own share of the filters.
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  std::string name{};
  bool trainable = true;
  std::optional<std::int64_t> lora_rank{};  ///< See Lora.
  std::optional<double> lora_alpha{};

  void describe(OptionVisitor& option) {
    detail::describe_conv_window(option, *this);
    option("groups", groups);
    option("activation", activation);
    option("use_bias", use_bias);
    detail::describe_kernel_and_bias(option, *this);
    detail::describe_lora(option, *this);
  }
};

/// activation(conv(x, kernel) + bias): [batch..., spatial..., channels] -> [batch..., spatial'..., filters].
class ConvLayer : public detail::Convolving<ConvOptions>, public Lora {
 public:
  ConvLayer(const Options& options, int rank);

  [[nodiscard]] Config config() const override { return with_lora(Convolving::config()); }
  /// [kernel_size..., channels / groups, filters]
  [[nodiscard]] const Variable& kernel() const { return kernel_; }

 private:
  void build(const Shape& input) override {
    require_min_rank(input, axes_.rank + 2);
    const std::int64_t channels = require_axis(input, axes_.channels());
    if (channels % options_.groups != 0) {
      throw ShapeError("{} groups do not divide the {} channels of an input of shape {}", options_.groups, channels,
                       input);
    }
    kernel_ = add_weight("kernel", concatenate(options_.kernel_size, {channels / options_.groups, options_.filters}),
                         options_.kernel_initializer,
                         {.regularizer = options_.kernel_regularizer, .constraint = options_.kernel_constraint});
    add_bias(options_.filters);
    make_adaptable(kernel_);
  }

  Tensor convolve(const Tensor& input, const CallContext& context) const override {
    return conv(input, adapted(context), {options_.strides, options_.padding, options_.dilation_rate, options_.groups});
  }

  Variable kernel_;
};
using Conv1D = Handle<detail::Member<ConvLayer, 1>>;
using Conv2D = Handle<detail::Member<ConvLayer, 2>>;
using Conv3D = Handle<detail::Member<ConvLayer, 3>>;

struct ConvTransposeOptions {
  std::int64_t filters = 0;
  Sizes kernel_size{};
  Sizes strides = 1;
  Padding padding = Padding::valid;
  Sizes output_padding{};  ///< Added to the end of each output axis; each is below its stride. Empty infers it.
  DataFormat data_format = DataFormat::channels_last;
  Sizes dilation_rate = 1;
  ActivationFunction activation{};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::GlorotUniform{};
  Initializer bias_initializer = initializers::Zeros{};
  Regularizer kernel_regularizer{};
  Regularizer bias_regularizer{};
  Regularizer activity_regularizer{};
  Constraint kernel_constraint{};
  Constraint bias_constraint{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    detail::describe_conv_window(option, *this);
    option("activation", activation);
    option("use_bias", use_bias);
    detail::describe_kernel_and_bias(option, *this);
    // Some versions of Keras reject this key, so it is written only when it is set.
    if (option.reading() || !output_padding.empty()) option("output_padding", output_padding);
    option.assumed("groups", 1);
  }
};

/// The transpose of a convolution, which enlarges by its strides: [batch, spatial..., channels] ->
/// [batch, spatial'..., filters].
class ConvTransposeLayer : public detail::Convolving<ConvTransposeOptions> {
 public:
  ConvTransposeLayer(const Options& options, int rank);

  /// [kernel_size..., filters, channels]
  [[nodiscard]] const Variable& kernel() const { return kernel_; }

 private:
  void build(const Shape& input) override {
    require_rank(input, axes_.rank + 2);
    const std::int64_t channels = require_axis(input, axes_.channels());
    kernel_ = add_weight("kernel", concatenate(options_.kernel_size, {options_.filters, channels}),
                         options_.kernel_initializer,
                         {.regularizer = options_.kernel_regularizer, .constraint = options_.kernel_constraint});
    add_bias(options_.filters);
  }

  Tensor convolve(const Tensor& input, const CallContext& /*context*/) const override {
    return conv_transpose(input, kernel_,
                          {options_.strides, options_.padding, options_.output_padding, options_.dilation_rate});
  }

  Variable kernel_;
};
using Conv1DTranspose = Handle<detail::Member<ConvTransposeLayer, 1>>;
using Conv2DTranspose = Handle<detail::Member<ConvTransposeLayer, 2>>;
using Conv3DTranspose = Handle<detail::Member<ConvTransposeLayer, 3>>;

}  // namespace tinyml::layers
