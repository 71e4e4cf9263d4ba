// MobileNetV2: a stem, 17 inverted residual blocks, and a classifier.
#include <algorithm>
#include <array>
#include <cmath>

#include "tinyml/layers/activation_layers.hpp"
#include "tinyml/layers/batch_normalization.hpp"
#include "tinyml/layers/convolution.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/depthwise_convolution.hpp"
#include "tinyml/layers/merging.hpp"
#include "tinyml/layers/spatial_reshaping.hpp"
#include "tinyml/zoo.hpp"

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
  return layers::Conv2D({.filters = filters,
                         .kernel_size = size,
                         .strides = stride,
                         .padding = padding,
                         .use_bias = false,
                         .name = name})(x);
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
  if (stride > 1) {
    // What "same" padding would add; an open size counts as even.
    const auto ends = [&](int axis) { return PadWidth{x.dim(axis) % 2 == 1 ? 1 : 0, 1}; };
    x = layers::ZeroPadding2D({.padding = {ends(1), ends(2)}, .name = prefix + "pad"})(x);
  }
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
  if (options.input_shape.rank() != 3) {
    throw ValueError("MobileNetV2: input_shape must be [height, width, channels], got {}", options.input_shape);
  }

  const Tensor image = Input({.shape = options.input_shape});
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
  if (options.include_top || options.pooling == layers::PoolingKind::average) {
    x = layers::GlobalAveragePooling2D()(x);
  } else if (options.pooling == layers::PoolingKind::max) {
    x = layers::GlobalMaxPooling2D()(x);
  }
  if (options.include_top) {
    x = layers::Dense({.units = options.classes, .activation = options.classifier_activation, .name = "predictions"})(
        x);
  }

  const std::int64_t rows = options.input_shape[0];
  const std::string usual_name =
      fmt::format("mobilenetv2_{:.2f}_{}", alpha, rows == open_dim ? "None" : std::to_string(rows));
  return {image, x, {.name = options.name.empty() ? usual_name : options.name}};
}

}  // namespace tinyml::zoo
