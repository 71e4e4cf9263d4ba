// DenseNet201: each unit appends 32 channels to all that came before it.
#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

Tensor densenet_activation(const Tensor& x, const std::string& prefix) {
  return parts::activated(parts::batch_norm(x, {.epsilon = 1.001e-5, .name = prefix + "bn"}), prefix + "relu");
}

Tensor densenet_unit(const Tensor& input, const std::string& prefix) {
  Tensor x = parts::unbiased_conv(densenet_activation(input, prefix + "0_"),
                                  {.filters = 128, .kernel_size = 1, .name = prefix + "1_conv"});
  x = parts::unbiased_conv(densenet_activation(x, prefix + "1_"),
                           {.filters = 32, .kernel_size = 3, .padding = Padding::same, .name = prefix + "2_conv"});
  return parts::joined({input, x}, prefix + "concat");
}

Tensor densenet_transition(const Tensor& x, const std::string& prefix) {
  const Tensor halved = parts::unbiased_conv(densenet_activation(x, prefix),
                                             {.filters = x.dim(-1) / 2, .kernel_size = 1, .name = prefix + "conv"});
  return parts::average_pooled(halved, {.name = prefix + "pool"});
}

}  // namespace

Model DenseNet201(const ApplicationOptions& options) {
  const Tensor image = parts::image_input("DenseNet201", options, 224);
  Tensor x = parts::unbiased_conv(parts::zero_padded(image, 3),
                                  {.filters = 64, .kernel_size = 7, .strides = 2, .name = "conv1_conv"});
  x = parts::max_pooled(parts::zero_padded(densenet_activation(x, "conv1_"), 1),
                        {.pool_size = 3, .strides = 2, .name = "pool1"});
  int group = 1;
  for (const int units : {6, 12, 48, 32}) {
    if (group > 1) x = densenet_transition(x, fmt::format("pool{}_", group));
    ++group;
    for (int unit = 1; unit <= units; ++unit) x = densenet_unit(x, fmt::format("conv{}_block{}_", group, unit));
  }
  return parts::with_top(image, densenet_activation(x, ""), options, {"densenet201", "avg_pool"});
}

}  // namespace tinyml::zoo
