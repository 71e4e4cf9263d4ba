// What TensorFlow.js's layers can do. It passes over options that it does not know, so each one that would change a
// result is refused here.
#include <algorithm>
#include <map>
#include <set>

#include "io/tfjs/layers_model.hpp"
#include "support/ascii.hpp"

namespace tinyml::detail::tfjs {
namespace {

constexpr std::string_view tfjs_layer_classes =
    "InputLayer Activation Dense Dropout SpatialDropout1D GaussianNoise GaussianDropout AlphaDropout Flatten "
    "RepeatVector Reshape Permute Masking Embedding ZeroPadding2D Cropping2D UpSampling2D Rescaling Add Multiply "
    "Average Maximum Minimum Concatenate Dot Conv1D Conv2D Conv3D Conv2DTranspose Conv3DTranspose SeparableConv2D "
    "DepthwiseConv2D BatchNormalization LayerNormalization MaxPooling1D MaxPooling2D MaxPooling3D AveragePooling1D "
    "AveragePooling2D AveragePooling3D GlobalMaxPooling1D GlobalMaxPooling2D GlobalAveragePooling1D "
    "GlobalAveragePooling2D ReLU LeakyReLU PReLU ELU ThresholdedReLU Softmax RNN SimpleRNN SimpleRNNCell GRU GRUCell "
    "LSTM LSTMCell Bidirectional TimeDistributed";
constexpr std::string_view tfjs_activations =
    "linear elu selu relu relu6 sigmoid hard_sigmoid softplus softsign tanh softmax log_softmax gelu mish swish";
constexpr std::string_view tfjs_initializers =
    "Zeros Ones Constant RandomUniform RandomNormal TruncatedNormal Identity VarianceScaling GlorotUniform "
    "GlorotNormal HeNormal HeUniform Orthogonal";
constexpr std::string_view tfjs_channels_first =
    "Conv2D DepthwiseConv2D MaxPooling2D AveragePooling2D GlobalMaxPooling2D GlobalAveragePooling2D Flatten Cropping2D "
    "UpSampling2D";

const std::vector<keras::FixedOption>& tfjs_fixed_options() {
  static const std::vector<keras::FixedOption> options{
      {"", "groups", 1},
      {"", "keepdims", false},
      {"", "reset_after", false},
      {"", "time_major", false},
      {"", "renorm", false},
      {"", "output_padding", Config()},
      {"DepthwiseConv2D Conv2DTranspose Conv3DTranspose", "dilation_rate", 1},
      {"ReLU", "negative_slope", 0},
      {"ReLU", "threshold", 0},
      {"ELU", "alpha", 1}};
  return options;
}

bool is_all(const Config& value, const Config& wanted) {
  if (!value.is_list()) return value.is_null() || value == wanted;
  return std::ranges::all_of(value.as_list(), [&](const Config& each) { return each == wanted; });
}

// TensorFlow.js applies a constraint when it loads the weights, and has few regularizers. What it cannot take is kept
// where only tinyml looks.
void adapt_weight_functions(Config& entry, const keras::Warn& warn) {
  Config& config = mutable_at(entry, "config");
  const Config original = config;
  Config hidden = keras::extra_of(entry, "config");
  for (const Config::Entry& option : original.as_object()) {
    const std::string& key = option.key;
    const std::string kind = text_of(option.value, "class_name");
    const Config& options = value_of(option.value, "config");
    if (kind.empty()) continue;
    if (key.ends_with("_initializer")) {
      // The weights come from the file.
      if (!is_among(kind, tfjs_initializers) || text_of(options, "distribution") == "untruncated_normal")
        config.erase(key);
    } else if (key.ends_with("_regularizer") && key != "activity_regularizer" && is_among(kind, "L1 L2 L1L2")) {
      const auto factor = [&](std::string_view name) {
        return options.find(name) != nullptr ? options.at(name) : Config(0.0);
      };
      config.set(key, Config::object({{"class_name", "L1L2"},
                                      {"config", Config::object({{"l1", factor("l1")}, {"l2", factor("l2")}})}}));
    } else if (key.ends_with("_regularizer") || key.ends_with("_constraint")) {
      hidden.set(key, keras::take_key(config, key));
      warn(fmt::format("TensorFlow.js will train {} without its {}", keras::label_of(entry), key));
    }
  }
  if (!hidden.is_null()) keras::set_extra(entry, "config", hidden);
}

// TensorFlow.js loses track of a size that is to be inferred.
void adapt_reshape(Config& config, const Shape& input) {
  Shape target = config.at("target_shape").as_shape();
  std::int64_t* open = std::find(target.begin(), target.end(), open_dim);
  if (open == target.end() || input.empty() || !input.slice(1).is_concrete()) return;
  *open = 1;
  *open = input.slice(1).elements() / std::max<std::int64_t>(target.elements(), 1);
  config.set("target_shape", target);
}

void require_tfjs_options(const std::string& kind, const Config& config) {
  for (const keras::FixedOption& option : tfjs_fixed_options()) {
    const Config& value = value_of(config, option.key);
    if ((option.classes.empty() || is_among(kind, option.classes)) && !is_all(value, option.value)) {
      throw ValueError("TensorFlow.js lacks the option {} = {}", option.key, value);
    }
  }
  for (const auto& [key, value] : config.as_object()) {
    const bool lacking = (key.ends_with("activation") && !is_among(text_of(config, key), tfjs_activations)) ||
                         (key == "padding" && value == "causal") ||
                         (key == "data_format" && value == "channels_first" && !is_among(kind, tfjs_channels_first)) ||
                         (key == "dtype" && value == "float64");
    if (lacking) throw ValueError("TensorFlow.js lacks the option {} = {}", key, value);
  }
}

// Its bilinear pixels are not centred as Keras's are.
void adapt_upsampling(Config& entry) {
  Config& config = mutable_at(entry, "config");
  if (config.erase("as_tfjs")) return keras::set_extra(entry, "config", Config::object({{"as_tfjs", true}}));
  if (config.at("interpolation") != "nearest")
    throw ValueError("TensorFlow.js lacks the option interpolation = {}", config.at("interpolation"));
}

// Many of its layers take no integers. Its `predict` casts an input to the dtype that the model declares.
void adapt_input(Config& entry) {
  Config& config = mutable_at(entry, "config");
  if (config.at("dtype") == "float32") return;
  const Config declared = std::exchange(mutable_at(config, "dtype"), "float32");
  keras::set_extra(entry, "config", Config::object({{"dtype", declared}}));
}

// It compares the sizes of the two axes without counting either from the end.
void adapt_dot(Config& config, const Shapes& inputs) {
  Config& axes = mutable_at(config, "axes");
  for (std::size_t i = 0; axes.is_list() && i < std::min(inputs.size(), axes.as_list().size()); ++i)
    axes.as_list()[i] = normalize_axis("axes", axes.as_list()[i].as_integer(), inputs[i].rank());
}

void require_tfjs_name(const std::string& name) {
  const auto allowed = [](char c) { return is_alphanumeric(c) || c == '-' || c == '.' || c == '_' || c == '/'; };
  if (name.empty() || !is_alphanumeric(name.front()) || !std::all_of(name.begin(), name.end(), allowed)) {
    throw ValueError("in TensorFlow.js, a name has only ASCII letters, digits and, after the first, any of -._/");
  }
}

// The backward layer is always the forward one, turned round.
void adapt_bidirectional(Config& config) {
  const Config backward = keras::take_key(config, "backward_layer");
  if (backward.is_null()) return;
  Config ours = backward.at("config");
  Config theirs = config.at("layer").at("config");
  for (Config* each : {&ours, &theirs}) keras::erase_keys(*each, {"name", "go_backwards"});
  if (ours != theirs || backward.at("class_name") != config.at("layer").at("class_name")) {
    throw ValueError("TensorFlow.js has no backward layer that differs from the forward one");
  }
}

// A call takes tensors only as its inputs, where a recurrent layer also finds its initial state.
void adapt_call(Config& node) {
  Config kwargs = node.as_list().front().as_list().back();
  if (const Config state = keras::take_key(kwargs, "initial_state"); !state.is_null()) {
    for (Config each : keras::is_reference_list(state) ? std::vector<Config>{state} : state.as_list()) {
      each.as_list().emplace_back();
      node.as_list().push_back(std::move(each));
    }
  }
  for (const auto& [key, value] : kwargs.as_object()) {
    if (!value.is_null() && value != false) throw ValueError("TensorFlow.js lacks the argument '{}' of its call", key);
  }
  for (Config& input : node.as_list()) input.as_list().back() = Config::object();
}

// Keras 3 spells out an embedding's mask as `ids != 0`, and passes it as an argument. TensorFlow.js has neither, but
// hands the same mask from layer to layer by itself.
class ImplicitMasks {
 public:
  explicit ImplicitMasks(std::vector<Config>& layers) : layers_(layers) {}

