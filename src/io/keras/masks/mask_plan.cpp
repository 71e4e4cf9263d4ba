#include "io/keras/masks/mask_plan.hpp"

#include <algorithm>

#include "io/keras/masks/mask_flow.hpp"
#include "io/keras/masks/mask_graph.hpp"
#include "io/keras/versions/least_lengths.hpp"
#include "io/keras/weights/layer_tree.hpp"
#include "layers/base/layer_state.hpp"
#include "model/mask_effects.hpp"
#include "tinyml/layers/multi_head_attention.hpp"
#include "tinyml/layers/wrappers.hpp"

namespace tinyml::detail::keras {
namespace {

/// A value of the model, with its mask here and in the tool.
struct FlowValue {
  std::size_t id = 0;
  TensorSpec spec{};
  MaskId ours = no_mask;
  MaskId theirs = no_mask;
};
using FlowValues = std::vector<FlowValue>;

/// One call, while its masks are brought into line.
struct PlannedCall {
  Topology::Node node{};
  FlowValues inputs{};
  std::map<std::string, FlowValues> named{};
  MaskGraph* graph = nullptr;  ///< Null if the call cannot be changed.
  bool training = false;
  int folded = 0;
  bool gives_output = false;  ///< Of the whole model.
  bool ours_is_given = false;
  bool theirs_is_given = false;

  [[nodiscard]] MaskIds masks(MaskId FlowValue::* side) const { return transformed(inputs, side); }
};

/// Each `follow` throws a ValueError that names the layer at which the results would differ.
class MaskPlanner {
 public:
  MaskPlanner(const Dialect& dialect, bool may_change)
      : tool_(dialect.tool_masks()), tool_name_(dialect.tool_name()), may_change_(may_change) {}

  MaskPlan plan(const Model& model) {
    const Topology& graph = model.topology();
    for (const bool training : {false, true}) {
      FlowValues inputs;
      for (std::size_t i = 0; i < graph.input_count; ++i) inputs.push_back({++serial_, graph.nodes[i].outputs[0]});
      for (const FlowValue& output : follow_graph(model, inputs, training, 0, true))
        plan_.masks_outputs = plan_.masks_outputs || output.ours != no_mask;
      if (terms_.empty()) break;
    }
    plan_.has_masks = !terms_.empty();
    return std::move(plan_);
  }

 private:
  [[noreturn]] static void refuse(const Topology::Node& node, std::string_view reason) {
    throw ValueError("layer '{}' ({}): {}", node.name, node.op ? node.op_type() : node.layer->class_name(), reason);
  }

  MaskId as_mask(const FlowValue& value, int folded) {
    return terms_.add({.kind = MaskTerm::Kind::value, .rank = value.spec.rank() + folded, .value = value.id});
  }

