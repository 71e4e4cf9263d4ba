#include "model/consumed_masks.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "tinyml/layers/multi_head_attention.hpp"

namespace tinyml::detail {
namespace {

bool consumes_masks(const Topology::Node& node) {
  return node.layer.defined() && node.layer.is<layers::MultiHeadAttention>() &&
         node.layer.as<layers::MultiHeadAttention>()->options().consumes_masks;
}

std::vector<std::size_t> producers_of(const std::vector<Topology::Source>& sources,
                                      const std::vector<Topology::Argument>& arguments = {}) {
  std::vector<std::size_t> nodes;
  const auto add = [&](const std::vector<Topology::Source>& values) {
    for (const Topology::Source& source : values) {
      if (source.node) nodes.push_back(*source.node);
    }
  };
  add(sources);
  for (const Topology::Argument& argument : arguments) add(argument.values);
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
  for (walk_next(producers_of(topology.outputs)); !pending.empty();) {
    const auto [node, done] = pending.back();
    pending.pop_back();
    if (done) finished.push_back(node);
    if (entered[node]) continue;
    entered[node] = true;
    pending.emplace_back(node, true);
    walk_next(producers_of(topology.nodes[node].inputs, topology.nodes[node].tensors));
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
    for (const std::size_t producer : producers_of(node.inputs, node.tensors)) deepen(producer, depth + 1);
  }
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return depths[a] > depths[b]; });
  return order;
}

}  // namespace

ConsumedMasks find_consumed_masks(const Topology& topology) {
  ConsumedMasks consumed;
  if (std::none_of(topology.nodes.begin(), topology.nodes.end(), consumes_masks)) return consumed;
  std::set<std::pair<std::optional<std::size_t>, std::size_t>> stripped;
  const auto read = [&](std::size_t reader, const std::vector<Topology::Source>& sources) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (stripped.contains({sources[i].node, sources[i].output})) consumed.emplace(reader, i);
    }
  };
  for (const std::size_t index : keras_execution_order(topology)) {
    const Topology::Node& node = topology.nodes[index];
    read(index, node.inputs);
    if (!consumes_masks(node)) continue;
    for (const Topology::Source& source : node.inputs) stripped.emplace(source.node, source.output);
  }
  read(topology.nodes.size(), topology.outputs);
  return consumed;
}

}  // namespace tinyml::detail