  void restore(const Config& outputs) {
    std::set<std::string> unread;
    for (Config& entry : layers_) {
      Config* input = only_input(&entry);
      if (input == nullptr || !is_among(text_of(entry, "class_name"), "SimpleRNN GRU LSTM Bidirectional")) continue;
      Config& kwargs = input->as_list().back();
      const Config mask = value_of(kwargs, "mask");
      if (!keras::is_reference_list(mask) || !carries(*input, mask)) continue;
      unread.insert(mask.as_list().front().as_string());
      kwargs.erase("mask");
    }
    for (const std::string& name : unread) {
      const auto mentions = [&](const Config& references) {
        return to_string(references).find(to_string(Config(name))) != std::string::npos;
      };
      const auto reads = [&](const Config& entry) { return mentions(value_of(entry, "inbound_nodes")); };
      if (!mentions(outputs) && std::ranges::none_of(layers_, reads))
        std::erase_if(layers_, [&](const Config& entry) { return text_of(entry, "name") == name; });
    }
  }

 private:
  Config* producer(const Config& reference) {
    const auto named = [&](const Config& entry) { return value_of(entry, "name") == reference.as_list().front(); };
    const auto found = std::ranges::find_if(layers_, named);
    return found == layers_.end() ? nullptr : &*found;
  }