  FlowValues follow_graph(const Model& model, const FlowValues& inputs, bool training, int folded, bool outermost) {
    const Topology& graph = model.topology();
    const MaskEffects ours = find_mask_effects(graph, training);
    // A graph that is changed gives copies to the calls that would have effects.
    const MaskEffects theirs = may_change_ ? MaskEffects() : find_mask_effects(graph, training, tool_);
    std::optional<MaskGraph> changed;
    if (may_change_) changed.emplace(graph, terms_);

    const bool ends_masks = mask_dialect_of(*model) == MaskDialect::tfjs;
    std::vector<FlowValues> values;
    const auto add_values = [&](FlowValues outputs) {
      for (std::size_t i = 0; changed && i < outputs.size(); ++i) changed->name_value(outputs[i].id, values.size(), i);
      values.push_back(std::move(outputs));
    };
    const auto gather = [&](const std::vector<Topology::Source>& sources, std::size_t reader = SIZE_MAX) {
      FlowValues result;
      for (const Topology::Source& source : sources) {
        FlowValue value =
            source.node ? values[*source.node][source.output] : FlowValue{++serial_, source_spec(graph, source)};
        for (const auto& [effects, side] :
             {std::pair(&ours, &FlowValue::ours), std::pair(&theirs, &FlowValue::theirs)}) {
          const auto effect = effects->find({reader, result.size()});
          if (effect == effects->end()) continue;
          const std::optional<NodeOutput>& mask = effect->second;
          if (mask && mask->first >= values.size())
            refuse(graph.nodes[mask->first], "it computes a mask only after the mask is read");
          value.*side = mask ? as_mask(values[mask->first][mask->second], folded) : no_mask;
        }
        result.push_back(value);
      }
      return result;
    };

    for (std::size_t i = 0; i < graph.input_count; ++i) {
      FlowValue input = inputs.at(i);
      const TensorSpec& declared = graph.nodes[i].outputs[0];
      if (declared.dtype != input.spec.dtype || declared.rank() != input.spec.rank()) input.id = ++serial_;
      input.spec = declared;
      if (ends_masks) input.ours = no_mask;
      add_values({input});
    }
    for (std::size_t index = graph.input_count; index < graph.nodes.size(); ++index) {
      const Topology::Node& node = graph.nodes[index];
      PlannedCall call{.node = changed ? changed->next_node() : node,
                       .inputs = gather(node.inputs, index),
                       .graph = changed ? &*changed : nullptr,
                       .training = node.training.value_or(training),
                       .folded = folded};
      for (const Topology::Argument& argument : node.tensors)
        call.named.emplace(argument.name, gather(argument.values));
      call.gives_output = changed && outermost && std::ranges::count(graph.outputs, index, &Topology::Source::node) > 0;
      FlowValues outputs = follow_call(call);
      if (changed) changed->add_next_node(std::move(call.node));
      add_values(std::move(outputs));
    }

    PlannedCall end{.inputs = gather(graph.outputs, graph.nodes.size()), .graph = changed ? &*changed : nullptr};
    if (changed) end.node.inputs = changed->outputs();
    for (std::size_t i = 0; i < end.inputs.size(); ++i) {
      if (ends_masks) end.inputs[i].ours = no_mask;
      // TensorFlow.js gives no loss a mask, which changes no prediction.
      if (!set_mask(end, i, end.inputs[i].ours) && outermost && tool_ != MaskDialect::tfjs)
        refuse(graph.nodes[*graph.outputs[i].node], tool_name_ + " would give the loss another mask for its output");
    }
    if (changed) keep(model, *changed, std::move(end.node.inputs));
    return end.inputs;
  }

  void keep(const Model& model, MaskGraph& graph, std::vector<Topology::Source> outputs) {
    const auto [known, is_first] = changes_.try_emplace(&*model, graph.changes());
    if (known->second != graph.changes()) {
      refuse({.layer = model, .name = model.name()},
             fmt::format("its masks differ from call to call in a way that {} cannot follow", tool_name_));
    }
    if (is_first && !graph.changes().empty()) plan_.graphs.emplace(&*model, graph.finish(std::move(outputs)));
  }

  /// Tries to give an input this mask in the tool.
  bool set_mask(PlannedCall& call, std::size_t input, MaskId wanted, bool by_name = false) {
    MaskId& mask = call.inputs[input].theirs;
    if (mask == wanted && !by_name) return true;
    if (call.graph == nullptr) return false;
    const bool takes_name = call.node.layer.defined() && !call.node.layer.is<Model>() && input == 0 &&
                            takes_mask_argument(call.node.layer, tool_) &&
                            (call.inputs.size() == 1 || is_recurrent(*call.node.layer));
    Topology::Source& source = call.node.inputs[input];
    if (wanted == no_mask) {
      source = call.graph->without_mask(source);
    } else if (const auto found = takes_name ? call.graph->computed(wanted) : call.graph->with_mask(source, wanted);
               !found) {
      return false;
    } else if (takes_name) {
      call.node.tensors.push_back({"mask", {*found}});
      call.graph->note_change(fmt::format("mask {}.{}", *found->node, found->output));
      call.theirs_is_given = true;
    } else {
      source = *found;
    }
    mask = wanted;
    return true;
  }

