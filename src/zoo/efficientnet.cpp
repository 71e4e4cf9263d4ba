// EfficientNetB7: 55 inverted residual blocks, each with a gate on its channels.
#include <array>
#include <cmath>

#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

using initializers::VarianceScaling;

struct EfficientStage {
  std::int64_t kernel_size;
  std::int64_t expansion;
  std::int64_t width;
  int blocks;
  std::int64_t first_stride;
};

constexpr std::array<EfficientStage, 7> efficient_stages{{{3, 1, 32, 4, 1},
                                                          {3, 6, 48, 7, 2},
                                                          {5, 6, 80, 7, 2},
                                                          {3, 6, 160, 10, 2},
                                                          {5, 6, 224, 10, 1},
                                                          {5, 6, 384, 13, 2},
                                                          {3, 6, 640, 4, 1}}};
constexpr int efficient_blocks = 55;

Initializer efficient_initializer() { return VarianceScaling{.scale = 2, .mode = VarianceScaling::Mode::fan_out}; }

Tensor efficient_activation(const Tensor& x, const std::string& prefix) {
  return parts::activated(parts::batch_norm(x, {.name = prefix + "bn"}), prefix + "activation", Activation::silu);
}

layers::ConvOptions efficient_pointwise(std::int64_t filters, const std::string& name,
                                        Activation activation = Activation::linear) {
  return {.filters = filters,
          .kernel_size = 1,
          .padding = Padding::same,
          .activation = activation,
          .kernel_initializer = efficient_initializer(),
          .name = name};
}

Tensor squeeze_and_excite(const Tensor& x, std::int64_t hidden, const std::string& prefix) {
  Tensor gate = layers::GlobalAveragePooling2D({.name = prefix + "squeeze"})(x);
  gate = layers::Reshape({.target_shape = {1, 1, x.dim(-1)}, .name = prefix + "reshape"})(gate);
  gate = parts::conv(gate, efficient_pointwise(hidden, prefix + "reduce", Activation::silu));
  gate = parts::conv(gate, efficient_pointwise(x.dim(-1), prefix + "expand", Activation::sigmoid));
  return layers::Multiply({.name = prefix + "excite"})({x, gate});
}

Tensor efficient_block(const Tensor& input, const EfficientStage& stage, std::int64_t stride, double drop_rate,
                       const std::string& prefix) {
  const std::int64_t channels = input.dim(-1);
  Tensor x = input;
  if (stage.expansion > 1) {
    x = efficient_activation(
        parts::unbiased_conv(x, efficient_pointwise(stage.expansion * channels, prefix + "expand_conv")),
        prefix + "expand_");
  }
  if (stride > 1) x = parts::padded_for_stride(x, stage.kernel_size, prefix + "dwconv_pad");
  x = layers::DepthwiseConv2D({.kernel_size = stage.kernel_size,
                               .strides = stride,
                               .padding = stride > 1 ? Padding::valid : Padding::same,
                               .use_bias = false,
                               .depthwise_initializer = efficient_initializer(),
                               .name = prefix + "dwconv"})(x);
  x = squeeze_and_excite(efficient_activation(x, prefix), channels / 4, prefix + "se_");
  x = parts::batch_norm(parts::unbiased_conv(x, efficient_pointwise(stage.width, prefix + "project_conv")),
                        {.name = prefix + "project_bn"});
  if (stride > 1 || channels != stage.width) return x;
  x = layers::Dropout({.rate = drop_rate, .noise_shape = Shape{open_dim, 1, 1, 1}, .name = prefix + "drop"})(x);
  return parts::added(x, input, prefix + "add");
}

}  // namespace

Model EfficientNetB7(const ApplicationOptions& options, const EfficientNetOptions& efficient_net) {
  const Tensor image = parts::image_input("EfficientNetB7", options, 600);
  Tensor x = layers::Rescaling({.scale = 1.0 / 255})(image);
  x = layers::Normalization()(x);
  if (efficient_net.for_imagenet_weights) {
    x = layers::Rescaling({.scale = {1 / std::sqrt(0.229), 1 / std::sqrt(0.224), 1 / std::sqrt(0.225)}})(x);
  }
  x = parts::unbiased_conv(parts::padded_for_stride(x, 3, "stem_conv_pad"),
                           {.filters = 64,
                            .kernel_size = 3,
                            .strides = 2,
                            .kernel_initializer = efficient_initializer(),
                            .name = "stem_conv"});
  x = efficient_activation(x, "stem_");

  int stages = 0;
  int blocks = 0;
  for (const EfficientStage& stage : efficient_stages) {
    ++stages;
    for (int i = 0; i < stage.blocks; ++i, ++blocks) {
      const std::string prefix = fmt::format("block{}{}_", stages, static_cast<char>('a' + i));
      x = efficient_block(x, stage, i == 0 ? stage.first_stride : 1, 0.2 * blocks / efficient_blocks, prefix);
    }
  }

  x = efficient_activation(parts::unbiased_conv(x, efficient_pointwise(2560, "top_conv")), "top_");
  if (!options.include_top) return parts::with_top(image, x, options, {"efficientnetb7"});
  x = layers::GlobalAveragePooling2D({.name = "avg_pool"})(x);
  x = layers::Dropout({.rate = 0.5, .name = "top_dropout"})(x);
  const VarianceScaling initializer{
      .scale = 1.0 / 3, .mode = VarianceScaling::Mode::fan_out, .distribution = VarianceScaling::Distribution::uniform};
  return parts::named_model(image, parts::classified(x, options, initializer), options, "efficientnetb7");
}

}  // namespace tinyml::zoo
