// Writes the structure of a model: its nesting and its calls.
#include <algorithm>
#include <map>
#include <set>

#include "io/keras/describe.hpp"
#include "io/keras/ends.hpp"
#include "io/keras/kept/op_layer.hpp"
#include "io/keras/masks/mask_graph.hpp"
#include "io/keras/masks/saved_masks.hpp"
#include "io/keras/ops/op_arguments.hpp"
#include "io/keras/versions/attention_layers.hpp"
#include "io/keras/versions/least_lengths.hpp"
#include "io/keras/versions/recurrent_layers.hpp"
#include "layers/base/layer_state.hpp"
#include "tinyml/layers/rescaling.hpp"
#include "tinyml/layers/wrappers.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml::detail::keras {
namespace {

// Keras keeps one copy of a layer that repeats in a Sequential. It has none with several inputs, or with an op, nor
// Keras 2 one with a layer of several outputs. Such a model is written as a graph.
bool is_plain_stack(const LayerHandle& layer, const Dialect& dialect) {
  if (!layer.is<Sequential>()) return false;
  std::set<const Layer*> distinct;
  const Sequential model = layer.as<Sequential>();
  for (const LayerHandle& each : model.stack()) {
    if (!each.is<Handle<OpLayer>>()) distinct.insert(&*each);
  }
  const Topology& graph = model.topology();
  return distinct.size() == model.stack().size() && graph.input_count == 1 &&
         (dialect.major >= 3 ||
          std::ranges::all_of(graph.nodes, [](const Topology::Node& node) { return node.outputs.size() == 1; }));
}

// Replaces each reference by `[layer, call, output]`. The wiring of a model in `nested` counts as its first call.
Config as_lists(const Config& value, const std::set<std::string>& nested, const Config& fourth = {}) {
  return rewritten(value, [&](Config& inner) {
    if (!is_reference(inner)) return false;
    Reference reference = Reference::from_config(inner);
    if (nested.contains(reference.layer)) ++reference.node;
    inner = reference.list();
    if (!fourth.is_null()) inner.as_list().push_back(fourth);
    return true;
  });
}

Config keras2_node(const Config& node, const std::set<std::string>& nested, bool is_op) {
  const Config kwargs = as_lists(node.at("kwargs"), nested);
  const auto element = [&](const Config& value) {
    if (is_reference(value)) return as_lists(value, nested, kwargs);
    return Config::list({"_CONSTANT_VALUE", -1, value, kwargs});
  };
  const Config& first = node.at("args").as_list().front();
  if (is_reference(first) || references_in(first).empty())
    return is_op ? element(first) : Config::list({element(first)});
  return transformed(first.as_list(), [&](const Config& each) {
    const bool holds_tensors = !is_reference(each) && !references_in(each).empty();
    return holds_tensors ? as_lists(each, nested, kwargs) : element(each);
  });
}

class Describer {
 public:
  Describer(const Model& model, const Dialect& dialect, Problems& problems, const Warn& warn)
      : outermost_(model), dialect_(dialect), problems_(problems), warn_(warn), masks_(model, dialect, problems, warn) {
    std::vector<LayerHandle> read_only;  // By layers of the user's, which do not track them.
    for_each_layer(tree_of(model), [&](const LayerTree& node) {
      if (!saved_layers_.insert(&*node.layer).second) share(node.layer);
      if (!is_users_layer(node.layer)) return;
      for (const LayerHandle& inner : layers_in_options(node.layer)) {
        if (std::ranges::count(node.children, inner, &LayerTree::layer) == 0) read_only.push_back(inner);
      }
    });
    for (const LayerHandle& layer : read_only) share(layer);
  }

  Description describe(const LayerHandle& layer) {
    Description result;
    if (layer.is<Model>() && layer.as<Model>().has_topology()) {
      result = is_plain_stack(layer, dialect_) && !masks_.changes(layer) ? describe_stack(layer.as<Sequential>())
                                                                         : describe_graph(layer.as<Model>());
    } else {
      result.entry = Config::object();
      std::vector<LayerTree> inner_trees;
      const auto inner = [&](const LayerHandle& each) { return describe_inner(layer, each, inner_trees); };
      attempt(layer->name(), layer->class_name(),
              [&] { result.entry = describe_layer(layer, dialect_, warn_, inner); });
      result.tree = tree_with(layer, inner_trees);
      if (result.entry.find("class_name") != nullptr) result.tree.kind = text_of(result.entry, "class_name");
    }
    masks_.describe_rules(result.entry, layer);
    if (const auto id = shared_ids_.find(&*layer); id != shared_ids_.end())
      result.entry.set("shared_object_id", id->second);
    return result;
  }