  // The reference, with the call's arguments, if the layer is called once and on one tensor.
  static Config* only_input(Config* entry) {
    Config* nodes = entry != nullptr ? entry->find("inbound_nodes") : nullptr;
    if (nodes == nullptr || nodes->as_list().size() != 1) return nullptr;
    Config& node = nodes->as_list().front();
    if (text_of(*entry, "class_name") == "TFOpLambda") return &node;
    return node.as_list().size() == 1 ? &node.as_list().front() : nullptr;
  }

  bool carries(const Config& input, const Config& mask) {
    Config* source = producer(input);
    const Config* before = only_input(source);
    if (before == nullptr || input.as_list().at(2) != 0) return false;
    const std::string kind = text_of(*source, "class_name");
    if (kind != "Embedding") {
      return is_among(kind, "SimpleRNN GRU LSTM Dense Activation Dropout SpatialDropout1D") &&
             value_of(before->as_list().back(), "mask").is_null() && carries(*before, mask);
    }
    Config* op = producer(mask);
    const Config* compared = only_input(op);
    return compared != nullptr && source->at("config").at("mask_zero") == true &&
           text_of(op->at("config"), "function") == "math.not_equal" &&
           value_of(compared->as_list().back(), "y") == 0 &&
           std::equal(before->as_list().begin(), before->as_list().end() - 1, compared->as_list().begin());
  }

  std::vector<Config>& layers_;
};

class LayerAdapter {
 public:
  LayerAdapter(const keras::LayerTree& model, keras::Problems& problems, const keras::Warn& warn)
      : problems_(problems), warn_(warn) {
    keras::for_each_layer(model, [&](const keras::LayerTree& node) {
      if (&node == &model || node.layer->build_shapes().empty()) return;
      // Nested models may each have a layer of one name.
      inputs_[node.layer->name()].push_back(node.layer->build_shapes());
    });
  }

