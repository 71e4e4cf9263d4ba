// Reads and writes layers models, through the reader and the writer of Keras's configs.
#include "io/tfjs/layers_model.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/keras/describe.hpp"
#include "io/keras/training.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail::tfjs {
namespace {

using keras::text_of;
using keras::value_of;

// TensorFlow.js writes null for an option that was never set. Only for `merge_mode` is null a choice.
Config without_unset_options(const Config& model) {
  return keras::rewritten(model, [](Config& value) {
    Config* config = value.find("config");
    if (config == nullptr || !config->is_object()) return false;
    std::vector<std::string> unset;
    for (const auto& [key, option] : config->as_object()) {
      if (option.is_null() && key != "merge_mode") unset.push_back(key);
    }
    for (const std::string& key : unset) config->erase(key);
    return false;
  });
}

// A slot that TensorFlow.js keeps for a weight.
struct TfjsSlot {
  std::string name;
  Variable weight;
  Variable slot;      // Undefined for RMSprop's momentum, which it has even where that is 0.
  double factor = 1;  // Ours over its: its momentum sums the gradients, and Keras's the steps.
};

// After the count of steps, it has one kind of slot after another for the trainable weights.
std::vector<TfjsSlot> tfjs_slots(const keras::LayerTree& model) {
  const Optimizer& optimizer = model.layer.as<Model>().optimizer();
  const Variables weights = keras::trainable_in_order(model);
  optimizer.build(weights);
  std::vector<std::string> names = optimizer.slot_names();
  const bool lacks_momentum = optimizer.class_name() == "RMSprop" && std::ranges::count(names, "momentum") == 0;
  if (lacks_momentum) names.insert(names.begin() + 1, "momentum");
  std::vector<TfjsSlot> slots;
  for (const std::string& name : names) {
    for (const Variable& weight : weights) {
      slots.push_back({name, weight, lacks_momentum && name == "momentum" ? Variable() : optimizer.slot(weight, name),
                       optimizer.class_name() == "SGD" ? -optimizer.learning_rate() : 1});
    }
  }
  return slots;
}

void read_tfjs_optimizer_state(const std::vector<StoredWeight>& stored, const keras::LayerTree& model,
                               const keras::Warn& warn) {
  if (stored.empty()) return;
  const std::vector<TfjsSlot> slots = tfjs_slots(model);
  const auto fits = [](const TfjsSlot& ours, const StoredWeight& theirs) {
    return ours.weight.shape() == theirs.shape;
  };
  if (!stored.front().shape.empty() || !std::ranges::equal(slots, std::span(stored).subspan(1), fits))
    return warn("the optimizer starts afresh: its saved variables do not fit the weights that are trainable");
  const Variable& steps = model.layer.as<Model>().optimizer().iterations();
  steps.assign(cast(stored.front().read(), steps.dtype()));
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Variable& slot = slots[i].slot;
    if (slot.defined()) slot.assign(cast(stored[i + 1].read() * slots[i].factor, slot.dtype()));
  }
}

// `names` has TensorFlow.js's name for each weight.
NamedTensors tfjs_optimizer_state(const keras::LayerTree& model, const std::map<const void*, std::string>& names,
                                  const keras::Warn& warn) {
  const Optimizer& optimizer = model.layer.as<Model>().optimizer();
  if (optimizer.iterations().value().item<std::int64_t>() == 0) return {};
  if (optimizer.class_name() == "Adamax") {
    warn("the optimizer will start afresh: TensorFlow.js cannot restore the state of Adamax");
    return {};
  }
  NamedTensors state{{"iter", cast(optimizer.iterations().value(), DType::int32)}};
  for (const auto& [name, weight, slot, factor] : tfjs_slots(model)) {
    state.emplace_back(fmt::format("{}/{}", names.at(weight.id()), name),
                       slot.defined() && factor != 0 ? slot.value() / factor : zeros(weight.shape()));
  }
  return state;
}