 private:
  void share(const LayerHandle& layer) { shared_ids_.emplace(&*layer, shared_ids_.size() + 1); }

  /// The entry of a layer among the options of `outer`. A config may ask for it several times.
  Config describe_inner(const LayerHandle& outer, const LayerHandle& layer, std::vector<LayerTree>& trees) {
    auto found = inner_layers_.find(&*layer);
    if (found == inner_layers_.end()) found = inner_layers_.emplace(&*layer, describe(layer)).first;
    trees.push_back(found->second.tree);
    Config entry = found->second.entry;
    if (entry.find("config") == nullptr) return entry;
    if (!outer.is<layers::TimeDistributed>() && input_scale_for(layer, dialect_) != 1)
      throw ValueError("Keras {} has another epsilon in its layer '{}'", dialect_.major, layer->name());
    const Variables weights = layer->weights();
    if (weights.empty()) return entry;
    if (!saved_layers_.contains(&*layer) && is_users_layer(outer))
      throw ValueError("the weights of its layer '{}' are no part of the model; `track` that layer", layer->name());
    // Nothing else builds a layer that is only read, nor an activation in Keras 3.
    const bool is_activation = std::ranges::none_of(outer->sublayers(), [&](const Sublayer& each) {
      return each.layer == layer && each.attribute != layer->name();
    });
    if ((is_users_layer(outer) || is_activation) && !is_graph_of_layers(layer) && layer->built())
      describe_build(entry, LayerAccess::state(*layer).build_specs);
    if (dialect_.major < 3 || outer->trainable() || std::ranges::any_of(weights, &Variable::trainable)) return entry;
    return rewritten(entry, [](Config& value) {
      if (value_of(value, "trainable") == true) value.set("trainable", false);
      return false;
    });
  }

  /// The Rescaling that goes ahead of a layer whose epsilon the version lacks.
  Description describe_scaling(const LayerHandle& layer, const std::string& name) {
    const layers::Rescaling scaling({.scale = input_scale_for(layer, dialect_), .name = name});
    scaling->set_dtype(layer->dtype());
    Description result = describe(scaling);
    set_extra(result.entry, stand_in_key, true);
    return result;
  }

  void attempt(std::string_view name, std::string_view kind, FunctionRef<void()> work) {
    problems_.attempt(fmt::format("layer '{}' ({})", name, kind), work);
  }

  [[nodiscard]] Description model_entry(const Model& model, std::string_view kind,
                                        std::vector<LayerTree> children) const {
    const Config config = Config::object({{"name", model.name()}, {"trainable", model->trainable()}});
    Config entry = object_config(kind == "Sequential" ? "keras" : "keras.src.models.functional", kind, config);
    if (kind == "Functional") entry.set("registered_name", kind);
    if (model->activity_regularizer().defined()) {
      set_extra(entry, "activity_regularizer", model->activity_regularizer().config());
      warn_(fmt::format("Keras does not read the activity regularizer of model '{}'", model.name()));
    }
    return {dialect_.major < 3 ? without_modules(entry) : entry, {model, std::string(kind), std::move(children)}};
  }

  Description describe_stack(const Sequential& model) {
    std::vector<Config> entries{describe(model.topology().nodes.front().layer).entry};
    std::vector<LayerTree> children;
    for (const LayerHandle& layer : model.stack()) {
      if (input_scale_for(layer, dialect_) != 1)
        entries.push_back(describe_scaling(layer, layer->name() + "_scale").entry);
      Description each = describe(layer);
      entries.push_back(std::move(each.entry));
      children.push_back(std::move(each.tree));
    }
    Description result = model_entry(model, "Sequential", std::move(children));
    mutable_at(result.entry, "config").set("layers", std::move(entries));
    return result;
  }