  /// The masks that a call names replace those of its inputs. A call that may change loses the names, and gets back
  /// what it needs from `set_mask`.
  void take_named_masks(PlannedCall& call) {
    const LayerHandle& layer = call.node.layer;
    const FlowValues given = call.named["mask"];
    const Config* const listed = call.node.arguments.find(mask_inputs_key);
    if (given.empty() && listed == nullptr) return;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const auto take = [&](MaskId& mask, MaskDialect dialect) {
        const MaskOrigin origin = mask_origin(*layer, dialect, i, given.size(), listed);
        if (origin.given || !origin.travels) mask = origin.given ? as_mask(given[*origin.given], call.folded) : no_mask;
      };
      take(call.inputs[i].ours, mask_dialect_of(*layer));
      if (!may_change_ || is_foreign_layer(layer)) take(call.inputs[i].theirs, tool_);
    }
    call.ours_is_given = !given.empty();
    if (is_foreign_layer(layer)) return;
    if (may_change_) {
      std::erase_if(call.node.tensors, [](const Topology::Argument& argument) { return argument.name == "mask"; });
      if (listed != nullptr) call.node.arguments.erase(mask_inputs_key);
      call.graph->note_change("no named mask");
      return;
    }
    call.theirs_is_given = call.ours_is_given;
    // Keras wants an entry for each input, and Keras 3 reads a lone null as if it were not there.
    const std::size_t entries = is_recurrent(*layer) ? 1
                                : layer.is<Model>()  ? call.inputs.size()
                                                     : std::min<std::size_t>(call.inputs.size(), 2);
    const bool is_exact =
        listed == nullptr ? given.size() >= entries : entries > 1 || layer.is<Model>() || tool_ != MaskDialect::keras3;
    if (!is_exact || !takes_mask_argument(layer, tool_)) refuse(call.node, tool_name_ + " lacks its argument 'mask'");
  }

  FlowValues follow_call(PlannedCall& call) {
    FlowValues outputs;
    for (const TensorSpec& spec : call.node.outputs) outputs.push_back({++serial_, spec});
    if (call.node.op) return outputs;
    take_named_masks(call);
    const LayerHandle layer = call.node.layer;
    if (layer.is<layers::MultiHeadAttention>() && tool_ == MaskDialect::keras3 && !call.named["query_mask"].empty())
      refuse(call.node, "Keras 3 ignores its argument 'query_mask'; give the query a mask");
    if (layer.is<layers::TimeDistributed>()) return follow_each_step(call, std::move(outputs));
    if (!is_graph_of_layers(layer)) return follow_layer(call, std::move(outputs));

    // What cannot be mended out here may be inside, or may never be read.
    for (std::size_t i = 0; i < call.inputs.size(); ++i) set_mask(call, i, call.inputs[i].ours);
    const FlowValues inner = follow_graph(layer.as<Model>(), call.inputs, call.training, call.folded, false);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      outputs[i] = {inner[i].id, outputs[i].spec, inner[i].ours, inner[i].theirs};
    return outputs;
  }

  FlowValues follow_layer(PlannedCall& call, FlowValues outputs) {
    FlowCall flow{&call.node, transformed(call.inputs, &FlowValue::spec), call.inputs[0].id, ++serial_, call.folded};
    for (const Topology::Argument& argument : call.node.tensors) {
      for (const FlowValue& value : call.named[argument.name]) flow.inputs.push_back(value.spec);
    }
    const MaskFlow ours = mask_flow(flow, call.masks(&FlowValue::ours), call.ours_is_given, std::nullopt, terms_);
    const auto in_tool = [&] {
      return mask_flow(flow, call.masks(&FlowValue::theirs), call.theirs_is_given, tool_, terms_);
    };
    const auto agrees = [&](const MaskFlow& other) {
      if (tool_ == MaskDialect::tfjs && call.node.layer->class_name() == "BatchNormalization")
        return true;  // It reads one only to train.
      return !other.fails && other.read == ours.read && other.manner == ours.manner;
    };

    MaskFlow theirs = in_tool();
    if (!agrees(theirs)) {
      for (std::size_t i = 0; i < call.inputs.size(); ++i) {
        if (!theirs.fails && theirs.read[i] == ours.read[i]) continue;
        set_mask(call, i, ours.read[i], ours.read[i] != no_mask && is_recurrent(*call.node.layer));
      }
      theirs = in_tool();
    } else if (call.gives_output && theirs.outputs != ours.outputs && call.inputs.size() == 1 &&
               ours.outputs[0] == call.inputs[0].ours && theirs.outputs[0] == call.inputs[0].theirs) {
      // Mending the mask ahead of the last layer leaves the output its name and its logits.
      set_mask(call, 0, call.inputs[0].ours);
      theirs = in_tool();
    }
    if (!agrees(theirs)) refuse(call.node, difference(ours, theirs));
    if (ours.trains_unseeing != theirs.trains_unseeing) plan_.trained_otherwise.insert(call.node.name);

    if (call.graph != nullptr && tool_ == MaskDialect::keras3 && call.node.layer.is<layers::MultiHeadAttention>()) {
      for (Topology::Source& input : call.node.inputs) input = call.graph->copy_of(input);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].ours = ours.outputs[i];
      outputs[i].theirs = theirs.outputs[i];
    }
    return outputs;
  }

