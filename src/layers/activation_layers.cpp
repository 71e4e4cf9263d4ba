// The options of the activation layers.
#include "tinyml/layers/activation_layers.hpp"

namespace tinyml::layers {

ReLULayer::ReLULayer(const Options& options) : Configured("re_lu", options) {
  require_option(options.max_value.value_or(0) >= 0, "max_value", "at least 0", options.max_value.value_or(0));
  require_option(options.negative_slope >= 0, "negative_slope", "at least 0", options.negative_slope);
  require_option(options.threshold >= 0, "threshold", "at least 0", options.threshold);
  set_supports_masking(true);
}

LeakyReLULayer::LeakyReLULayer(const Options& options) : Configured("leaky_re_lu", options) {
  set_supports_masking(true);
}

PReLULayer::PReLULayer(const Options& options) : Configured("p_re_lu", options) { set_supports_masking(true); }

ELULayer::ELULayer(const Options& options) : Configured("elu", options) { set_supports_masking(true); }

ThresholdedReLULayer::ThresholdedReLULayer(const Options& options) : Configured("thresholded_re_lu", options) {
  require_option(options.theta >= 0, "theta", "at least 0", options.theta);
  set_supports_masking(true);
}

SoftmaxLayer::SoftmaxLayer(const Options& options) : Configured("softmax", options) {
  require_option(!options.axis.empty(), "axis", "at least one axis", Config::list());
  set_supports_masking(true);
}

}  // namespace tinyml::layers
