// Residual networks of bottleneck blocks. Version 2 normalizes before each convolution rather than after it.
#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

Tensor resnet_norm(const Tensor& x, const std::string& prefix) {
  return parts::batch_norm(x, {.epsilon = 1.001e-5, .name = prefix + "bn"});
}

Tensor resnet_activation(const Tensor& x, const std::string& prefix) {
  return parts::activated(resnet_norm(x, prefix), prefix + "relu");
}

Tensor resnet_pointwise(const Tensor& x, std::int64_t filters, std::int64_t stride, const std::string& prefix) {
  return parts::conv(x, {.filters = filters, .kernel_size = 1, .strides = stride, .name = prefix + "conv"});
}

Tensor bottleneck(const Tensor& input, std::int64_t filters, bool first, std::int64_t stride,
                  const std::string& prefix) {
  const Tensor shortcut =
      first ? resnet_norm(resnet_pointwise(input, 4 * filters, stride, prefix + "0_"), prefix + "0_") : input;
  Tensor x = resnet_activation(resnet_pointwise(input, filters, stride, prefix + "1_"), prefix + "1_");
  x = parts::conv(x, {.filters = filters, .kernel_size = 3, .padding = Padding::same, .name = prefix + "2_conv"});
  x = resnet_pointwise(resnet_activation(x, prefix + "2_"), 4 * filters, 1, prefix + "3_");
  return parts::activated(parts::added(shortcut, resnet_norm(x, prefix + "3_"), prefix + "add"), prefix + "out");
}

Tensor bottleneck_v2(const Tensor& input, std::int64_t filters, bool first, std::int64_t stride,
                     const std::string& prefix) {
  Tensor x = resnet_activation(input, prefix + "preact_");
  Tensor shortcut = first ? resnet_pointwise(x, 4 * filters, 1, prefix + "0_") : input;
  if (stride > 1) shortcut = parts::max_pooled(shortcut, {.pool_size = 1, .strides = stride});
  x = parts::unbiased_conv(x, {.filters = filters, .kernel_size = 1, .name = prefix + "1_conv"});
  x = parts::zero_padded(resnet_activation(x, prefix + "1_"), 1, prefix + "2_pad");
  x = parts::unbiased_conv(x, {.filters = filters, .kernel_size = 3, .strides = stride, .name = prefix + "2_conv"});
  x = resnet_pointwise(resnet_activation(x, prefix + "2_"), 4 * filters, 1, prefix + "3_");
  return parts::added(shortcut, x, prefix + "out");
}

Model resnet(const Tensor& image, bool version_2, const Shape& depths, const ApplicationOptions& options,
             const std::string& name) {
  Tensor x = parts::conv(parts::zero_padded(image, 3, "conv1_pad"),
                         {.filters = 64, .kernel_size = 7, .strides = 2, .name = "conv1_conv"});
  if (!version_2) x = resnet_activation(x, "conv1_");
  x = parts::max_pooled(parts::zero_padded(x, 1, "pool1_pad"), {.pool_size = 3, .strides = 2, .name = "pool1_pool"});
  for (int stage = 0; stage < depths.rank(); ++stage) {
    for (std::int64_t block = 1; block <= depths[stage]; ++block) {
      // Version 1 halves the map at the start of a stage, and version 2 at the end of the one before.
      const bool halves = version_2 ? block == depths[stage] && stage + 1 < depths.rank() : block == 1 && stage > 0;
      x = (version_2 ? bottleneck_v2 : bottleneck)(x, std::int64_t{64} << stage, block == 1, halves ? 2 : 1,
                                                   fmt::format("conv{}_block{}_", stage + 2, block));
    }
  }
  if (version_2) x = resnet_activation(x, "post_");
  return parts::with_top(image, x, options, {name, "avg_pool"});
}

}  // namespace

Model ResNet50(const ApplicationOptions& options) {
  return resnet(parts::image_input("ResNet50", options, 224), false, {3, 4, 6, 3}, options, "resnet50");
}

Model ResNet152V2(const ApplicationOptions& options) {
  return resnet(parts::image_input("ResNet152V2", options, 224), true, {3, 8, 36, 3}, options, "resnet152v2");
}

}  // namespace tinyml::zoo
