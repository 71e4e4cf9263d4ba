// Reads and writes layers models, through the reader and the writer of Keras's configs.
#include "io/tfjs/layers_model.hpp"

#include <set>

#include "io/keras/describe.hpp"
#include "io/keras/training.hpp"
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

// It keeps the count of steps, and then one kind of slot after another for the trainable weights.
void read_tfjs_optimizer_state(const std::vector<StoredWeight>& stored, const keras::LayerTree& model,
                               const keras::Warn& warn) {
  if (stored.empty()) return;
  const Optimizer& optimizer = model.layer.as<Model>().optimizer();
  Variables variables = keras::legacy_optimizer_slots(optimizer, keras::trainable_in_order(model));
  variables.insert(variables.begin(), optimizer.iterations());
  // Its RMSprop has a momentum even where that is 0. It comes last, unless the optimizer is centered.
  bool fits = variables.size() == stored.size() ||
              (optimizer.slot_names().size() == 1 && 2 * variables.size() - 1 == stored.size());
  for (std::size_t i = 0; fits && i < variables.size(); ++i) fits = variables[i].shape() == stored[i].shape;
  if (!fits) return warn("the optimizer starts afresh: its saved variables do not fit the weights that are trainable");
  for (std::size_t i = 0; i < variables.size(); ++i) {
    // Its momentum sums the gradients, and Keras's the steps.
    const bool sums_gradients = i > 0 && optimizer.class_name() == "SGD";
    const Tensor value = stored[i].read();
    variables[i].assign(cast(sums_gradients ? value * -optimizer.learning_rate() : value, variables[i].dtype()));
  }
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

void write_layers_model(const Model& model, const std::filesystem::path& path, bool with_training,
                        const keras::Warn& warn) {
  const keras::Dialect dialect{2};
  keras::Problems problems;
  keras::Description description = keras::describe_model(model, dialect, problems, warn);
  if (problems.empty()) adapt_to_tfjs(description.entry, description.tree, problems, warn);
  NamedTensors weights;
  std::set<std::string> names;
  for (const WeightPath& weight : problems.empty() ? weight_paths(description.tree) : std::vector<WeightPath>()) {
    const std::string& name = weights.emplace_back(tfjs_weight_name(weight), weight.variable.value()).first;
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
    warn(fmt::format("TensorFlow.js will load the model uncompiled: {}", error.message()));
  }
  write_artifacts(path, std::move(json), weights);
}

}  // namespace tinyml::detail::tfjs
