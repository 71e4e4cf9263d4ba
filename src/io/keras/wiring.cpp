#include "io/keras/wiring.hpp"

#include <map>
#include <optional>
#include <set>

#include "io/keras/ends.hpp"
#include "io/keras/kept/lambda_layers.hpp"
#include "io/keras/kept/side_outputs.hpp"
#include "io/keras/masks/saved_masks.hpp"
#include "io/keras/ops/op_calls.hpp"
#include "io/keras/versions/attention_layers.hpp"
#include "io/keras/versions/least_lengths.hpp"
#include "model/graph_network.hpp"
#include "recording/phase.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"
#include "tinyml/layers/input.hpp"

namespace tinyml::detail::keras {
namespace {

// The calls of one functional model.
class Wiring {
 public:
  // `layers` has an undefined handle for each op. `order`, unless null, lists an entry for each call in turn.
  Wiring(const std::vector<Config>& entries, const std::vector<LayerHandle>& layers, const Config& order,
         const Dialect& dialect)
      : dialect_(dialect), ops_(dialect) {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      Calls& calls = results_[text_of(entries[i], "name")];
      if (layers[i].defined() && holds_lambda(layers[i])) lambdas_.insert(text_of(entries[i], "name"));
      if (!layers[i].defined() || !layers[i].is<Handle<layers::InputLayer>>()) continue;
      calls.push_back({{declared_input(layers[i])}});
      ops_.note_input(calls.back().front().tensor);
    }
    for (const Config& each : order.is_null() ? std::vector<Config>() : order.as_list()) {
      // It only chooses among valid orders, so a file whose layers were edited since is still read.
      const auto at = static_cast<std::size_t>(each.as_integer());
      if (at < entries.size()) within(label_of(entries[at]), [&] { make_ready_calls(entries[at], layers[at], 1); });
    }
    // A layer that is called twice may need, the second time, a layer that is listed after it. So the list is gone
    // through in rounds, each of which visits only the entries whose wait may be over.
    std::set<std::pair<std::size_t, std::size_t>> visits;  // A round and an entry.
    for (std::size_t i = 0; i < entries.size(); ++i) visits.emplace(0, i);
    std::map<std::pair<std::string, std::size_t>, std::vector<std::size_t>> waiting;  // By the call that they need.
    while (!visits.empty()) {
      const auto [round, index] = visits.extract(visits.begin()).value();
      const Config& entry = entries[index];
      const std::string name = text_of(entry, "name");
      std::size_t call = results_.at(name).size();
      const std::optional<Reference> needed =
          within(label_of(entry), [&, at = index] { return make_ready_calls(entry, layers[at]); });
      for (; call < results_.at(name).size(); ++call) {
        const auto woken = waiting.extract({name, call});
        if (woken.empty()) continue;
        for (const std::size_t other : woken.mapped()) visits.emplace(other > index ? round : round + 1, other);
      }
      if (needed) waiting[{needed->layer, static_cast<std::size_t>(needed->node)}].push_back(index);
    }
  }

  [[nodiscard]] Tensors tensors(const Config& structure) {
    Tensors result;
    for (const Config& reference : references_in(structure)) {
      const std::optional<Wired> value = find(reference);
      const Reference place = Reference::from_config(reference);
      if (!value) throw ValueError("call {} of layer '{}' is missing, or depends on itself", place.node, place.layer);
      result.push_back(ops_.as_tensor(*value));
    }
    return result;
  }

 private:
  using Calls = std::vector<std::vector<Wired>>;

  // Nothing if the call is not made yet.
  [[nodiscard]] std::optional<Wired> find(const Config& reference) const {
    const Reference place = Reference::from_config(reference);
    const auto calls = results_.find(place.layer);
    if (calls == results_.end()) throw ValueError("there is no layer '{}'", place.layer);
    if (static_cast<std::size_t>(place.node) >= calls->second.size()) return std::nullopt;
    const std::vector<Wired>& outputs = calls->second[static_cast<std::size_t>(place.node)];
    const auto index = static_cast<std::size_t>(place.tensor);
    if (outputs.size() == 1 && outputs.front().waits)
      return Wired{.waits = true, .call = outputs.front().call, .output = index};
    if (index >= outputs.size()) throw ValueError("layer '{}' has no output {}", place.layer, place.tensor);
    if (lambdas_.contains(place.layer))
      require_saved_shape(place.layer, outputs[index].tensor.shape(), value_of(reference.at("config"), "shape"));
    return outputs[index];
  }

