#include "model/mask_effects.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "model/graph_network.hpp"
#include "tinyml/layers/multi_head_attention.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail {
namespace {

std::vector<std::size_t> producers_of(const Topology::Node& reader) {
  std::vector<std::size_t> nodes;
  for_each_source(reader, [&](const Topology::Source& source) {
    if (source.node) nodes.push_back(*source.node);
  });
  return nodes;
}

/// The nodes as a depth-first walk from the outputs finishes them.
std::vector<std::size_t> finishing_order(const Topology& topology) {
  std::vector<std::size_t> finished;
  std::vector<bool> entered(topology.nodes.size());
  std::vector<std::pair<std::size_t, bool>> pending;  // With whether its producers are done.
  const auto walk_next = [&](const std::vector<std::size_t>& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) pending.emplace_back(*node, false);
  };
  for (walk_next(producers_of({.inputs = topology.outputs})); !pending.empty();) {
    const auto [node, done] = pending.back();
    pending.pop_back();
    if (done) finished.push_back(node);
    if (entered[node]) continue;
    entered[node] = true;
    pending.emplace_back(node, true);
    walk_next(producers_of(topology.nodes[node]));
  }
  return finished;
}

/// By falling distance from the outputs, and then in the order in which Keras gave them a distance.
std::vector<std::size_t> keras_execution_order(const Topology& topology) {
  std::vector<std::size_t> order;
  std::map<std::size_t, std::size_t> depths;
  std::map<const Layer*, std::size_t> layer_depths;
  const auto deepen = [&](std::size_t node, std::size_t depth) {
    if (!depths.contains(node)) order.push_back(node);
    return depths[node] = std::max(depths[node], depth);
  };
  const std::vector<std::size_t> finished = finishing_order(topology);
  for (auto index = finished.rbegin(); index != finished.rend(); ++index) {
    const Topology::Node& node = topology.nodes[*index];
    const std::size_t depth = deepen(*index, node.layer.defined() ? layer_depths[&*node.layer] : 0);
    if (node.layer.defined()) layer_depths[&*node.layer] = depth;
    for (const std::size_t producer : producers_of(node)) deepen(producer, depth + 1);
  }
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return depths[a] > depths[b]; });
  return order;
}

/// Whether Keras 3's layer gives back the tensor that it got.
bool returns_its_input(const Layer& layer, bool training) {
  const std::string kind = layer.class_name();
  if (kind == "Identity" || kind == "ActivityRegularization") return true;
  if (kind == "Activation") return layer.config().at("activation") == "linear";
  const bool drops = kind == "Dropout" || kind == "AlphaDropout" || kind == "GaussianDropout" ||
                     kind == "SpatialDropout1D" || kind == "SpatialDropout2D" || kind == "SpatialDropout3D";
  return (drops || kind == "GaussianNoise") && (!training || layer.config().at(drops ? "rate" : "stddev") == 0);
}

bool is_nested_graph(const Topology::Node& node) {
  return node.layer.defined() && node.layer.is<Model>() && node.layer.as<Model>().has_topology();
}

class EffectFinder {
 public:
  /// What a call does to its caller's tensors.
  struct Summary {
    std::set<std::size_t> unmasked_inputs{};
    std::map<std::size_t, std::size_t> returned_inputs{};  ///< By output.
    MaskEffects inside{};
  };

  explicit EffectFinder(std::optional<MaskDialect> as_if) : as_if_(as_if) {}

  [[nodiscard]] bool may_have_effects(const Topology& graph) {
    if (const auto known = affected_.find(&graph); known != affected_.end()) return known->second;
    const bool affected = std::ranges::any_of(graph.nodes, [&](const Topology::Node& node) {
      return consumes_masks(node) || sets_masks(node) ||
             (is_nested_graph(node) && may_have_effects(node.layer.as<Model>().topology()));
    });
    return affected_[&graph] = affected;
  }

