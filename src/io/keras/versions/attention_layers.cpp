#include "io/keras/versions/attention_layers.hpp"

#include <algorithm>
#include <array>

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view projected_attention = "MultiHeadAttention GroupQueryAttention";
constexpr std::string_view plain_attention = "Attention AdditiveAttention";
constexpr std::array<std::string_view, 3> attention_inputs{"query", "value", "key"};

// A call may give any of its inputs by name.
void gather_attention_inputs(Config& node) {
  std::vector<Config> inputs = node.at("args").as_list();
  if (inputs.size() > attention_inputs.size())
    throw ValueError("a call has {} positional arguments, and we read 3", inputs.size());
  inputs.resize(attention_inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (Config named = take_key(mutable_at(node, "kwargs"), attention_inputs[i]); !named.is_null())
      inputs[i] = std::move(named);
  }
  if (inputs.back().is_null()) inputs.pop_back();
  node.set("args", Config::list({Config(inputs)}));
}

void describe_projected_attention(Config& entry, const Layer& layer, const Dialect& dialect) {
  Config& config = mutable_at(entry, "config");
  const bool keras2 = dialect.major < 3;
  if (keras2 && layer.class_name() != "MultiHeadAttention") throw ValueError("Keras 2 has no such layer");
  const bool always_attends = take_key(config, "always_attends") == true;
  config.erase("consumes_masks");
  // Releases of Keras 3 from before these options read the file if it does not name them.
  if (config.at("use_gate") == false) config.erase("use_gate");
  if (config.at("sliding_window").is_null()) config.erase("sliding_window");
  if (keras2) {
    for (const std::string_view key : {"use_gate", "sliding_window"}) {
      if (config.find(key) != nullptr) throw ValueError("Keras 2 lacks the option {} = {}", key, config.at(key));
    }
    config.erase("seed");
    const Shapes& shapes = layer.build_shapes();
    for (std::size_t i = 0; i < attention_inputs.size(); ++i) {
      config.set(fmt::format("{}_shape", attention_inputs[i]),
                 shapes.empty() ? Config() : OptionCodec<Shape>::write(shapes[std::min(i, shapes.size() - 1)]));
    }
  }
  if (layer.class_name() == "MultiHeadAttention" && always_attends != keras2)
    set_extra_option(entry, "always_attends", always_attends);
}

}  // namespace

void upgrade_attention(Config& entry, const Dialect& dialect) {
  if (text_of(entry, "class_name") == "GroupedQueryAttention") entry.set("class_name", "GroupQueryAttention");
  const std::string kind = text_of(entry, "class_name");
  if (!is_among(kind, projected_attention)) return;
  Config& config = mutable_at(entry, "config");
  erase_keys(config, {"query_shape", "key_shape", "value_shape"});
  if (kind == "MultiHeadAttention") config.set(dialect.major < 3 ? "always_attends" : "consumes_masks", true);
  if (entry.find("inbound_nodes") == nullptr) return;
  for (Config& node : mutable_at(entry, "inbound_nodes").as_list()) gather_attention_inputs(node);
}

void describe_attention(Config& entry, const Layer& layer, const Dialect& dialect) {
  if (is_among(layer.class_name(), projected_attention)) describe_projected_attention(entry, layer, dialect);
  if (!is_among(layer.class_name(), plain_attention)) return;
  // Keras 3 lacks `causal`, so each call says it instead.
  Config& config = mutable_at(entry, "config");
  config.erase("causal");
  if (config.at("seed").is_null()) config.erase("seed");
}

void describe_attention_call(Config& entry, const Layer& layer, const Dialect& dialect) {
  Config& node = mutable_at(entry, "inbound_nodes").as_list().back();
  if (is_among(layer.class_name(), plain_attention) && layer.config().at("causal") == true) {
    mutable_at(node, "kwargs").set("use_causal_mask", true);
  }
  if (!is_among(layer.class_name(), projected_attention)) return;
  std::vector<Config> inputs = node.at("args").as_list().front().as_list();
  if (dialect.major < 3) {
    Config& kwargs = mutable_at(node, "kwargs");
    // Keras 2 takes padding masks only from the inputs.
    for (const std::string_view key : {"query_mask", "value_mask", "key_mask"}) {
      if (kwargs.find(key) != nullptr) throw ValueError("Keras 2 lacks the argument '{}'", key);
    }
    for (; inputs.size() > 1; inputs.pop_back()) kwargs.set(attention_inputs[inputs.size() - 1], inputs.back());
  }
  node.set("args", inputs);
}

bool is_attention_argument(std::string_view kind, std::string_view key) {
  const bool projected = is_among(kind, projected_attention);
  if (is_among(key, "use_causal_mask return_attention_scores")) return projected || is_among(kind, plain_attention);
  return projected && is_among(key, "attention_mask query_mask value_mask key_mask");
}

}  // namespace tinyml::detail::keras
