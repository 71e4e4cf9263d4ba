// Writes one layer for Keras 3 or Keras 2, and refuses what the version cannot express.
#include <algorithm>

#include "io/keras/attention_layers.hpp"
#include "io/keras/describe.hpp"
#include "io/keras/recurrent_layers.hpp"
#include "tinyml/layers/registry.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view keras2_activations =
    "linear elu exponential gelu leaky_relu log_softmax mish relu relu6 selu sigmoid softmax softplus softsign tanh";

// An option that Keras 2 lacks, and the value under which it behaves alike.
struct NewOption {
  std::string_view classes;
  std::string_view key;
  Config value;
};

const std::vector<NewOption>& keras3_options() {
  static const std::vector<NewOption> options{
      {"InputLayer", "optional", false},
      {"LayerNormalization", "rms_scaling", false},
      {"RandomContrast", "value_range", Config::list({0, 255})},
      {"Resizing", "pad_to_aspect_ratio", false},
      {"Resizing", "antialias", false},
      {"UpSampling1D UpSampling3D", "interpolation", "nearest"},
      {"ZeroPadding1D Cropping1D UpSampling1D SpatialDropout1D Resizing CenterCrop RandomFlip RandomTranslation "
       "RandomRotation RandomZoom RandomContrast RandomBrightness RandomCrop",
       "data_format", "channels_last"}};
  return options;
}

void to_keras2(Config& entry) {
  const std::string kind = text_of(entry, "class_name");
  const bool built_in = text_of(entry, "module").starts_with("keras");
  if (built_in && (kind == "RMSNormalization" || kind.starts_with("Adaptive")))
    throw ValueError("Keras 2 has no such layer");
  Config& config = mutable_at(entry, "config");
  if (config.at("dtype").is_object()) config.set("dtype", Config(config.at("dtype").at("config").at("name")));
  for (const Config::Entry& option : config.as_object()) {
    Config& value = *config.find(option.key);
    if (text_of(value, "module") == "keras.layers") to_keras2(value);
    if (option.key == "cells" && value.is_list())
      std::for_each(value.as_list().begin(), value.as_list().end(), to_keras2);
    if (option.key.ends_with("_initializer") && value.find("config") != nullptr) {
      erase_keys(mutable_at(value, "config"), {"input_axes", "output_axes"});
    }
    if (!option.key.ends_with("activation") || !value.is_string()) continue;
    if (value == "hard_sigmoid_keras2" || value == "silu") {
      value = value == "silu" ? "swish" : "hard_sigmoid";
    } else if (!is_among(value.as_string(), keras2_activations)) {
      throw ValueError("Keras 2 {} activation {}", value == "hard_sigmoid" ? "has another formula for the" : "has no",
                       value);
    }
  }
  if (!built_in) return;
  for (const NewOption& option : keras3_options()) {
    if (!is_among(kind, option.classes)) continue;
    const Config value = take_key(config, option.key);
    if (!value.is_null() && value != option.value)
      throw ValueError("Keras 2 lacks the option {} = {}", option.key, value);
  }
  if (kind == "InputLayer") rename_key(config, "batch_shape", "batch_input_shape");
  if (is_among(kind, "SimpleRNN GRU LSTM SimpleRNNCell GRUCell LSTMCell") || kind.starts_with("ConvLSTM"))
    config.erase("seed");
  if (kind.starts_with("ConvLSTM") && config.at("zero_output_for_mask") == false) config.erase("zero_output_for_mask");
  if (kind == "LeakyReLU") rename_key(config, "negative_slope", "alpha");
  if (kind == "Resizing") erase_keys(config, {"fill_mode", "fill_value"});  // They apply only to padding.
}

void to_keras3(Config& entry) {
  Config& config = mutable_at(entry, "config");
  for (const Config::Entry& option : config.as_object()) {
    if (text_of(option.value, "module") == "keras.layers") to_keras3(*config.find(option.key));
    if (option.key == "cells" && option.value.is_list()) {
      for (Config& cell : config.find(option.key)->as_list()) to_keras3(cell);
    }
    if (option.value == "hard_sigmoid_keras2") {
      throw ValueError("it has Keras 2's hard_sigmoid, and Keras 3 has another formula under that name");
    }
  }
  const std::string kind = text_of(entry, "class_name");
  if (is_among(text_of(config, "interpolation"), "gaussian mitchellcubic") && is_among(kind, "Resizing UpSampling2D")) {
    throw ValueError("Keras 3 has no interpolation {}", config.at("interpolation"));
  }
  if (kind == "SeparableConv1D" && text_of(config, "padding") == "causal")
    throw ValueError("Keras 3 has no causal padding for it");
  if (kind == "ThresholdedReLU") {
    rename_key(config, "theta", "threshold");
    entry.set("class_name", "ReLU");
  }
}

bool has_weight_penalty(const Config& config) {
  for (const auto& [key, value] : config.as_object()) {
    if (key.ends_with("_regularizer") && key != "activity_regularizer" && !value.is_null()) return true;
    if (text_of(value, "module") == "keras.layers" && has_weight_penalty(value.at("config"))) return true;
  }
  return false;
}

}  // namespace

Config describe_layer(const LayerHandle& layer, const Dialect& dialect, const Warn& warn) {
  const bool keras2 = dialect.major < 3;
  Config entry = layers::serialize(*layer);
  describe_mask_rules(entry, dialect);
  if (layer->activity_regularizer().defined() && value_of(entry.at("config"), "always_attends") == !keras2) {
    warn(fmt::format("Keras {} {} the activity of the projections in attention", dialect.major,
                     keras2 ? "does not penalize" : "also penalizes"));
  }
  describe_attention(entry, *layer, dialect);
  // Each version has its own rule for these two, which only training shows.
  if (text_of(entry, "class_name") == "BatchNormalization") {
    const bool unbiased = take_key(mutable_at(entry, "config"), "unbiased_moving_variance") == true;
    if (unbiased != keras2) {
      set_extra(entry, "config", Config::object({{"unbiased_moving_variance", unbiased}}));
      if (layer->build_shapes().at(0).rank() >= 4) {
        warn(fmt::format("Keras {} updates the moving variance of batch normalization {} the factor n / (n - 1)",
                         dialect.major, keras2 ? "with" : "without"));
      }
    }
  }
  if (layer->penalizes_frozen_weights() != keras2 && has_weight_penalty(entry.at("config"))) {
    set_extra(entry, "penalizes_frozen_weights", !keras2);
    if (!layer->trainable()) {
      warn(fmt::format("Keras {} {} the penalties of frozen layers in the loss", dialect.major,
                       keras2 ? "counts" : "does not count"));
    }
  }
  if (!keras2) {
    to_keras3(entry);
    return entry;
  }
  to_keras2(entry);
  return without_modules(entry);
}

}  // namespace tinyml::detail::keras
