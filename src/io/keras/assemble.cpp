// Makes the layers and the models of a config.
#include "io/keras/assemble.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "io/keras/kept/lambda_layers.hpp"
#include "io/keras/kept/side_outputs.hpp"
#include "io/keras/kept/training_layers.hpp"
#include "io/keras/masks/saved_masks.hpp"
#include "io/keras/ops/op_reader.hpp"
#include "io/keras/versions/attention_layers.hpp"
#include "io/keras/versions/inference.hpp"
#include "io/keras/weights/inner_tables.hpp"
#include "io/keras/wiring.hpp"
#include "layers/base/lacking_weight_functions.hpp"
#include "layers/base/nested_layers.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml::detail::keras {
namespace {

using InputLayerHandle = Handle<layers::InputLayer>;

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

// A Sequential records only the shape that each layer was built for. One with weights may have been built in another
// model, for other sizes on the axes that its weights do not depend on.
void require_lambda_results_fit(const std::vector<Config>& entries, const Sequential& model) {
  std::map<std::string, Config> built_for;
  for (const Config& entry : entries)
    built_for[text_of(entry, "name")] = value_of(value_of(entry, "build_config"), "input_shape");
  const std::vector<Topology::Node>& nodes = model.topology().nodes;
  for (std::size_t i = 1; i + 1 < nodes.size(); ++i) {
    const Topology::Node& next = nodes[i + 1];
    Config saved = built_for[next.name];
    if (!saved.is_list() || next.call_index > 0 || nodes[i].outputs.size() > 1 || !holds_lambda(nodes[i].layer))
      continue;
    std::vector<Config>& sizes = saved.as_list();
    if (!sizes.empty() && !next.layer->weights().empty()) std::fill(sizes.begin(), sizes.end() - 1, Config());
    require_saved_shape(nodes[i].name, nodes[i].outputs.front().shape, saved);
  }
}

class Assembler {
 public:
  Assembler(const SavedConfigs& saved, MaskDialect masks, Problems& problems)
      : dialect_(saved.dialect), masks_(masks), problems_(problems), lambdas_(saved.lambdas) {}

  LayerTree make_outermost(const Config& entry) {
    LayerTree tree = make(entry);
    problems_.attempt("the options", [&] { lambdas_.require_all_used(); });
    return tree;
  }

 private:
  [[nodiscard]] std::string path_of(const Config& entry) const {
    return path_ ? (path_->empty() ? "" : *path_ + "/") + text_of(entry, "name") : "";
  }

  LayerTree make(const Config& entry) {
    const Config& id = value_of(entry, "shared_object_id");
    if (const auto found = shared_.find(to_string(id)); found != shared_.end()) return found->second;
    // If a layer first appears in a nested model, Keras marks only its later appearances.
    const std::string description = description_of(entry);
    const auto earlier = id.is_null() ? unmarked_.end() : unmarked_.find(description);
    const std::optional<std::string> outer_path = std::exchange(path_, path_of(entry));
    LayerTree tree = earlier != unmarked_.end() ? earlier->second
                     : is_model_entry(entry)    ? make_model(entry)
                                                : make_layer(entry);
    path_ = outer_path;
    tree.kind = text_of(entry, "saved_class");
    if (tree.layer.defined()) read_mask_dialect(entry, tree.layer, masks_);
    (id.is_null() ? unmarked_ : shared_).emplace(id.is_null() ? description : to_string(id), tree);
    return tree;
  }

  // A layer that only a file can make. Undefined if a registered class makes it.
  LayerHandle make_kept_layer(const Config& entry) {
    const std::string kind = text_of(entry, "class_name");
    const std::string path = path_.value_or("");
    if (is_layer_registered(kind) && !(kind == "Lambda" && lambdas_.has_function_for(entry, path))) return {};
    LayerHandle layer =
        kind == "Lambda" ? lambdas_.make(entry, path, dialect_) : training_layers_.make(entry, dialect_);
    if (!layer.defined()) throw ValueError("the class is unknown");
    layer->set_activity_regularizer(Regularizer(value_of(entry.at("config"), "activity_regularizer")));
    return layer;
  }

  LayerTree make_layer(const Config& entry) {
    const std::string kind = text_of(entry, "class_name");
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
      if (const LayerHandle kept = make_kept_layer(entry); kept.defined()) return {kept};
      Config config = entry.at("config");
      const bool frozen = value_of(config, "trainable") == false && config.erase("trainable");
      tree.layer = deserialize_with(kind, config, read_inner);
      restore_inner_tables(entry, tree.layer);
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

  [[nodiscard]] bool is_lacking(const Config& entry) const {
    if (entry.find("op") != nullptr) return !is_known_op(text_of(entry, "op"));
    return text_of(entry, "class_name") == "Lambda" && !is_layer_registered("Lambda") &&
           !lambdas_.has_function_for(entry, path_of(entry));
  }

  LayerTree make_model(const Config& entry) {
    if (text_of(entry, "class_name") != "Functional" ||
        std::ranges::none_of(entry.at("config").at("layers").as_list(), is_side_output)) {
      return make_model_with(entry, {});
    }
    Config rest = entry;
    const std::vector<std::string> lacking =
        remove_lacking_side_layers(mutable_at(rest, "config"), [&](const Config& each) { return is_lacking(each); });
    return make_model_with(rest, lacking.empty() ? LayerHandle() : make_lacking_side_output(lacking));
  }

  LayerTree make_model_with(const Config& entry, const LayerHandle& side_layer) {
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
    tree.layer = functional ? wire_model(entry, layers, side_layer, dialect_) : stack(config, layers);
    if (value_of(config, "trainable") == false) freeze_alone(tree.layer);
    if (const Config& penalty = extra_of(entry, "activity_regularizer"); !penalty.is_null())
      tree.layer->set_activity_regularizer(Regularizer(penalty));
    return tree;
  }

  [[nodiscard]] static Sequential stack(const Config& config, const std::vector<LayerHandle>& layers) {
    SequentialOptions options{.layers = layers, .name = text_of(config, "name")};
    if (!layers.empty() && layers.front().is<InputLayerHandle>()) {
      options.input = declared_input(layers.front());
      options.layers.erase(options.layers.begin());
    }
    Sequential model(options);
    if (model.built()) require_lambda_results_fit(config.at("layers").as_list(), model);
    return model;
  }

  Dialect dialect_;
  MaskDialect masks_;
  Problems& problems_;
  LambdaLayers lambdas_;
  TrainingLayers training_layers_;
  std::optional<std::string> path_;            // Of the entry that is being made; empty for the outermost.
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

LayerTree assemble_model(const Config& entry, const SavedConfigs& saved, Problems& problems) {
  const Dialect& dialect = saved.dialect;
  std::optional<SkipInitializers> skip;
  if (saved.has_weights) skip.emplace();
  const KeepLackingWeightFunctions keep;
  LayerTree tree = Assembler(saved, saved_mask_dialect(entry, dialect), problems).make_outermost(entry);
  if (!problems.empty()) return tree;
  if (!tree.layer.is<Model>()) throw ValueError("{} is no model", label_of(entry));
  if (!is_model_entry(entry)) build_from_saved_shapes(entry, tree.layer);
  add_sublayers(tree);
  if (dialect.major < 3) freeze_wrapped_weights(tree);
  if (!dialect.by_tinyml) predict_as_version(tree, dialect);
  return tree;
}

}  // namespace tinyml::detail::keras
