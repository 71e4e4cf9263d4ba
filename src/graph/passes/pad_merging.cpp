// Lets convolutions supply the zeros of a pad before them, which saves a copy of their input.
#include <algorithm>

#include "graph/passes/passes.hpp"
#include "graph/passes/products.hpp"
#include "ops/recognize.hpp"

namespace tinyml::detail {
namespace {

bool pads_only_space(const ZeroPadding& pad) {
  return pad.before.rank() > 2 && pad.before.front() + pad.after.front() + pad.before.back() + pad.after.back() == 0;
}

bool can_take_pad(const Graph& graph, const GraphNode& node, ValueId padded) {
  const auto* conv = node.as<Convolution>();
  return conv != nullptr && is_float_product(graph, node) && conv->result != Convolution::Result::input_gradient &&
         conv->pad_before.empty() && node.inputs.front() == padded && std::ranges::count(node.inputs, padded) == 1;
}

}  // namespace

void merge_pads(Graph& graph) {
  const ValueUses uses(graph);
  for (GraphNode& node : graph.nodes) {
    const std::optional<ZeroPadding> pad = node.kind == GraphNode::Kind::op ? zero_padding_of(*node.op) : std::nullopt;
    if (!pad || !pads_only_space(*pad) || graph.specs[node.inputs.front()].size() == 0) continue;
    const ValueId padded = node.outputs.front();
    const std::vector<std::size_t>& readers = uses.consumers[padded];
    if (uses.escapes[padded] || readers.empty() ||
        !std::ranges::all_of(readers, [&](std::size_t n) { return can_take_pad(graph, graph.nodes[n], padded); })) {
      continue;
    }
    for (const std::size_t reader : readers) {
      Convolution conv = *graph.nodes[reader].as<Convolution>();
      conv.pad_before = pad->before.slice(1, -1);
      conv.pad_after = pad->after.slice(1, -1);
      graph.nodes[reader].set_op(conv);
      graph.nodes[reader].inputs.front() = node.inputs.front();
    }
    graph.nodes[readers.front()].absorb(node);
  }
  graph.compact();
}

}  // namespace tinyml::detail
