// Named models, with random weights and not compiled. The layers of the image classifiers have the names and order of
// `keras.applications`, so its weight files fit them.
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

struct ApplicationOptions {
  /// By default, the size that the model was designed for. The height and the width may be `open_dim`, but for VGG19
  /// with its classifier.
  std::optional<Shape> input_shape{};
  bool include_top = true;  ///< Without the classifier, the output is the last feature map.
  /// Without the classifier, pools that map into one vector for each image.
  std::optional<layers::PoolingKind> pooling{};
  std::int64_t classes = 1000;
  Activation classifier_activation = Activation::softmax;
  std::string name{};  ///< By default, Keras's.
};

struct EfficientNetOptions {
  /// Adds the Rescaling layer that Keras adds for `weights="imagenet"`, without which those weights give other results.
  bool for_imagenet_weights = false;
};

// Each throws ValueError or ShapeError for a shape that does not fit it.

/// Huang et al., 2017; 224 x 224.
[[nodiscard]] Model DenseNet201(const ApplicationOptions& options = {});
/// Tan and Le, 2019; 600 x 600. It takes pixels in [0, 255].
[[nodiscard]] Model EfficientNetB7(const ApplicationOptions& options = {},
                                   const EfficientNetOptions& efficient_net = {});
/// Szegedy et al., 2017; 299 x 299.
[[nodiscard]] Model InceptionResNetV2(const ApplicationOptions& options = {});
/// Zoph et al., 2018; 331 x 331.
[[nodiscard]] Model NASNetLarge(const ApplicationOptions& options = {});
/// He et al., 2015; 224 x 224.
[[nodiscard]] Model ResNet50(const ApplicationOptions& options = {});
/// He et al., 2016; 224 x 224.
[[nodiscard]] Model ResNet152V2(const ApplicationOptions& options = {});
/// Simonyan and Zisserman, 2015; 224 x 224.
[[nodiscard]] Model VGG19(const ApplicationOptions& options = {});
/// Chollet, 2017; 299 x 299.
[[nodiscard]] Model Xception(const ApplicationOptions& options = {});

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

/// What `make` takes: the classifiers above; MobileNetV2 with a usual alpha in hundredths, as in "MobileNetV2_035"; and
/// the small models of the benchmark suites, such as "mnist_conv" and "attention".
[[nodiscard]] std::vector<std::string> names();

/// A model by its name. Case and underscores do not matter, so "mobilenet_v2" is "MobileNetV2".
/// Throws ValueError, listing the names that there are.
[[nodiscard]] Model make(std::string_view name);

/// Registers the few layer classes that only the zoo's models have, so that their files load. Making such a model does
/// it too.
void register_layers();

}  // namespace tinyml::zoo
