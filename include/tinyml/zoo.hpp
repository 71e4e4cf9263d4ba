// Named models, with random weights. Their layers have Keras's names and order, so Keras's weight files fit them.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/layers/activation.hpp"
#include "tinyml/layers/pooling.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::zoo {

struct MobileNetV2Options {
  Shape input_shape = {224, 224, 3};  ///< The height and the width may be `open_dim`.
  double alpha = 1;                   ///< Multiplies the number of channels in each layer.
  bool include_top = true;            ///< Without the classifier, the output is the last feature map.
  /// Without the classifier, pools that map into one vector for each image.
  std::optional<layers::PoolingKind> pooling{};
  std::int64_t classes = 1000;
  Activation classifier_activation = Activation::softmax;
  std::string name{};  ///< By default like "mobilenetv2_1.00_224".
};

/// The image classifier of Sandler et al., 2018. Trained weights expect pixels in [-1, 1]. Throws ValueError.
[[nodiscard]] Model MobileNetV2(const MobileNetV2Options& options = {});

/// What `make` takes: "MobileNetV2", and the same with a usual alpha in hundredths, as in "MobileNetV2_035".
[[nodiscard]] std::vector<std::string> names();

/// A model by its name. Case and underscores do not matter, so "mobilenet_v2" is "MobileNetV2".
/// Throws ValueError, listing the names that there are.
[[nodiscard]] Model make(std::string_view name);

}  // namespace tinyml::zoo