  static std::vector<Config> operands(const Topology& graph, const std::vector<Topology::Source>& sources,
                                      bool takes_constants) {
    std::vector<Config> values;
    for (const Topology::Source& source : sources) {
      if (source.variable.defined())
        throw ValueError("it reads the variable '{}', which belongs to no layer", source.variable.name());
      if (!source.node && !takes_constants) throw ValueError("a constant stands where Keras needs a symbolic tensor");
      if (!source.node) {
        values.push_back(numbers_of(source.constant));
        continue;
      }
      const Topology::Node& from = graph.nodes[*source.node];
      const Reference reference{from.name, static_cast<std::int64_t>(from.call_index),
                                static_cast<std::int64_t>(source.output)};
      values.push_back(reference_with_spec(reference, source_spec(graph, source)));
    }
    return values;
  }

  void add_call(const Topology& graph, const Topology::Node& node, const std::vector<Config>& inputs,
                Config& entry) const {
    Config kwargs = node.arguments.is_null() ? Config::object() : node.arguments;
    for (const Topology::Argument& argument : node.tensors)
      kwargs.set(argument.name, one_or_list(operands(graph, argument.values, false)));
    masks_.describe_argument(kwargs, node);
    if (node.training) kwargs.set("training", *node.training);
    if (node.training && dialect_.major >= 3) {
      if (*node.training) throw ValueError("it is called with training = true, which Keras 3 overrides in predict");
      set_extra(entry, "keeps_training_flag", true);
      warn_(fmt::format("layer '{}' is called with training = false, which Keras 3 overrides in fit", node.name));
    }
    const Config args = Config::list({one_or_list(inputs)});
    mutable_at(entry, "inbound_nodes").as_list().push_back(Config::object({{"args", args}, {"kwargs", kwargs}}));
    describe_attention_call(entry, *node.layer, dialect_);
    describe_recurrent_call(entry, node.layer, dialect_);
  }

  /// A node's inputs. If its epsilon needs them scaled, the layers that do so are added to `entries`.
  std::vector<Config> scaled_inputs(const Topology& graph, const Topology::Node& node, std::vector<Config>& entries) {
    std::vector<Config> inputs = operands(graph, node.inputs, false);
    for (std::size_t i = 0; i < inputs.size() && input_scale_for(node.layer, dialect_) != 1; ++i) {
      const std::string name = fmt::format("{}_{}_scale_{}", node.name, node.call_index, i);
      const Config call = Config::object({{"args", Config::list({inputs[i]})}, {"kwargs", Config::object()}});
      entries.push_back(
          describe_scaling(node.layer, name).entry.set("name", name).set("inbound_nodes", Config::list({call})));
      inputs[i] = reference_with_spec({name, 0, 0}, source_spec(graph, node.inputs[i]));
    }
    return inputs;
  }

  [[nodiscard]] std::vector<Config> op_entries(const Topology& graph, const Topology::Node& node) const {
    const std::vector<Config> inputs = operands(graph, node.inputs, node.op != nullptr);
    if (node.op) {
      const TensorSpecs specs = transformed(node.inputs, [&](const auto& input) { return source_spec(graph, input); });
      return describe_op(node, inputs, specs, dialect_);
    }
    if (node.call_index > 0) throw ValueError("it stands for an op, which Keras cannot call twice");
    return node.layer.as<Handle<OpLayer>>()->describe(inputs, dialect_);
  }

