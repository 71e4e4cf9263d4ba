#include "io/keras/versions/recurrent_layers.hpp"

#include "tinyml/layers/conv_lstm.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view classes_with_mask_rules =
    "Add Subtract Multiply Average Maximum Minimum Concatenate TimeDistributed";

const layers::RecurrentLayer* recurrent_layer_of(const LayerHandle& layer) {
  return dynamic_cast<const layers::RecurrentLayer*>(&*layer);
}

void upgrade_keras1_recurrent(Config& config) {
  rename_key(config, "inner_activation", "recurrent_activation");
  rename_key(config, "dropout_W", "dropout");
  rename_key(config, "dropout_U", "recurrent_dropout");
  erase_keys(config, {"inner_init", "forget_bias_init", "consume_less"});
}

/// Keras wants the states of stacked cells as a list for each cell.
void nest_states(const Cell& cell, const Shape& step, std::span<const Config>& flat, std::vector<Config>& nested) {
  const auto take = [&](std::size_t count) {
    const std::vector<Config> taken(flat.begin(), flat.begin() + static_cast<std::ptrdiff_t>(count));
    flat = flat.subspan(count);
    return taken;
  };
  if (!cell.is<layers::StackedRNNCells>()) {
    for (const Config& state : take(cell->state_shapes(step).size())) nested.push_back(state);
    return;
  }
  for (const Cell& inner : cell.as<layers::StackedRNNCells>()->cells()) {
    const std::vector<Config> states = take(inner->state_shapes(inner->build_shapes().at(0)).size());
    nested.push_back(states.size() == 1 ? states.front() : Config(states));
  }
}

}  // namespace

void upgrade_recurrent(Config& entry, const Dialect& dialect) {
  if (dialect.major >= 3) return;
  std::string kind = text_of(entry, "class_name");
  Config& config = mutable_at(entry, "config");
  if (is_among(kind, classes_with_mask_rules)) config.set("mask_rules", "keras2");
  if (dialect.major == 1 && is_among(kind, "SimpleRNN GRU LSTM ConvLSTM2D")) upgrade_keras1_recurrent(config);
  if (is_among(kind, "CuDNNLSTM CuDNNGRU")) {
    kind.erase(0, std::string_view("CuDNN").size());
    entry.set("class_name", kind);
    if (kind == "GRU") config.set("reset_after", true);
  }
  if (is_among(kind, "GRU GRUCell") && config.find("reset_after") == nullptr) config.set("reset_after", false);
  if (kind == "StackedRNNCells" && value_of(config, "reverse_state_order") != true) config.erase("reverse_state_order");
  if (value_of(config, "num_constants") == 0) config.erase("num_constants");
}

void describe_mask_rules(Config& entry, const Dialect& dialect) {
  Config& config = mutable_at(entry, "config");
  if (text_of(entry, "module") != "keras.layers" || !is_among(text_of(entry, "class_name"), classes_with_mask_rules))
    return;
  const bool keras2 = take_key(config, "mask_rules") == "keras2";
  if (keras2 != (dialect.major < 3)) set_extra_option(entry, "mask_rules", keras2 ? "keras2" : "keras3");
}

void describe_recurrent_call(Config& entry, const LayerHandle& layer, const Dialect& dialect) {
  if (!is_recurrent(*layer)) return;
  Config& node = mutable_at(entry, "inbound_nodes").as_list().back();
  Config& kwargs = mutable_at(node, "kwargs");
  if (kwargs.find("lengths") != nullptr) throw ValueError("Keras lacks the argument 'lengths'; give the input a mask");
  std::vector<Config> inputs = references_in(node.at("args"));
  for (const Config& state : references_in(take_key(kwargs, "initial_state"))) inputs.push_back(state);
  if (inputs.size() == 1) return;
  std::span<const Config> flat = std::span<const Config>(inputs).subspan(1);
  std::vector<Config> nested;
  for (const LayerHandle& each :
       recurrent_layer_of(layer) != nullptr ? std::vector<LayerHandle>{layer} : layer->nested_layers()) {
    if (const layers::RecurrentLayer* stepping = recurrent_layer_of(each)) {
      nest_states(stepping->cell(), stepping->cell()->build_shapes().at(0), flat, nested);
    }
  }
  if (dialect.major < 3) {
    nested.insert(nested.begin(), inputs.front());
  } else {
    kwargs.set("initial_state", nested);
  }
  node.set("args", Config::list({dialect.major < 3 ? Config(nested) : inputs.front()}));
}

}  // namespace tinyml::detail::keras
