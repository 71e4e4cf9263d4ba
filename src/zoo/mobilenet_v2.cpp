// MobileNetV2: a stem, 17 inverted residual blocks, and a classifier.
#include <algorithm>
#include <array>
#include <cmath>

#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

struct MobileNetStage {
  std::int64_t expansion;
  double width;
  int blocks;
  std::int64_t first_stride;
};

constexpr std::array<MobileNetStage, 7> mobilenet_stages{
    {{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}}};

// The nearest multiple of 8, or the next if that loses more than a tenth.
std::int64_t round_channels(double channels) {
  const std::int64_t rounded = std::max<std::int64_t>(8, static_cast<std::int64_t>(channels + 4) / 8 * 8);
  return static_cast<double>(rounded) < 0.9 * channels ? rounded + 8 : rounded;
}

Tensor convolved(const Tensor& x, std::int64_t filters, std::int64_t size, std::int64_t stride, Padding padding,
                 const std::string& name) {
  return parts::unbiased_conv(
      x, {.filters = filters, .kernel_size = size, .strides = stride, .padding = padding, .name = name});
}

Tensor normalized(const Tensor& x, const std::string& name) {
  return layers::BatchNormalization({.momentum = 0.999, .name = name})(x);
}

Tensor capped(const Tensor& x, const std::string& name) { return layers::ReLU({.max_value = 6, .name = name})(x); }

Tensor inverted_residual(const Tensor& input, std::int64_t expansion, std::int64_t filters, std::int64_t stride,
                         const std::string& prefix) {
  Tensor x = input;
  if (expansion > 1) {
    x = convolved(x, expansion * input.dim(-1), 1, 1, Padding::same, prefix + "expand");
    x = capped(normalized(x, prefix + "expand_BN"), prefix + "expand_relu");
  }
  if (stride > 1) x = parts::padded_for_stride(x, 3, prefix + "pad");
  x = layers::DepthwiseConv2D({.kernel_size = 3,
                               .strides = stride,
                               .padding = stride > 1 ? Padding::valid : Padding::same,
                               .use_bias = false,
                               .name = prefix + "depthwise"})(x);
  x = capped(normalized(x, prefix + "depthwise_BN"), prefix + "depthwise_relu");
  x = normalized(convolved(x, filters, 1, 1, Padding::same, prefix + "project"), prefix + "project_BN");
  return stride == 1 && filters == input.dim(-1) ? layers::Add({.name = prefix + "add"})({input, x}) : x;
}

}  // namespace

Model MobileNetV2(const MobileNetV2Options& options) {
  const double alpha = options.alpha;
  const bool usable_alpha = alpha > 0 && alpha <= 100;
  if (!usable_alpha) throw ValueError("MobileNetV2: alpha must be above 0 and at most 100, got {}", alpha);
  const ApplicationOptions common{options.input_shape, options.include_top,           options.pooling,
                                  options.classes,     options.classifier_activation, options.name};

  const Tensor image = parts::image_input("MobileNetV2", common, 224);
  Tensor x = convolved(image, round_channels(32 * alpha), 3, 2, Padding::same, "Conv1");
  x = capped(normalized(x, "bn_Conv1"), "Conv1_relu");

  int block = 0;
  for (const MobileNetStage& stage : mobilenet_stages) {
    const std::int64_t filters = round_channels(std::floor(stage.width * alpha));
    for (int i = 0; i < stage.blocks; ++i, ++block) {
      const std::string prefix = block == 0 ? "expanded_conv_" : fmt::format("block_{}_", block);
      x = inverted_residual(x, stage.expansion, filters, i == 0 ? stage.first_stride : 1, prefix);
    }
  }

  x = convolved(x, round_channels(1280 * std::max(alpha, 1.0)), 1, 1, Padding::valid, "Conv_1");
  x = capped(normalized(x, "Conv_1_bn"), "out_relu");
  const std::int64_t rows = options.input_shape[0];
  const std::string usual_name =
      fmt::format("mobilenetv2_{:.2f}_{}", alpha, rows == open_dim ? "None" : std::to_string(rows));
  return parts::with_top(image, x, common, {.model_name = usual_name, .names_pooling = false});
}

}  // namespace tinyml::zoo