  const Summary& summary_of(const Topology& graph, bool training) {
    if (const auto known = summaries_.find({&graph, training}); known != summaries_.end()) return known->second;
    Walk walk;
    for (const std::size_t index : keras_execution_order(graph)) {
      const Topology::Node& node = graph.nodes[index];
      walk.read(index, node.inputs);
      if (index >= graph.input_count && node.layer.defined()) call(node, index, node.training.value_or(training), walk);
    }
    walk.read(graph.nodes.size(), graph.outputs);

    Summary summary{.inside = std::move(walk.effects)};
    for (const auto& [tensor, mask] : walk.changed) {
      if (tensor.first < graph.input_count && !mask) summary.unmasked_inputs.insert(tensor.first);
    }
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      const std::optional<NodeOutput> tensor = walk.tensor_of(graph.outputs[i]);
      if (tensor && tensor->first < graph.input_count) summary.returned_inputs.emplace(i, tensor->first);
    }
    return summaries_[{&graph, training}] = std::move(summary);
  }

 private:
  struct Walk {
    std::map<NodeOutput, NodeOutput> aliases;  ///< For a value that is one tensor with an earlier one.
    std::map<NodeOutput, std::optional<NodeOutput>> changed;
    MaskEffects effects;

    [[nodiscard]] std::optional<NodeOutput> tensor_of(const Topology::Source& source) const {
      if (!source.node) return std::nullopt;
      const auto alias = aliases.find({*source.node, source.output});
      return alias != aliases.end() ? alias->second : NodeOutput(*source.node, source.output);
    }
    void read(std::size_t reader, const std::vector<Topology::Source>& sources) {
      for (std::size_t i = 0; i < sources.size(); ++i) {
        const std::optional<NodeOutput> tensor = tensor_of(sources[i]);
        if (tensor && changed.contains(*tensor)) effects[{reader, i}] = changed.at(*tensor);
      }
    }
    void change(const Topology::Source& source, std::optional<NodeOutput> mask) {
      if (const std::optional<NodeOutput> tensor = tensor_of(source)) changed[*tensor] = mask;
    }
    void alias(NodeOutput output, const Topology::Source& source) {
      if (const std::optional<NodeOutput> tensor = tensor_of(source)) aliases.emplace(output, *tensor);
    }
  };

  [[nodiscard]] MaskDialect dialect_of(const Topology::Node& node) const {
    return as_if_.value_or(mask_dialect_of(*node.layer));
  }

  [[nodiscard]] bool consumes_masks(const Topology::Node& node) const {
    if (!node.layer.defined() || !node.layer.is<layers::MultiHeadAttention>()) return false;
    return as_if_ ? as_if_ == MaskDialect::keras3
                  : node.layer.as<layers::MultiHeadAttention>()->options().consumes_masks;
  }

  [[nodiscard]] bool sets_masks(const Topology::Node& node) const {
    return !named_sources(node, "mask").empty() && is_nested_graph(node) && dialect_of(node) != MaskDialect::own;
  }

  void call(const Topology::Node& node, std::size_t index, bool training, Walk& walk) {
    if (consumes_masks(node)) {
      for (const Topology::Source& input : node.inputs) walk.change(input, std::nullopt);
    }
    if (node.inputs.size() == 1 && returns_its_input(*node.layer, training)) walk.alias({index, 0}, node.inputs[0]);
    if (!is_nested_graph(node)) return;
    const std::span<const Topology::Source> given = named_sources(node, "mask");
    for (std::size_t i = 0; i < node.inputs.size() && sets_masks(node); ++i) {
      const MaskOrigin origin =
          mask_origin(*node.layer, dialect_of(node), i, given.size(), node.arguments.find(mask_inputs_key));
      if (!origin.given) continue;
      const Topology::Source& mask = given[*origin.given];
      if (mask.node) walk.change(node.inputs[i], NodeOutput(*mask.node, mask.output));
    }
    const Summary& inner = summary_of(node.layer.as<Model>().topology(), training);
    for (const std::size_t input : inner.unmasked_inputs) walk.change(node.inputs.at(input), std::nullopt);
    for (const auto& [output, input] : inner.returned_inputs) walk.alias({index, output}, node.inputs.at(input));
  }

  std::optional<MaskDialect> as_if_;
  std::map<const Topology*, bool> affected_;
  std::map<std::pair<const Topology*, bool>, Summary> summaries_;
};

}  // namespace

std::span<const Topology::Source> named_sources(const Topology::Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.tensors, name, &Topology::Argument::name);
  return found == node.tensors.end() ? std::span<const Topology::Source>() : found->values;
}

MaskEffects find_mask_effects(const Topology& topology, bool training, std::optional<MaskDialect> as_if) {
  EffectFinder finder(as_if);
  return finder.may_have_effects(topology) ? finder.summary_of(topology, training).inside : MaskEffects();
}

MaskEffectWalk::MaskEffectWalk(const MaskEffects& effects) : effects_(effects) {
  for (const auto& [reader, mask] : effects) {
    if (mask) masks_.try_emplace(*mask);
  }
}

void MaskEffectWalk::note_outputs(std::size_t node, TensorSpan outputs) {
  for (auto mask = masks_.lower_bound({node, 0}); mask != masks_.end() && mask->first.first == node; ++mask)
    mask->second = outputs[mask->first.second];
}

Tensors MaskEffectWalk::as_read_by(std::size_t reader, Tensors values) const {
  for (auto each = effects_.lower_bound({reader, 0}); each != effects_.end() && each->first.first == reader; ++each) {
    Tensor mask;
    if (each->second) {
      mask = masks_.at(*each->second);
      if (!mask.defined()) throw StateError("a nested model gives its input a mask that is computed after it is read");
      if (mask.dtype() != DType::boolean) mask = cast(mask, DType::boolean);
    }
    Tensor& value = values[each->first.second];
    value = with_mask(value, mask);
  }
  return values;
}

}  // namespace tinyml::detail