// TensorFlow.js names a weight after the layer that its model lists, and the direction within a Bidirectional.
std::string tfjs_weight_name(const WeightPath& path) {
  std::string name;
  bool listed = true;
  const keras::LayerTree* forward = nullptr;
  for (const keras::LayerTree* node : path.layers) {
    if (listed) name = node->layer->name();
    if (forward != nullptr) {
      const std::string direction = node->attribute.substr(0, node->attribute.find('_') + 1);
      name += "/" + direction + text_of(forward->layer->config().at("layer").at("config"), "name");
    }
    forward = node->kind == "Bidirectional" ? node : nullptr;
    listed = node->layer.is<Model>();
  }
  const bool depthwise =
      !path.layers.empty() && path.layers.back()->kind == "DepthwiseConv2D" && path.leaf() == "kernel";
  return name + (depthwise ? "/depthwise_" : "/") + path.leaf();
}

}  // namespace

Model read_layers_model(const Artifacts& artifacts, bool compile, const keras::Warn& warn) {
  const Config& topology = artifacts.json.at("modelTopology");
  const std::string version = text_of(topology, "keras_version");
  const Config& config = topology.find("model_config") != nullptr ? topology.at("model_config") : topology;
  keras::SavedConfigs saved{.model = version.starts_with("tfjs") ? without_unset_options(config) : config,
                            .dialect = {version.starts_with("3.")   ? 3
                                        : version.starts_with("1.") ? 1
                                                                    : 2},
                            .place = "entry 'modelTopology'"};
  if (compile) {
    saved.training = value_of(topology, "training_config");
    if (const Config& own = value_of(artifacts.json, "trainingConfig"); saved.training.is_null() && !own.is_null()) {
      keras::within("entry 'trainingConfig'", [&] { saved.training = training_from_tfjs(own); });
    }
  }
  const keras::LayerTree tree = keras::assemble_saved(saved);
  assign_named_weights(tree, artifacts.weights);
  Model model = tree.layer.as<Model>();
  if (model.compiled()) read_tfjs_optimizer_state(artifacts.optimizer_weights, tree, warn);
  return model;
}

PendingWrite prepare_layers_model(const Model& model, const std::filesystem::path& path, bool with_training,
                                  const keras::Warn& warn) {
  const keras::Dialect dialect{2};
  keras::Problems problems;
  keras::Description description = keras::describe_model(model, dialect, problems, warn);
  if (problems.empty()) adapt_to_tfjs(description.entry, description.tree, problems, warn);
  NamedTensors weights;
  std::set<std::string> names;
  std::map<const void*, std::string> name_of;
  for (const WeightPath& weight : problems.empty() ? weight_paths(description.tree) : std::vector<WeightPath>()) {
    const std::string& name = weights.emplace_back(tfjs_weight_name(weight), weight.variable.value()).first;
    name_of.emplace(weight.variable.id(), name);
    if (!names.insert(name).second)
      problems.add(fmt::format("layer '{}': another layer with weights has its name", name.substr(0, name.rfind('/'))));
  }
  Config topology = Config::object(
      {{"keras_version", keras::keras2_release}, {"backend", "tensorflow"}, {"model_config", description.entry}});
  if (with_training) topology.set("training_config", keras::describe_training(model, dialect, problems, warn));
  if (!problems.empty()) {
    throw ValueError(
        "{}: a TensorFlow.js layers model cannot hold this model:{}\nA .keras file can. To predict with it in "
        "TensorFlow.js, save it as a graph model (as_graph, or --graph) if it has no recurrent layer.",
        path.string(), problems.list());
  }
  Config json = Config::object({{"format", "layers-model"}, {"modelTopology", std::move(topology)}});
  try {
    if (with_training) json.set("trainingConfig", training_for_tfjs(model));
  } catch (const ValueError& error) {
    warn(fmt::format("TensorFlow.js will load the model uncompiled, and the optimizer's state is left out: {}",
                     error.message()));
  }
  const NamedTensors state =
      json.find("trainingConfig") != nullptr ? tfjs_optimizer_state(description.tree, name_of, warn) : NamedTensors();
  return [path, json = std::move(json), weights, state]() mutable {
    write_artifacts(path, std::move(json), weights, state);
  };
}

}  // namespace tinyml::detail::tfjs
