// Makes the layers of a config, and then repeats its calls on symbolic tensors.
#include "io/keras/assemble.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "io/keras/ends.hpp"
#include "io/keras/masks/saved_masks.hpp"
#include "io/keras/ops/op_reader.hpp"
#include "io/keras/versions/attention_layers.hpp"
#include "io/keras/versions/least_lengths.hpp"
#include "layers/base/nested_layers.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml::detail::keras {
namespace {

using InputLayerHandle = Handle<layers::InputLayer>;

Tensor declared_input(const LayerHandle& layer) {
  const InputLayerHandle input = layer.as<InputLayerHandle>();
  require_declarable(input->name(), input->spec());
  return input_of(input);
}

bool is_stand_in(const Config& entry) { return extra_of(entry, stand_in_key) == true; }

// The calls of one functional model.
class Wiring {
 public:
  // `layers` has an undefined handle for each op. `order`, unless null, lists an entry for each call in turn.
  Wiring(const std::vector<Config>& entries, const std::vector<LayerHandle>& layers, const Config& order,
         const Dialect& dialect)
      : dialect_(dialect) {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      Calls& calls = results_[text_of(entries[i], "name")];
      if (layers[i].defined() && layers[i].is<InputLayerHandle>()) calls.push_back({{declared_input(layers[i])}});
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

  [[nodiscard]] Tensors tensors(const Config& structure) const {
    Tensors result;
    for (const Config& reference : references_in(structure)) {
      const Wired* value = find(reference);
      const Reference place = Reference::from_config(reference);
      if (value == nullptr)
        throw ValueError("call {} of layer '{}' is missing, or depends on itself", place.node, place.layer);
      if (!value->tensor.defined()) throw ValueError("'{}' gives a constant, where a tensor is needed", place.layer);
      result.push_back(value->tensor);
    }
    return result;
  }

 private:
  using Calls = std::vector<std::vector<Wired>>;

  // Null if the call is not made yet.
  [[nodiscard]] const Wired* find(const Config& reference) const {
    const Reference place = Reference::from_config(reference);
    const auto calls = results_.find(place.layer);
    if (calls == results_.end()) throw ValueError("there is no layer '{}'", place.layer);
    if (static_cast<std::size_t>(place.node) >= calls->second.size()) return nullptr;
    const std::vector<Wired>& outputs = calls->second[static_cast<std::size_t>(place.node)];
    if (static_cast<std::size_t>(place.tensor) >= outputs.size()) {
      throw ValueError("layer '{}' has no output {}", place.layer, place.tensor);
    }
    return &outputs[static_cast<std::size_t>(place.tensor)];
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
        if (find(each) == nullptr) return Reference::from_config(each);
      }
      if (is_stand_in(entry) && needed.size() == 1) {
        calls.push_back({*find(needed.front())});
      } else {
        calls.push_back(layer.defined() ? call_layer(entry, layer, node) : call_saved_op(entry, node));
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Wired> call_layer(const Config& entry, const LayerHandle& layer,
                                              const Config& saved) const {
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

  [[nodiscard]] std::vector<Wired> call_saved_op(const Config& entry, const Config& node) const {
    Tensors operands;
    const Config call = rewritten(node, [&](Config& value) {
      if (!is_reference(value)) return false;
      const Wired& found = *find(value);
      LoadBudget::spend(std::ssize(to_string(found.numbers)), sizeof(Config));
      value = found.tensor.defined() ? Config::object({{"tensor", operands.size()}}) : found.numbers;
      if (found.tensor.defined()) operands.push_back(found.tensor);
      return true;
    });
    Config named = call.at("kwargs");
    for (const auto& [key, value] : entry.at("config").as_object()) named.set(key, value);
    // An op is a layer of its own each time that it is called, and two layers cannot have one name.
    std::string name = entry.at("inbound_nodes").as_list().size() == 1 ? text_of(entry, "name") : "";
    std::replace(name.begin(), name.end(), '/', '_');
    OpArguments arguments(name, call.at("args").as_list(), named, operands);
    return call_op(text_of(entry, "op"), arguments);
  }

  Dialect dialect_;
  std::map<std::string, Calls> results_;
};

// The flag of a model or a wrapper is saved beside those of its layers, which need not be the same.
void freeze_alone(const LayerHandle& outer) {
  std::vector<std::pair<LayerHandle, bool>> flags;
  for (const LayerHandle& layer : outer->nested_layers()) flags.emplace_back(layer, layer->trainable());
  outer->set_trainable(false);
  for (const auto& [layer, trainable] : flags) layer->set_trainable(trainable);
}

// The layers of an inner model have their own entries.
void set_penalizes_within(const LayerHandle& layer, bool penalizes) {
  if (is_graph_of_layers(layer)) return;
  layer->set_penalizes_frozen_weights(penalizes);
  for (const Sublayer& inner : layer->sublayers()) set_penalizes_within(inner.layer, penalizes);
}

// For a layer that no graph builds, and a model that is a class of the user's.
void build_from_saved_shapes(const Config& entry, const LayerHandle& layer) {
  const Config& saved = entry.at("build_config").at("input_shape");
  const bool several = !saved.as_list().empty() && saved.as_list().front().is_list();
  const Config& dtypes = extra_of(entry, "input_dtypes");
  TensorSpecs specs;
  for (const Config& shape : several ? saved.as_list() : std::vector<Config>{saved}) {
    const bool typed = dtypes.is_list() && specs.size() < dtypes.as_list().size();
    specs.push_back(
        {typed ? parse_dtype(dtypes.as_list()[specs.size()].as_string()) : DType::float32, shape.as_shape()});
    require_declarable(layer->name(), specs.back());
  }
  (void)layer->output_specs(specs);
}

// The same for each appearance of one layer in a file.
std::string description_of(const Config& entry) {
  if (is_model_entry(entry)) return label_of(entry);
  return label_of(entry) + to_string(rewritten(entry.at("config"), [](Config& value) {
           if (value.is_object()) value.erase("shared_object_id");
           return false;
         }));
}

// A shared model stands for all its layers wherever it appears, so a flat file can describe a deep or a huge tree.
void require_tree_within_limits(const LayerTree& tree, std::int64_t depth, std::int64_t& count) {
  require_within(&FileLimits::nodes, ++count, "the number of its layers");
  LoadBudget::spend(sizeof(LayerTree));
  if (tree.children.empty()) return;
  require_within(&FileLimits::graph_depth, depth + 1, "the depth to which its models are nested");
  for (const LayerTree& child : tree.children) require_tree_within_limits(child, depth + 1, count);
}

class Assembler {
 public:
  Assembler(const Dialect& dialect, MaskDialect masks, Problems& problems)
      : dialect_(dialect), masks_(masks), problems_(problems) {}

  LayerTree make(const Config& entry) {
    const Config& id = value_of(entry, "shared_object_id");
    if (const auto found = shared_.find(to_string(id)); found != shared_.end()) return found->second;
    // If a layer first appears in a nested model, Keras marks only its later appearances.
    const std::string description = description_of(entry);
    const auto earlier = id.is_null() ? unmarked_.end() : unmarked_.find(description);
    LayerTree tree = earlier != unmarked_.end() ? earlier->second
                     : is_model_entry(entry)    ? make_model(entry)
                                                : make_layer(entry);
    tree.kind = text_of(entry, "saved_class");
    if (tree.layer.defined()) read_mask_dialect(entry, tree.layer, masks_);
    (id.is_null() ? unmarked_ : shared_).emplace(id.is_null() ? description : to_string(id), tree);
    return tree;
  }

 private:
  LayerTree make_layer(const Config& entry) {
    const std::string kind = text_of(entry, "class_name");
    if (!is_layer_registered(kind)) {
      problems_.add(label_of(entry) +
                    (kind == "Lambda" ? ": it holds Python code, which is never run" : ": the class is unknown"));
      return {};
    }
    // Until the layer is built, its children are the layers among its options.
    LayerTree tree;
    bool lacks_inner = false;
    const auto read_inner = [&](const Config& inner) {
      if (inner.find("saved_class") == nullptr) return layers::deserialize(inner);
      const LayerHandle made = tree.children.emplace_back(make(inner)).layer;
      lacks_inner = lacks_inner || !made.defined();
      // A layer of the user's may read the weights of one that it never calls.
      if (made.defined() && !made->built() && !extra_of(inner, "input_dtypes").is_null())
        build_from_saved_shapes(inner, made);
      return made;
    };
    try {
      Config config = entry.at("config");
      const bool frozen = value_of(config, "trainable") == false && config.erase("trainable");
      tree.layer = deserialize_with(kind, config, read_inner);
      if (frozen) tree.children.empty() ? tree.layer->set_trainable(false) : freeze_alone(tree.layer);
      const Config& penalizes = extra_of(entry, "penalizes_frozen_weights");
      set_penalizes_within(tree.layer, penalizes.is_null() ? dialect_.major < 3 : penalizes.as_bool());
      return tree;
    } catch (const Error& error) {
      // What an inner layer lacks is listed already.
      if (!lacks_inner) problems_.add(fmt::format("{}: {}", label_of(entry), error.message()));
      return {};
    }
  }

  // The user's layers get any named argument, and ours only those that they know.
  void check_calls(const Config& entry, const LayerHandle& layer) {
    for (const Config& node : entry.at("inbound_nodes").as_list()) {
      for (const auto& [key, value] : node.at("kwargs").as_object()) {
        if (key == "training" || key == "mask" || value.is_null()) continue;
        if (is_attention_argument(text_of(entry, "class_name"), key)) continue;
        if (key == "count_weights" && text_of(entry, "class_name") == "CategoryEncoding") continue;
        if (key == "initial_state" && layer.defined() && is_recurrent(*layer)) continue;
        if (!is_model_entry(entry) && (!layer.defined() || is_users_layer(layer))) continue;
        problems_.add(fmt::format("{}: the argument '{}' of its call is not supported", label_of(entry), key));
      }
    }
  }

  LayerTree make_model(const Config& entry) {
    const Config& config = entry.at("config");
    const bool functional = text_of(entry, "class_name") == "Functional";
    LayerTree tree;
    std::vector<LayerHandle> layers;
    std::int64_t count = 0;
    require_within(&FileLimits::nodes, config.at("layers").as_list().size(), "the number of its layers");
    for (const Config& each : config.at("layers").as_list()) {
      LoadBudget::spend_steps();
      if (each.find("op") != nullptr) {
        const std::string op = text_of(each, "op");
        if (!is_known_op(op)) problems_.add(fmt::format("{}: the op '{}' is not supported", label_of(each), op));
        layers.emplace_back();
        continue;
      }
      if (is_stand_in(each)) {
        if (functional) layers.emplace_back();
        continue;
      }
      layers.push_back(tree.children.emplace_back(make(each)).layer);
      require_tree_within_limits(tree.children.back(), 1, count);
      if (functional) check_calls(each, layers.back());
    }
    if (!problems_.empty()) return tree;
    tree.layer = functional ? wire(entry, layers) : stack(config, layers);
    if (value_of(config, "trainable") == false) freeze_alone(tree.layer);
    if (const Config& penalty = extra_of(entry, "activity_regularizer"); !penalty.is_null())
      tree.layer->set_activity_regularizer(Regularizer(penalty));
    return tree;
  }

  [[nodiscard]] Model wire(const Config& entry, const std::vector<LayerHandle>& layers) const {
    const Config& config = entry.at("config");
    const Wiring wiring(config.at("layers").as_list(), layers, extra_of(entry, "call_order"), dialect_);
    const Ends inputs = read_ends(entry, "input");
    const Ends outputs = read_ends(entry, "output");
    Model model(wiring.tensors(inputs.references), wiring.tensors(outputs.references),
                {.name = text_of(config, "name"), .input_keys = inputs.keys, .output_keys = outputs.keys});
    restore_saved_ends(model, entry, dialect_);
    return model;
  }

  [[nodiscard]] static Model stack(const Config& config, const std::vector<LayerHandle>& layers) {
    SequentialOptions options{.layers = layers, .name = text_of(config, "name")};
    if (!layers.empty() && layers.front().is<InputLayerHandle>()) {
      options.input = declared_input(layers.front());
      options.layers.erase(options.layers.begin());
    }
    return Sequential(options);
  }

  Dialect dialect_;
  MaskDialect masks_;
  Problems& problems_;
  std::map<std::string, LayerTree> shared_;    // By id.
  std::map<std::string, LayerTree> unmarked_;  // By description.
};

// A layer makes its sublayers when it is built.
void add_sublayers(LayerTree& tree) {
  if (!is_graph_of_layers(tree.layer)) tree.children = tree_with(tree.layer, tree.children).children;
  for (LayerTree& child : tree.children) add_sublayers(child);
}

// Keras 2 trains no weight inside a frozen wrapper, whatever the flags of the layers there say.
void freeze_wrapped_weights(const LayerTree& tree) {
  for_each_layer(tree, [](const LayerTree& node) {
    if (node.layer->trainable() || node.layer.is<Model>()) return;
    for (const Variable& weight : node.layer->weights()) weight.set_trainable(false);
  });
}

}  // namespace

LayerTree assemble_model(const Config& entry, const Dialect& dialect, Problems& problems) {
  const SkipInitializers skip;
  LayerTree tree = Assembler(dialect, saved_mask_dialect(entry, dialect), problems).make(entry);
  if (!problems.empty()) return tree;
  if (!tree.layer.is<Model>()) throw ValueError("{} is no model", label_of(entry));
  if (!is_model_entry(entry)) build_from_saved_shapes(entry, tree.layer);
  add_sublayers(tree);
  if (dialect.major < 3) freeze_wrapped_weights(tree);
  return tree;
}

}  // namespace tinyml::detail::keras
