// Xception: residual blocks of separable convolutions.
#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

std::string xception_name(int block, int step) { return fmt::format("block{}_sepconv{}", block, step); }

Tensor xception_separable(const Tensor& x, std::int64_t filters, const std::string& name) {
  const layers::SeparableConv2D convolution(
      {.filters = filters, .kernel_size = 3, .padding = Padding::same, .use_bias = false, .name = name});
  return parts::batch_norm(convolution(x), {.name = name + "_bn"});
}

Tensor xception_steps(Tensor x, int block, const Shape& widths) {
  for (int step = 1; step <= widths.rank(); ++step) {
    const std::string name = xception_name(block, step);
    // The stem ends with a relu already.
    if (block > 2 || step > 1) x = parts::activated(x, name + "_act");
    x = xception_separable(x, widths[step - 1], name);
  }
  return x;
}

Tensor xception_reduction(const Tensor& x, int block, const Shape& widths) {
  const Tensor shortcut = parts::batch_norm(
      parts::unbiased_conv(x, {.filters = widths.back(), .kernel_size = 1, .strides = 2, .padding = Padding::same}),
      {});
  const layers::PoolingOptions pool{
      .pool_size = 3, .strides = 2, .padding = Padding::same, .name = fmt::format("block{}_pool", block)};
  return parts::added(parts::max_pooled(xception_steps(x, block, widths), pool), shortcut);
}

}  // namespace

Model Xception(const ApplicationOptions& options) {
  const Tensor image = parts::image_input("Xception", options, 299);
  Tensor x = image;
  for (const std::int64_t step : {1, 2}) {
    const std::string name = fmt::format("block1_conv{}", step);
    x = parts::unbiased_conv(x, {.filters = 32 * step, .kernel_size = 3, .strides = step == 1 ? 2 : 1, .name = name});
    x = parts::activated(parts::batch_norm(x, {.name = name + "_bn"}), name + "_act");
  }
  int block = 2;
  for (const std::int64_t width : {128, 256, 728}) x = xception_reduction(x, block++, {width, width});
  for (; block <= 12; ++block) x = parts::added(xception_steps(x, block, {728, 728, 728}), x);
  x = xception_reduction(x, 13, {728, 1024});
  for (const int step : {1, 2}) {
    const std::string name = xception_name(14, step);
    x = parts::activated(xception_separable(x, step == 1 ? 1536 : 2048, name), name + "_act");
  }
  return parts::with_top(image, x, options, {"xception", "avg_pool", false});
}

}  // namespace tinyml::zoo