  void adapt(Config& entry) {
    try {
      adapt_or_throw(entry);
    } catch (const ValueError& error) {
      problems_.add(fmt::format("{}: {}", keras::label_of(entry), error.message()));
    }
  }

 private:
  void adapt_or_throw(Config& entry) {
    const std::string kind = text_of(entry, "class_name");
    Config& config = mutable_at(entry, "config");
    int rank = 0;
    for (const Shapes& inputs : inputs_[text_of(config, "name")]) rank = std::max(rank, inputs.front().rank());
    if (keras::is_model_entry(entry)) {
      ImplicitMasks(mutable_at(config, "layers").as_list()).restore(value_of(config, "output_layers"));
      for (Config& layer : mutable_at(config, "layers").as_list()) adapt(layer);
      for (const std::string_view key : {"input_layers", "output_layers"}) {
        if (Config* ends = config.find(key)) *ends = keras::found_in(*ends, keras::is_reference_list);
      }
    } else if (is_among(kind, tfjs_layer_classes)) {
      adapt_options(kind, config, rank);
      if (kind == "UpSampling2D") adapt_upsampling(entry);
      if (kind == "InputLayer") adapt_input(entry);
      adapt_weight_functions(entry, warn_);
    } else {
      throw ValueError("TensorFlow.js has no such layer");
    }
    require_tfjs_name(text_of(entry.at("config"), "name"));
    if (entry.find("shared_object_id") != nullptr)
      throw ValueError("in TensorFlow.js, two models cannot share a layer");
    if (Config* nodes = entry.find("inbound_nodes")) {
      for (Config& node : nodes->as_list()) adapt_call(node);
    }
  }

  void adapt_options(const std::string& kind, Config& config, int rank) {
    require_tfjs_options(kind, config);
    if (rank > (kind == "Dot" ? 3 : 4) && is_among(kind, "Dot BatchNormalization LayerNormalization"))
      throw ValueError("TensorFlow.js lacks it for {} axes", rank);
    const Config& axis = value_of(config, "axis");
    const bool last_axis = is_all(axis, -1) || is_all(axis, rank - 1);
    const bool several_axes = axis.is_list() && axis.as_list().size() > 1;
    if (!last_axis && (kind == "BatchNormalization" || (kind == "Softmax" && !several_axes)))
      throw ValueError("TensorFlow.js lacks the option axis = {}", axis);
    if (const std::vector<Shapes>& builds = inputs_[text_of(config, "name")]; builds.size() == 1) {
      if (kind == "Reshape") adapt_reshape(config, builds.front().front());
      if (kind == "Dot") adapt_dot(config, builds.front());
      if (kind == "Concatenate" && last_axis) config.set("axis", -1);
    }
    // It takes every negative axis for the last.
    if (kind == "Concatenate" && axis.as_integer() < -1) {
      if (inputs_[text_of(config, "name")].size() != 1)
        throw ValueError("TensorFlow.js lacks the option axis = {}", axis);
      config.set("axis", axis.as_integer() + rank);
    }
    if (kind == "Bidirectional") adapt_bidirectional(config);

    for (const std::string_view key : {"layer", "cell"}) {
      if (Config* inner = config.find(key)) adapt(*inner);
    }
  }

  keras::Problems& problems_;
  const keras::Warn& warn_;
  std::map<std::string, std::vector<Shapes>> inputs_;  // By name, the shapes that each layer was built for.
};

}  // namespace

void adapt_to_tfjs(Config& entry, const keras::LayerTree& model, keras::Problems& problems, const keras::Warn& warn) {
  LayerAdapter(model, problems, warn).adapt(entry);
}

bool has_layer_class(std::string_view class_name) { return is_among(class_name, tfjs_layer_classes); }

}  // namespace tinyml::detail::tfjs
