// VGG19: five stages of 3x3 convolutions, and three dense layers.
#include "zoo/parts.hpp"

namespace tinyml::zoo {

Model VGG19(const ApplicationOptions& options) {
  const Tensor image = parts::image_input("VGG19", options, 224);
  Tensor x = image;
  int stage = 0;
  for (const std::int64_t filters : {64, 128, 256, 512, 512}) {
    ++stage;
    for (int i = 1; i <= (stage <= 2 ? 2 : 4); ++i) {
      x = parts::conv(x, {.filters = filters,
                          .kernel_size = 3,
                          .padding = Padding::same,
                          .activation = Activation::relu,
                          .name = fmt::format("block{}_conv{}", stage, i)});
    }
    x = parts::max_pooled(x, {.name = fmt::format("block{}_pool", stage)});
  }
  if (!options.include_top) return parts::with_top(image, x, options, {.model_name = "vgg19", .names_pooling = false});
  x = layers::Flatten({.name = "flatten"})(x);
  for (const char* name : {"fc1", "fc2"})
    x = layers::Dense({.units = 4096, .activation = Activation::relu, .name = name})(x);
  return parts::named_model(image, parts::classified(x, options), options, "vgg19");
}

}  // namespace tinyml::zoo
