// Writes one layer for Keras 3 or Keras 2, and refuses what the version cannot express.
#include <algorithm>

#include "io/keras/describe.hpp"
#include "io/keras/kept/kept_layer.hpp"
#include "io/keras/versions/attention_layers.hpp"
#include "io/keras/versions/feature_layers.hpp"
#include "io/keras/versions/inference.hpp"
#include "io/keras/versions/least_lengths.hpp"
#include "io/keras/versions/recurrent_layers.hpp"
#include "io/keras/versions/upgrade.hpp"
#include "io/keras/weights/inner_tables.hpp"
#include "layers/base/layer_state.hpp"
#include "layers/base/symbolic.hpp"
#include "layers/weights/lora_layers.hpp"
#include "tinyml/layers/einsum_dense.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view keras2_activations =
    "linear elu exponential gelu leaky_relu log_softmax mish relu relu6 selu sigmoid softmax softplus softsign tanh";

// The options that Keras 2 lacks.
const std::vector<FixedOption>& keras3_options() {
  static const std::vector<FixedOption> options{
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
  for (auto& [key, value] : mutable_entries(config)) {
    if (key.ends_with("_initializer") && value_of(value, "config").is_object()) {
      erase_keys(mutable_at(value, "config"), {"input_axes", "output_axes"});
    }
    if (text_of(value, "class_name") == "function") value = Config(value.at("config"));
    if (!key.ends_with("activation") || !value.is_string()) continue;
    if (value == "hard_sigmoid_keras2" || value == "silu") {
      value = value == "silu" ? "swish" : "hard_sigmoid";
    } else if (!is_among(value.as_string(), keras2_activations)) {
      throw ValueError("Keras 2 {} activation {}", value == "hard_sigmoid" ? "has another formula for the" : "has no",
                       value);
    }
  }
  if (!built_in) return;
  for (const FixedOption& option : keras3_options()) {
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
    if (option.value == "hard_sigmoid_keras2") {
      throw ValueError("it has Keras 2's hard_sigmoid, and Keras 3 has another formula under that name");
    }
    if (option.key.ends_with("activation") && option.value == "gelu_new")
      throw ValueError("Keras 3 has no activation {}", option.value);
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
    for (const Config& inner : value.is_list() ? value.as_list() : std::vector<Config>{value}) {
      const Config& options = value_of(inner, "config");
      if (options.find("trainable") != nullptr && has_weight_penalty(options)) return true;
    }
  }
  return false;
}

// Keras 2 looks among a few of its layers for one that serves as an activation.
void require_keras2_activations(const LayerHandle& layer) {
  const Config entry = serialize_with(*layer, [](const LayerHandle& inner) {
    const bool is_known = is_among(inner->class_name(), "ELU LeakyReLU PReLU ReLU Softmax ThresholdedReLU") ||
                          (is_users_layer(inner) && !is_graph_of_layers(inner));
    return is_known ? Config() : Config::list({inner->class_name()});
  });
  for (const std::string_view key : {"activation", "recurrent_activation"}) {
    if (const Config& unknown = value_of(entry.at("config"), key); unknown.is_list())
      throw ValueError("Keras 2 cannot read a {} as an activation", unknown.as_list().front().as_string());
  }
}

void require_no_lora(const LayerHandle& layer, const Dialect& dialect) {
  std::vector<LayerHandle> inside = layer->nested_layers();
  inside.push_back(layer);
  for (const LayerHandle& each : inside) {
    if (enabled_lora(*each) != nullptr)
      throw ValueError("{} has no LoRA; call merge_lora on '{}' first", dialect.tool_name(), each->name());
  }
}

// Keras 3 calls the inner layer for each step, and Keras 2 once for all.
void describe_time_distributed(Config& entry, const layers::TimeDistributed& layer, const Dialect& dialect,
                               const Warn& warn) {
  const bool keras3 = dialect.major >= 3;
  const LayerHandle& inner = layer->options().layer;
  if (LayerAccess::state(*layer).first_outputs.size() > 1) throw ValueError("in Keras, it has only one output");
  if (keras3 && layer->build_shapes().size() > 1) throw ValueError("in Keras 3, it has only one input");
  mutable_at(entry, "config").erase("step_by_step");
  if (layer->options().step_by_step == keras3) return;
  set_extra_option(entry, "step_by_step", !keras3);
  std::vector<LayerHandle> inside = inner->nested_layers();
  inside.push_back(inner);
  if (std::ranges::any_of(inside, [](const LayerHandle& each) {
        return each->activity_regularizer().defined() ||
               (each->class_name() == "BatchNormalization" && each->trainable());
      })) {
    warn(fmt::format("in training, Keras {} takes the statistics and activity penalties inside layer '{}' {}",
                     dialect.major, layer->name(), keras3 ? "step by step" : "over all steps at once"));
  }
}

// To Keras 3, a size that EinsumDense leaves open stays unknown, and a later layer that needs it cannot be built.
void describe_known_sizes(Config& entry, const layers::EinsumDense& layer) {
  const Shape& stated = layer->options().output_shape;
  std::optional<Shape> known;
  for (const std::shared_ptr<SymbolicNode>& call : symbolic_calls_of(*layer)) {
    const Shape& output = call->outputs.front().shape;
    if (layer->options().equation.find("...") != std::string::npos || (known && *known != output.slice(1))) return;
    known = output.slice(1);
  }
  if (!known || *known == stated) return;
  set_extra_option(entry, "output_shape", entry.at("config").at("output_shape"));
  mutable_at(entry, "config").set("output_shape", OptionCodec<Shape>::write(*known));
}

// Keras 3 trains a layer by its own flag, and Keras 2 only if the wrapper around it is trainable too.
void describe_wrapper_flag(Config& entry, const LayerHandle& layer) {
  const Variables weights = layer->weights();
  if (layer->own_weights().empty() && std::ranges::any_of(weights, &Variable::trainable))
    mutable_at(entry, "config").set("trainable", true);
}

// An initializer that we lack would keep another version from reading the file, whose weights do not need it.
void describe_lacking_initializers(Config& entry, const Dialect& dialect, const Warn& warn) {
  const std::string label = label_of(entry);
  Config& config = mutable_at(entry, "config");
  for (const std::string& key : transformed(config.as_object(), &Config::Entry::key)) {
    Config& value = mutable_at(config, key);
    if (!key.ends_with("_initializer") || value.is_null() || is_known_initializer(value)) continue;
    const Config version = extra_of(value, initializer_version_key);
    if (value.is_object()) value.erase(extras_key);
    if (!dialect.tfjs && (version.is_null() ? dialect.major < 3 : version == dialect.major)) continue;
    warn(fmt::format("{} is saved without its {}, which {} may not know", label, key, dialect.tool_name()));
    config.erase(key);
  }
}

}  // namespace

