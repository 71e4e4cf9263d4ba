// Translates the class and the options of one layer from any version of Keras to Keras 3's.

#include "io/keras/versions/attention_layers.hpp"
#include "io/keras/versions/feature_layers.hpp"
#include "io/keras/versions/least_lengths.hpp"
#include "io/keras/versions/recurrent_layers.hpp"
#include "io/keras/versions/upgrade.hpp"
#include "tinyml/layers/initializers.hpp"

namespace tinyml::detail::keras {
namespace {

// Options that change no result of a layer that is already built.
constexpr std::string_view idle_options = "batch_input_shape input_shape input_dtype dynamic autocast rng_type fused";

// The names that a policy may have for arithmetic in fewer bits. We compute in float32, which is what they approximate.
constexpr std::string_view narrow_policies = "float16 bfloat16 mixed_float16 mixed_bfloat16 _infer";

void upgrade_dtype(Config& config) {
  const Config& policy = value_of(config, "dtype");
  const std::string name = policy.is_object() ? text_of(value_of(policy, "config"), "name") : text_of(config, "dtype");
  if (is_among(name, narrow_policies)) config.set("dtype", "float32");
  if (name == "string") {
    throw ValueError(
        "it takes strings, and tinyml has only tensors of numbers; turn the text into numbers outside the model, and "
        "save the part of the model that takes those");
  }
  const std::string mode = text_of(value_of(policy, "config"), "mode");
  if (!mode.empty() || name.find("_from_") != std::string::npos) {
    throw ValueError("its weights are quantized ({}), which tinyml does not read; save the model before `quantize`",
                     mode.empty() ? name : mode);
  }
}

// Under any key but these, a layer or a model is told from a regularizer or the like by its options.
bool is_inner_layer(std::string_view key, const Config& value) {
  const Config& config = value_of(value, "config");
  if (text_of(value, "class_name").empty()) return false;
  if (is_among(key, "layer layers backward_layer cell cells") || key.ends_with("activation"))
    return config.is_object() || config.is_list();
  return config.find("trainable") != nullptr || config.find("layers") != nullptr;
}

void upgrade_inner_layers(std::string_view key, Config& value, const Dialect& dialect, Problems& problems) {
  if (is_inner_layer(key, value)) return within(label_of(value), [&] { upgrade_entry(value, dialect, problems); });
  if (!value.is_list()) return;
  for (Config& each : value.as_list()) upgrade_inner_layers(key, each, dialect, problems);
}

void upgrade_activation(Config& activation, const Dialect& dialect) {
  if (text_of(activation, "class_name") == "function") {
    // A function of the user's keeps its module, and so stays unknown even if it has the name of one of Keras's.
    const std::string module = text_of(activation, "module");
    const std::string name = text_of(activation, "config");
    const bool built_in = module.empty() || module == "builtins" || module.find("keras") != std::string::npos ||
                          module.starts_with("tensorflow");
    activation = built_in ? name : module + "." + name;
  }
  if (activation == "softmax_v2") activation = "softmax";
  if (activation == "log_softmax_v2") activation = "log_softmax";
  if (activation == "hard_sigmoid" && dialect.major < 3) activation = "hard_sigmoid_keras2";
}

// One that we lack stays, with the version of Keras that knows it.
void upgrade_initializer(Config& initializer, const Dialect& dialect) {
  if (!initializer.is_object()) return;
  Config plain = initializer;
  if (Config* options = plain.find("config"); options != nullptr && options->is_object()) options->erase("dtype");
  if (is_known_initializer(plain)) {
    initializer = std::move(plain);
  } else {
    set_extra(initializer, initializer_version_key, dialect.major);
  }
}

void upgrade_keras2_options(const std::string& kind, Config& config) {
  if (kind == "LeakyReLU") rename_key(config, "alpha", "negative_slope");
  if (kind == "BatchNormalization") {
    if (const Config& axis = value_of(config, "axis"); axis.is_list() && axis.as_list().size() == 1) {
      config.set("axis", Config(axis.as_list().front()));
    }
    // The factor comes from TensorFlow's fused kernel, which these options rule out.
    config.set("unbiased_moving_variance", value_of(config, "fused") != false && value_of(config, "renorm") != true &&
                                               value_of(config, "synchronized") != true &&
                                               text_of(config, "dtype") != "float64");
  }
  // These derive from the plain convolution, and save options of it that they never use.
  if (kind.starts_with("SeparableConv") || kind.starts_with("DepthwiseConv")) {
    erase_keys(config, {"kernel_initializer", "kernel_regularizer", "kernel_constraint"});
  }
  // Keras 2 clips the new contrast to the range of bytes.
  if (kind == "RandomContrast") config.set("value_range", Config::list({0, 255}));
}

}  // namespace

bool is_known_initializer(const Config& saved) try { return Initializer(saved).defined(); } catch (const Error&) {
  return false;
}

void upgrade_layer(Config& entry, const Dialect& dialect, Problems& problems) {
  if (dialect.major == 1) upgrade_keras1_layer(entry, problems);
  upgrade_recurrent(entry, dialect);
  upgrade_feature_layer(entry, dialect);
  std::string kind = text_of(entry, "class_name");
  if (kind == "SyncBatchNormalization") mutable_at(entry, "config").set("synchronized", true);
  if (is_among(kind, "BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization")) kind = "BatchNormalization";
  entry.set("class_name", kind);

  Config& config = mutable_at(entry, "config");
  if (dialect.major < 3) upgrade_keras2_options(kind, config);
  if (kind == "InputLayer") rename_key(config, "batch_input_shape", "batch_shape");
  if (kind == "TimeDistributed" && dialect.major >= 3) config.set("step_by_step", true);
  upgrade_dtype(config);

  for (const std::string& key : transformed(config.as_object(), &Config::Entry::key)) {
    Config& value = *config.find(key);
    if (key.ends_with("activation")) upgrade_activation(value, dialect);
    upgrade_inner_layers(key, value, dialect, problems);
    if (key.ends_with("_initializer")) upgrade_initializer(value, dialect);
    if (is_among(key, idle_options) || (key.ends_with("_initializer") && value.is_null())) config.erase(key);
  }
  upgrade_attention(entry, dialect);
  upgrade_least_length(entry, dialect);
  restore_extra_options(entry);
}

}  // namespace tinyml::detail::keras
