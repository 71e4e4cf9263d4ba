// The options of the embedding layer.
#include "tinyml/layers/embedding.hpp"

namespace tinyml::layers {

EmbeddingLayer::EmbeddingLayer(const Options& options) : Configured("embedding", options) {
  require_option(options.input_dim > 0, "input_dim", "positive", options.input_dim);
  require_option(options.output_dim > 0, "output_dim", "positive", options.output_dim);
  set_activity_regularizer(options.activity_regularizer);
  set_autocast(false);
}

}  // namespace tinyml::layers
