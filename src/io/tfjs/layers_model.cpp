// Reads and writes layers models, through the reader and the writer of Keras's configs.
#include "io/tfjs/layers_model.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "io/keras/describe.hpp"
#include "io/keras/training/training.hpp"
#include "io/keras/versions/upgrade.hpp"
#include "io/tfjs/executor_walk.hpp"
#include "io/tfjs/native_layers.hpp"
#include "io/tfjs/start_gates.hpp"
#include "layers/base/layer_state.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail::tfjs {
namespace {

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

ExecutorFindings findings_for(const Config& model) {
  keras::Problems told_before;
  return walk_as_executor(keras::upgrade_model(model, {2}, told_before));
}

// Adds gates, with their weights, where they make TensorFlow.js run the model as we do, and the rest to `problems`.
void adapt_to_executor(keras::Description& model, NamedTensors& weights, keras::Problems& problems) {
  ExecutorFindings findings = findings_for(model.entry);
  std::map<std::string, const keras::LayerTree*> ungated;
  keras::for_each_layer(model.tree, [&](const keras::LayerTree& node) {
    if (findings.masked_with_state.contains(node.layer->name()) && mask_dialect_of(*node.layer) != MaskDialect::tfjs)
      ungated.emplace(node.layer->name(), &node);
  });
  for (const auto& [name, node] : ungated) {
    if (add_start_gate(model.entry, name, node->layer->build_shapes().front().back(), weights)) continue;
    problems.add(
        fmt::format("layer '{}' ({}): TensorFlow.js gives its initial state, not zeros, for masked steps at the start",
                    name, node->kind));
  }
  if (!ungated.empty()) findings = findings_for(model.entry);
  findings.differences.merge(findings.failures);
  for (const std::string& problem : findings.differences) problems.add(problem);
}

}  // namespace

Model read_layers_model(const Artifacts& artifacts, const LoadModelOptions& options) {
  const Config& topology = artifacts.json.at("modelTopology");
  const std::string version = text_of(topology, "keras_version");
  const bool is_native = version.starts_with("tfjs");
  const int major = version.starts_with("3.") ? 3 : version.starts_with("1.") ? 1 : 2;
  keras::SavedConfigs saved{
      .model = topology.find("model_config") != nullptr ? topology.at("model_config") : topology,
      .dialect = {.major = major, .tfjs = is_native, .early_keras3 = keras::is_early_keras3(version)},
      .place = "entry 'modelTopology'",
      .lambdas = options.lambdas};
  std::vector<StoredWeight> weights = artifacts.weights;
  keras::within(saved.place, [&] {
    if (is_native) saved.model = from_native_layers(saved.model);
    remove_start_gates(saved.model, weights);
  });
  if (options.compile) {
    saved.training = value_of(topology, "training_config");
    if (const Config& own = value_of(artifacts.json, "trainingConfig"); saved.training.is_null() && !own.is_null()) {
      keras::within("entry 'trainingConfig'", [&] { saved.training = training_from_tfjs(own); });
    }
  }
  const keras::LayerTree tree = keras::assemble_saved(saved);
  if (is_native) {
    keras::Problems problems;
    for (const std::string& difference : findings_for(saved.model).differences) problems.add(difference);
    if (!problems.empty()) throw FileError("tinyml cannot compute the model as TensorFlow.js does:{}", problems.list());
    // Masks go into and out of nested models, and end only with the whole.
    keras::for_each_layer(tree, [&](const keras::LayerTree& node) {
      if (&node != &tree && node.layer.is<Model>()) LayerAccess::state(*node.layer).mask_dialect = MaskDialect::own;
    });
  }
  assign_named_weights(tree, weights);
  Model model = tree.layer.as<Model>();
  if (model.compiled()) read_tfjs_optimizer_state(artifacts.optimizer_weights, tree, options.warn);
  return model;
}

PendingWrite prepare_layers_model(const Model& model, const std::filesystem::path& path, bool with_training,
                                  const keras::Warn& warn) {
  const keras::Dialect dialect{.major = 2, .tfjs = true};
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
  if (problems.empty()) adapt_to_executor(description, weights, problems);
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
  keep_user_metadata(model, json);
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