Config describe_layer(const LayerHandle& layer, const Dialect& dialect, const Warn& warn, NestedWriter inner) {
  const bool keras2 = dialect.major < 3;
  if (const auto* kept = dynamic_cast<const KeptLayer*>(&*layer)) return kept->describe(dialect, warn);
  Config entry = serialize_with(*layer, inner);
  describe_lacking_initializers(entry, dialect, warn);
  if (is_builtin_layer(*layer) && entry.at("config").find("as_tfjs") != nullptr && !dialect.tfjs)
    throw ValueError("it places its pixels as TensorFlow.js does, and Keras {} cannot", dialect.major);
  describe_mask_rules(entry, dialect);
  if (is_builtin_layer(*layer)) describe_least_length(entry, dialect);
  if (is_builtin_layer(*layer) && !dialect.tfjs) describe_feature_layer(entry, *layer, dialect);
  if (is_builtin_layer(*layer)) describe_inference(entry, layer, dialect, warn);
  if (is_users_layer(layer)) describe_inner_tables(entry, layer);
  if (layer.is<layers::TimeDistributed>())
    describe_time_distributed(entry, layer.as<layers::TimeDistributed>(), dialect, warn);
  if (layer->activity_regularizer().defined() && value_of(entry.at("config"), "always_attends") == !keras2) {
    warn(fmt::format("Keras {} {} the activity of the projections in attention", dialect.major,
                     keras2 ? "does not penalize" : "also penalizes"));
  }
  describe_attention(entry, *layer, dialect);
  // Each version has its own rule for these two, which only training shows.
  if (text_of(entry, "class_name") == "BatchNormalization") {
    const bool unbiased = take_key(mutable_at(entry, "config"), "unbiased_moving_variance") == true;
    if (unbiased != keras2) set_extra_option(entry, "unbiased_moving_variance", unbiased);
    if (unbiased != (keras2 && !dialect.tfjs) && layer->built() && layer->build_shapes().at(0).rank() >= 4) {
      warn(fmt::format("{} updates the moving variance of batch normalization {} the factor n / (n - 1)",
                       dialect.tool_name(), unbiased ? "without" : "with"));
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
    if (layer.is<layers::EinsumDense>()) describe_known_sizes(entry, layer.as<layers::EinsumDense>());
    to_keras3(entry);
    return entry;
  }
  if (is_builtin_layer(*layer)) require_keras2_activations(layer);
  require_no_lora(layer, dialect);
  to_keras2(entry);
  describe_wrapper_flag(entry, layer);
  return without_modules(entry);
}

void describe_build(Config& entry, const TensorSpecs& inputs) {
  const auto shape_of = [](const TensorSpec& input) { return OptionCodec<Shape>::write(input.shape); };
  entry.set("build_config", Config::object({{"input_shape", one_or_list(transformed(inputs, shape_of))}}));
  set_extra(entry, "input_dtypes", transformed(inputs, [](const TensorSpec& input) { return Config(input.dtype); }));
}

}  // namespace tinyml::detail::keras
