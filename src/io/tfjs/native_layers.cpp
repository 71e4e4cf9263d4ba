#include "io/tfjs/native_layers.hpp"

#include <map>
#include <numeric>

#include "io/tfjs/saved_form.hpp"

namespace tinyml::detail::tfjs {
namespace {

// For each state of a layer in TensorFlow.js, which lists those of stacked cells from the last cell on, its place here.
std::vector<std::size_t> places_of_states(const Config& entry) {
  const Config& config = value_of(entry, "config");
  std::vector<std::size_t> places;
  if (text_of(entry, "class_name") == "Bidirectional") {
    places = places_of_states(value_of(config, "layer"));
    for (std::size_t i = 0, count = places.size(); i < count; ++i) places.push_back(places[i] + count);
  } else if (const Config& cells = value_of(value_of(value_of(config, "cell"), "config"), "cells"); cells.is_list()) {
    for (const Config& cell : cells.as_list()) {
      std::vector<std::size_t> own(text_of(cell, "class_name") == "LSTMCell" ? 2 : 1);
      std::iota(own.begin(), own.end(), places.size());
      places.insert(places.begin(), own.begin(), own.end());
    }
  }
  return places;
}

void reorder_stacked_states(Config& model) {
  std::map<std::string, std::vector<std::size_t>> stacks;
  for (Config& entry : keras::mutable_at(model, "layers").as_list()) {
    const std::vector<std::size_t> places = places_of_states(entry);
    if (places.empty()) continue;
    stacks.emplace(text_of(entry, "name"), places);
    for (Config& node : keras::mutable_at(entry, "inbound_nodes").as_list()) {
      const std::vector<Config> given = node.as_list();
      for (std::size_t i = 0; i < places.size() && given.size() == places.size() + 1; ++i)
        node.as_list()[places[i] + 1] = given[i + 1];
    }
  }
  if (stacks.empty()) return;
  redirect_references(model, [&](Config& value) {
    const auto [layer, node, output] = keras::Reference::from_list(value);
    const auto stack = stacks.find(layer);
    if (stack != stacks.end() && output > 0 && output <= std::ssize(stack->second))
      value.as_list()[2] = stack->second[static_cast<std::size_t>(output - 1)] + 1;
  });
}

void upgrade_native_recurrent(std::string_view kind, Config& config) {
  // It repeats the options of its cell.
  constexpr std::string_view own_options =
      "name trainable dtype batch_input_shape cell return_sequences return_state go_backwards stateful unroll "
      "num_constants";
  const auto is_of_cell = [&](const Config::Entry& option) { return !is_among(option.key, own_options); };
  if (kind == "RNN") std::erase_if(mutable_entries(config), is_of_cell);
  if (kind.starts_with("ConvLSTM")) config.erase("implementation");
  if (kind != "StackedRNNCells") return;
  // Their weights are named so.
  for (int count = 0; Config & cell : keras::mutable_at(config, "cells").as_list())
    keras::mutable_at(cell, "config").set("name", fmt::format("RNNCell_{}", count++));
}

void upgrade_native_layer(Config& entry) {
  const std::string kind = text_of(entry, "class_name");
  Config& config = keras::mutable_at(entry, "config");
  // Null is an option that was never set. Only for `merge_mode` is it a choice.
  std::erase_if(mutable_entries(config),
                [](const auto& each) { return each.value.is_null() && each.key != "merge_mode"; });
  upgrade_native_recurrent(kind, config);
  if (config.find("input_layers") != nullptr) reorder_stacked_states(config);
  // It ignores its dilation, and saves its regularizer in place of its constraint.
  if (kind == "DepthwiseConv2D") keras::erase_keys(config, {"dilation_rate", "depthwise_constraint"});
  if (kind == "CenterCrop" || (kind == "UpSampling2D" && text_of(config, "interpolation") == "bilinear"))
    config.set("as_tfjs", true);
  if (kind == "Resizing") throw ValueError("{}: TensorFlow.js cannot run it in a model", keras::label_of(entry));
  // It takes every negative axis for the last.
  if (const Config& axis = value_of(config, "axis"); kind == "Concatenate" && axis.is_number() && axis.as_real() < 0)
    config.set("axis", -1);
  if (kind == "BatchNormalization") config.set("fused", false);
  if (kind == "SeparableConv2D" && text_of(config, "data_format") == "channels_first" &&
      (value_of(config, "use_bias") != false || text_of(config, "activation").ends_with("softmax"))) {
    throw ValueError("{}: with its channels first, TensorFlow.js applies the bias and the activation along other axes",
                     keras::label_of(entry));
  }
}

}  // namespace

Config from_native_layers(const Config& model) {
  return keras::rewritten(model, [](Config& value) {
    if (value_of(value, "config").is_object()) upgrade_native_layer(value);
    return false;
  });
}

}  // namespace tinyml::detail::tfjs