  [[nodiscard]] std::string difference(const MaskFlow& ours, const MaskFlow& theirs) const {
    if (theirs.fails) return tool_name_ + " fails on the mask that reaches it";
    if (!ours.manner.empty() && ours.manner != theirs.manner && (ours.read == theirs.read || theirs.manner.empty()))
      return fmt::format("with a mask it {}, which it does not in {}", ours.manner, tool_name_);
    return fmt::format("{} would give it another mask, and the file has no way to name the right one there",
                       tool_name_);
  }

  /// The mask that TimeDistributed gives its output, from that of its input and that of the inner layer's output.
  MaskId mask_of_steps(MaskId outer, MaskId inner, bool keras2, int folded) {
    if (!keras2) return outer;
    if (inner != no_mask) return inner;
    while (outer != no_mask && terms_[outer].rank - folded > 2) outer = terms_.any(outer);
    return outer;
  }

  FlowValues follow_each_step(PlannedCall& call, FlowValues outputs) {
    const layers::TimeDistributedOptions& options = call.node.layer.as<layers::TimeDistributed>()->options();
    const LayerHandle& layer = options.layer;
    const bool keras2 = tool_ != MaskDialect::keras3;
    // In TensorFlow.js, a mask goes past the inner layer.
    const bool ours_goes_past = mask_dialect_of(*call.node.layer) == MaskDialect::tfjs;
    const bool theirs_goes_past = tool_ == MaskDialect::tfjs;
    const bool takes_mask = takes_mask_argument(layer, tool_) && !theirs_goes_past;
    const bool ends_masks =
        !takes_mask && !is_among(layer->class_name(), "Embedding Masking") &&
        (!LayerAccess::state(*layer).supports_masking || mask_use(*layer, tool_, {}) == MaskUse::dropped);
    const auto of_step = [](const TensorSpec& spec) {
      return TensorSpec{spec.dtype, spec.shape.slice(1).with(0, open_dim)};
    };
    PlannedCall step{
        .node = {.layer = layer, .name = layer->name()}, .training = call.training, .folded = call.folded + 1};
    for (const FlowValue& output : outputs) step.node.outputs.push_back(of_step(output.spec));
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const FlowValue& x = call.inputs[i];
      const auto fits = [&](MaskId mask) {
        return mask != no_mask && terms_[mask].rank - call.folded == x.spec.rank() - 1;
      };
      // Keras 2 throws if the inner layer ends masks, and either version if it reads one that lacks axes.
      const auto fails = [&](MaskId mask) {
        return mask != no_mask &&
               (takes_mask ? !fits(mask) && !layer.is<Model>() : tool_ == MaskDialect::keras2 && ends_masks);
      };
      const bool is_scaled = tool_ == MaskDialect::keras2 && input_scale_for(call.node.layer, {2}) != 1;
      set_mask(call, i, fails(x.ours) || is_scaled ? no_mask : x.ours);
      if (fails(x.theirs) || (is_scaled && x.theirs != no_mask))
        refuse(call.node, tool_name_ + " fails on the mask that reaches it");
      step.inputs.push_back({x.id, of_step(x.spec), fits(x.ours) && !ours_goes_past ? x.ours : no_mask,
                             theirs_goes_past ? no_mask : x.theirs});
    }
    const FlowValues inner = follow_call(step);
    const FlowValue& first = call.inputs[0];
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].ours = ours_goes_past ? first.ours
                                       : mask_of_steps(first.ours, inner[i].ours,
                                                       options.mask_rules == MaskRules::keras2, call.folded);
      outputs[i].theirs =
          theirs_goes_past ? first.theirs : mask_of_steps(first.theirs, inner[i].theirs, keras2, call.folded);
    }
    return outputs;
  }

  MaskDialect tool_;
  std::string tool_name_;
  bool may_change_;
  MaskTerms terms_;
  std::size_t serial_ = 0;
  std::map<const Layer*, std::string> changes_;
  MaskPlan plan_;
};

}  // namespace

MaskPlan plan_masks(const Model& model, const Dialect& dialect, Problems& problems) {
  if (!model.has_topology()) return {};
  for (const bool may_change : {false, true}) {
    try {
      return MaskPlanner(dialect, may_change).plan(model);
    } catch (const ValueError& error) {
      // TensorFlow.js has no layers for the ops that spell out a mask.
      if (!may_change && !dialect.tfjs) continue;
      problems.add(std::string(error.message()));
      break;
    }
  }
  return {};
}

}  // namespace tinyml::detail::keras