  // Returns the call that the entry has to wait for, if any.
  std::optional<Reference> make_ready_calls(const Config& entry, const LayerHandle& layer,
                                            std::size_t most = SIZE_MAX) {
    const std::vector<Config>& nodes = entry.at("inbound_nodes").as_list();
    Calls& calls = results_.at(text_of(entry, "name"));
    for (; calls.size() < nodes.size() && most > 0; --most) {
      const Config& node = nodes[calls.size()];
      const std::vector<Config> needed = references_in(node);
      LoadBudget::spend_steps(std::ssize(needed));
      for (const Config& each : needed) {
        if (!find(each)) return Reference::from_config(each);
      }
      if (is_stand_in(entry) && needed.size() == 1) {
        calls.push_back({find(needed.front()).value_or(Wired())});
      } else if (layer.defined()) {
        calls.push_back(call_layer(entry, layer, node));
      } else {
        calls.push_back(
            ops_.call(entry, node, [&](const Config& reference) { return find(reference).value_or(Wired()); }));
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Wired> call_layer(const Config& entry, const LayerHandle& layer, const Config& saved) {
    const Config node = with_plain_masks(saved, layer, dialect_);
    CallOptions options;
    for (const auto& [key, value] : node.at("kwargs").as_object()) {
      if (value.is_null()) continue;
      if (key == "training") {
        // In Keras 3, the flag that a model gets replaces the one that its layers were wired with.
        if (dialect_.major < 3 || extra_of(entry, "keeps_training_flag") == true) options.training = value == true;
      } else if (references_in(value).empty()) {
        options.arguments.set(key, value);
      } else {
        options.tensors.push_back({key, tensors(value)});
      }
    }
    const Tensors outputs = layer.call_all(tensors(ordered_arguments(layer, node.at("args"))), options);
    return transformed(outputs, [](const Tensor& output) { return Wired{.tensor = output}; });
  }

  Dialect dialect_;
  OpCalls ops_;
  std::set<std::string> lambdas_;  // The layers whose results come from a function of the user's.
  std::map<std::string, Calls> results_;
};

}  // namespace

Tensor declared_input(const LayerHandle& layer) {
  const auto input = layer.as<Handle<layers::InputLayer>>();
  require_declarable(input->name(), input->spec());
  return input_of(input);
}

bool is_stand_in(const Config& entry) { return extra_of(entry, stand_in_key) == true; }

Model wire_model(const Config& entry, const std::vector<LayerHandle>& layers, const LayerHandle& side_layer,
                 const Dialect& dialect) {
  const Config& config = entry.at("config");
  Wiring wiring(config.at("layers").as_list(), layers, extra_of(entry, "call_order"), dialect);
  const Ends input_ends = read_ends(entry, "input");
  const Ends output_ends = read_ends(entry, "output");
  const Tensors inputs = wiring.tensors(input_ends.references);
  const Tensors outputs = wiring.tensors(output_ends.references);
  Tensors side_outputs;
  for (const Config& each : config.at("layers").as_list()) {
    for (std::int64_t call = 0; is_side_output(each) && call < std::ssize(each.at("inbound_nodes").as_list()); ++call)
      side_outputs.push_back(wiring.tensors(Reference{text_of(each, "name"), call}.config()).front());
  }
  if (side_layer.defined() && !inputs.empty()) side_outputs.push_back(side_layer(inputs.front()));
  const WholePhase phase(phases::build);
  const ModelOptions options{
      .name = text_of(config, "name"), .input_keys = input_ends.keys, .output_keys = output_ends.keys};
  Model model = LayerHandle(std::make_shared<FunctionalNetwork>(inputs, outputs, options, side_outputs)).as<Model>();
  restore_saved_ends(model, entry, dialect);
  return model;
}

}  // namespace tinyml::detail::keras
