// The options of the noise and regularization layers.
#include "tinyml/layers/regularization.hpp"

#include <cmath>

namespace tinyml::layers {

SpatialDropoutLayer::SpatialDropoutLayer(const Options& options, int rank)
    : Spatial(fmt::format("spatial_dropout{}d", rank), options, rank), seeds_(add_seed_generator(options.seed)) {
  require_option(options.rate >= 0 && options.rate <= 1, "rate", "from 0 to 1", options.rate);
  require_option(rank > 1 || options.data_format == DataFormat::channels_last, "data_format",
                 "channels_last for one spatial axis", "channels_first");
  set_supports_masking(true);
}

Config SpatialDropoutLayer::config() const {
  Config config = Configured::config();
  config.erase("trainable");  // Keras 3 rejects it for these layers.
  if (axes_.rank == 1) config.erase("data_format");
  return config;
}

GaussianNoiseLayer::GaussianNoiseLayer(const Options& options)
    : Configured("gaussian_noise", options), seeds_(add_seed_generator(options.seed)) {
  require_option(options.stddev >= 0, "stddev", "at least 0", options.stddev);
  set_supports_masking(true);
}

GaussianDropoutLayer::GaussianDropoutLayer(const Options& options)
    : Configured("gaussian_dropout", options), seeds_(add_seed_generator(options.seed)) {
  require_option(options.rate >= 0 && options.rate < 1, "rate", "from 0 to below 1", options.rate);
  stddev_ = std::sqrt(options.rate / (1 - options.rate));
  set_supports_masking(true);
}

AlphaDropoutLayer::AlphaDropoutLayer(const Options& options)
    : Configured("alpha_dropout", options), seeds_(add_seed_generator(options.seed)) {
  require_option(options.rate >= 0 && options.rate < 1, "rate", "from 0 to below 1", options.rate);
  gain_ = 1 / std::sqrt((1 - options.rate) * (1 + options.rate * selu_limit * selu_limit));
  set_supports_masking(true);
}

Shape AlphaDropoutLayer::noise_shape(const Shape& input) const {
  Shape shape = options_.noise_shape.value_or(input);
  bool fits = shape.rank() <= input.rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    const std::int64_t size = input.at(axis - shape.rank());
    if (shape[axis] == open_dim) shape[axis] = size;
    fits = shape[axis] == 1 || shape[axis] == size;
  }
  if (!fits)
    throw ShapeError("noise_shape {} does not broadcast to an input of shape {}", *options_.noise_shape, input);
  return shape;
}

ActivityRegularizationLayer::ActivityRegularizationLayer(const Options& options)
    : Configured("activity_regularization", options) {
  require_option(options.l1 >= 0, "l1", "at least 0", options.l1);
  require_option(options.l2 >= 0, "l2", "at least 0", options.l2);
  set_supports_masking(true);
}

}  // namespace tinyml::layers
