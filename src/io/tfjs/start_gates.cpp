#include "io/tfjs/start_gates.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/keras/saved_form.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail::tfjs {
namespace {

// Among the extras of both layers of a gate: the name of the layer that they belong to.
constexpr std::string_view gate_key = "start_gate_of";

using GateNames = std::map<std::string, std::string>;

// In a graph's config, what read the first output of one layer reads that of another.
void redirect_outputs(Config& graph, const GateNames& renamed) {
  redirect_references(graph, [&](Config& value) {
    const auto found = renamed.find(value.as_list()[0].as_string());
    if (found != renamed.end() && value.as_list()[2] == 0) value.as_list()[0] = found->second;
  });
}

Config gate_entry(std::string_view kind, const std::string& name, Config config, const std::string& owner) {
  Config entry = Config::object({{"class_name", kind},
                                 {"config", config.set("name", name).set("trainable", false)},
                                 {"name", name},
                                 {"inbound_nodes", Config::list()}});
  keras::set_extra(entry, gate_key, owner);
  return entry;
}

bool add_gate_to_graph(Config& graph, const std::string& layer) {
  std::vector<Config>& entries = mutable_at(graph, "layers").as_list();
  const auto named = [&](const std::string& name) {
    return std::ranges::find_if(entries, [&](const Config& entry) { return text_of(entry, "name") == name; });
  };
  const std::string started = layer + "_started";
  const std::string gated = layer + "_gated";
  const auto found = named(layer);
  if (found == entries.end() || named(started) != entries.end() || named(gated) != entries.end()) return false;
  const Config options = found->at("config");
  if (text_of(*found, "class_name") == "Bidirectional" || options.at("stateful") == true) return false;

  Config gate = gate_entry("SimpleRNN", started,
                           Config::object({{"units", 1},
                                           {"activation", "linear"},
                                           {"return_sequences", options.at("return_sequences")},
                                           {"go_backwards", options.at("go_backwards")}}),
                           layer);
  Config product = gate_entry("Multiply", gated, Config::object(), layer);
  for (std::int64_t index = 0; const Config& call : found->at("inbound_nodes").as_list()) {
    mutable_at(gate, "inbound_nodes").as_list().push_back(Config::list({call.as_list().front()}));
    // The last input runs first, and the gate must not find the layer's initial state among the shared arguments.
    const auto output_of = [&](const std::string& name) { return Config::list({name, index, 0, Config::object()}); };
    mutable_at(product, "inbound_nodes").as_list().push_back(Config::list({output_of(layer), output_of(started)}));
    ++index;
  }
  redirect_outputs(graph, {{layer, gated}});
  entries.insert(found + 1, {std::move(gate), std::move(product)});
  return true;
}

}  // namespace

bool add_start_gate(Config& model, const std::string& layer, std::int64_t features, NamedTensors& weights) {
  bool added = false;
  model = keras::rewritten(model, [&](Config& value) {
    if (!added && value.find("input_layers") != nullptr) added = add_gate_to_graph(value, layer);
    return added;
  });
  if (!added) return false;
  weights.emplace_back(layer + "_started/kernel", zeros({features, 1}));
  weights.emplace_back(layer + "_started/recurrent_kernel", zeros({1, 1}));
  weights.emplace_back(layer + "_started/bias", ones({1}));
  return true;
}

void remove_start_gates(Config& model, std::vector<StoredWeight>& weights) {
  std::set<std::string> removed;
  model = keras::rewritten(model, [&](Config& value) {
    if (value.find("input_layers") == nullptr || !value_of(value, "layers").is_list()) return false;
    GateNames owners;
    std::erase_if(mutable_at(value, "layers").as_list(), [&](const Config& entry) {
      const Config& owner = keras::extra_of(entry, gate_key);
      if (!owner.is_null()) owners.emplace(*removed.insert(text_of(entry, "name")).first, owner.as_string());
      return !owner.is_null();
    });
    if (!owners.empty()) redirect_outputs(value, owners);
    return false;
  });
  std::erase_if(weights, [&](const StoredWeight& weight) {
    return removed.contains(weight.name.substr(0, weight.name.rfind('/')));
  });
}

}  // namespace tinyml::detail::tfjs