  Description describe_graph(const Model& model) {
    const Topology& graph = masks_.graph_of(model);
    std::vector<Config> entries;
    std::map<std::size_t, LayerTree> trees;  // By entry; ops have none.
    std::map<const Layer*, std::size_t> entry_of;
    std::vector<std::size_t> calls;  // The entry of each, in the order in which they run.
    for (const Topology::Node& node : graph.nodes) {
      if (node.op || node.layer.is<Handle<OpLayer>>()) {
        attempt(node.name, node.op ? std::string(node.op->name()) : node.layer->class_name(), [&] {
          for (Config& each : op_entries(graph, node)) {
            calls.push_back(entries.size());
            entries.push_back(std::move(each));
          }
        });
        continue;
      }
      const std::size_t entry_index = entry_of.emplace(&*node.layer, entries.size()).first->second;
      if (entry_index == entries.size()) {
        Description each = describe(node.layer);
        trees.emplace(entries.size(), std::move(each.tree));
        entries.push_back(std::move(each.entry.set("name", node.name).set("inbound_nodes", Config::list())));
      }
      if (!node.inputs.empty())
        attempt(node.name, node.layer->class_name(), [&] {
          std::size_t copy = entries.size();
          const std::vector<Config> inputs = scaled_inputs(graph, node, entries);
          while (copy < entries.size()) calls.push_back(copy++);
          calls.push_back(entry_index);
          add_call(graph, node, inputs, entries[entry_index]);
        });
    }
    std::vector<Topology::Source> input_sources;
    for (std::size_t i = 0; i < graph.input_count; ++i) input_sources.push_back({.node = i});
    const bool outermost = model == outermost_;
    const auto ends = [&](const std::string& role, const std::vector<Topology::Source>& sources) {
      Config packed;
      attempt(model.name(), "its " + role + "s",
              [&] { packed = packed_as(structure_of_ends(model, role, outermost), operands(graph, sources, false)); });
      return packed;
    };
    const Config inputs = ends("input", input_sources);
    const Config outputs = ends("output", graph.outputs);
    if (!problems_.empty()) return {Config::object(), {model}};

    std::vector<Config> sorted;
    std::vector<LayerTree> children;
    std::vector<std::size_t> places(entries.size());
    for (const std::size_t index : keras_layer_order(entries, outputs)) {
      places[index] = sorted.size();
      sorted.push_back(std::move(entries[index]));
      if (trees.contains(index)) children.push_back(std::move(trees.at(index)));
    }
    Description result = model_entry(model, "Functional", std::move(children));
    // Gradients are summed in the order of the calls, so training resumes with the same bits only if that is kept.
    for (std::size_t& call : calls) call = places[call];
    if (!std::ranges::is_sorted(calls))
      set_extra(result.entry, "call_order", std::vector<Config>(calls.begin(), calls.end()));
    describe_ends(result.entry, model, outermost, dialect_);
    finish_graph(mutable_at(result.entry, "config"), std::move(sorted), inputs, outputs);
    return result;
  }

  // From the form of `saved_form.hpp` to the version's own.
  void finish_graph(Config& config, std::vector<Config> entries, const Config& inputs, const Config& outputs) const {
    std::set<std::string> nested;
    for (const Config& entry : entries) {
      if (dialect_.major < 3 ? is_model_entry(entry) : text_of(entry, "class_name") == "Functional")
        nested.insert(text_of(entry, "name"));
    }
    for (Config& entry : entries) {
      const bool is_op = entry.erase("op");
      if (dialect_.major >= 3) continue;
      for (Config& node : mutable_at(entry, "inbound_nodes").as_list()) node = keras2_node(node, nested, is_op);
    }
    const auto ends = [&](const Config& value) {
      return as_lists(dialect_.major < 3 && is_reference(value) ? Config::list({value}) : value, nested);
    };
    config.set("layers", std::move(entries)).set("input_layers", ends(inputs)).set("output_layers", ends(outputs));
  }

  Model outermost_;
  Dialect dialect_;
  Problems& problems_;
  const Warn& warn_;
  MaskWriter masks_;
  std::map<const Layer*, std::size_t> shared_ids_;  // Of the layers that several models hold.
  std::set<const Layer*> saved_layers_;             // Those whose weights the file has.
  std::map<const Layer*, Description> inner_layers_;
};

}  // namespace

Description describe_model(const Model& model, const Dialect& dialect, Problems& problems, const Warn& warn) {
  Description result = Describer(model, dialect, problems, warn).describe(model);
  if (model.has_topology()) return result;
  if (dialect.major < 3)
    problems.add(
        fmt::format("model '{}' is a class of its own, and this format holds only graphs of layers", model.name()));
  describe_build(result.entry, model.input_specs());
  return result;
}

Config reference_with_spec(const Reference& reference, const TensorSpec& spec) {
  Config config = reference.config();
  mutable_at(config, "config").set("shape", OptionCodec<Shape>::write(spec.shape)).set("dtype", spec.dtype);
  return config;
}

Config without_modules(const Config& config) {
  return rewritten(config, [](Config& value) {
    if (value.find("class_name") != nullptr) erase_keys(value, {"module", "registered_name"});
    return false;
  });
}

}  // namespace tinyml::detail::keras
