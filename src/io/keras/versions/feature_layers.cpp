#include "io/keras/versions/feature_layers.hpp"

#include "layers/base/layer_state.hpp"
#include "tinyml/layers/registry.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view encoder_classes = "CategoryEncoding Discretization IntegerLookup";
constexpr std::string_view keras2_scaled_sum = "Custom>CustomScaleLayer";

void name_count_weights(Config& entry) {
  Config* nodes = entry.find("inbound_nodes");
  if (nodes == nullptr) return;
  for (Config& node : nodes->as_list()) {
    std::vector<Config>& args = mutable_at(node, "args").as_list();
    if (args.size() != 2) continue;
    mutable_at(node, "kwargs").set("count_weights", args.back());
    args.pop_back();
  }
}

Config usual_policy() { return object_config("keras", "DTypePolicy", Config::object({{"name", "float32"}})); }

/// For an option that Keras's class does not take.
void hide_option(Config& entry, std::string_view key, const Config& usual) {
  const Config value = take_key(mutable_at(entry, "config"), key);
  if (!value.is_null() && value != usual) set_extra_option(entry, key, value);
}

void describe_for_keras2(Config& entry, const Layer& layer, const std::string& kind) {
  if (is_among(kind, "MelSpectrogram STFTSpectrogram Pipeline")) throw ValueError("Keras 2 has no such layer");
  if (kind == "CustomScaleLayer") entry.set("class_name", keras2_scaled_sum);
  if (!is_among(kind, encoder_classes)) return;
  const bool gives_ids = entry.at("config").at("output_mode") == "int";
  for (const Shapes& shapes : {layer.build_shapes(), LayerAccess::state(layer).first_outputs}) {
    if (!gives_ids && !shapes.empty() && shapes.front().rank() > 2)
      throw ValueError("in Keras 2, what it encodes and what it gives have at most 2 axes, got {}", shapes.front());
  }
  if (kind == "CategoryEncoding") return;
  const Config& table = entry.at("config").at(kind == "Discretization" ? "bin_boundaries" : "vocabulary");
  if (table.is_null()) throw ValueError("Keras 2 cannot read it before `adapt`");
  // It takes boundaries or their number, but not both.
  if (kind == "Discretization") hide_option(entry, "num_bins", {});
  if (!gives_ids) return;
  // There, the dtype is that of the ids.
  hide_option(entry, "dtype", usual_policy());
  mutable_at(entry, "config").set("dtype", "int64");
}

void describe_for_keras3(Config& entry, const std::string& kind) {
  if (is_among(kind, "LayerScale StochasticDepth CustomScaleLayer")) {
    const std::string module = kind == "CustomScaleLayer" ? "inception_resnet_v2" : "convnext";
    entry.set("module", "keras.src.applications." + module).set("registered_name", kind);
  }
  const Config& config = entry.at("config");
  if (kind == "IntegerLookup" && config.at("output_mode") == "tf_idf" && config.at("vocabulary").is_null())
    throw ValueError("Keras 3 cannot read it before `adapt`");
  if (is_among(kind, "Discretization IntegerLookup Pipeline") && config.find("activity_regularizer") != nullptr)
    throw ValueError("in Keras 3, it has no activity regularizer");
  if (is_among(kind, "Discretization Pipeline")) hide_option(entry, "trainable", true);
  if (kind == "Pipeline") hide_option(entry, "dtype", usual_policy());
}

}  // namespace

void upgrade_feature_layer(Config& entry, const Dialect& dialect) {
  const std::string kind = text_of(entry, "class_name");
  if (kind == keras2_scaled_sum && !is_layer_registered(kind)) entry.set("class_name", "CustomScaleLayer");
  if (!is_among(kind, encoder_classes)) return;
  Config& config = mutable_at(entry, "config");
  if (value_of(config, "output_mode") == "binary") config.set("output_mode", "multi_hot");
  if (value_of(config, "output_mode") == "tf-idf") config.set("output_mode", "tf_idf");
  if (dialect.major < 3) erase_keys(config, {"has_input_vocabulary", "has_static_table"});
  if (const std::string path = text_of(config, "vocabulary"); !path.empty()) {
    throw ValueError("its vocabulary is in another file, '{}'; give Keras the list of its tokens, and save again",
                     path);
  }
  if (kind == "CategoryEncoding") name_count_weights(entry);
  // Keras 3 compares in float32, whatever the policy is.
  if (kind == "Discretization" && dialect.major >= 3 && !dialect.by_tinyml) config.erase("dtype");
}

void describe_feature_layer(Config& entry, const Layer& layer, const Dialect& dialect) {
  const std::string kind = text_of(entry, "class_name");
  dialect.major < 3 ? describe_for_keras2(entry, layer, kind) : describe_for_keras3(entry, kind);
}

}  // namespace tinyml::detail::keras
