// A product packs its right-hand matrix each time that it runs. For one in a loop, this does it once.
#include <algorithm>

#include "backends/cpu/fused_products.hpp"
#include "backends/cpu/lowering/lowering.hpp"
#include "backends/cpu/lowering/pack_matrix.hpp"
#include "graph/passes/loop_passes.hpp"
#include "graph/plan/derived_weight.hpp"

namespace tinyml::detail::cpu {
namespace {

/// Puts a PackMatrix before the products whose matrices are among `invariants`, here and in the branches.
void insert_packings(Graph& graph, const std::vector<ValueId>& invariants) {
  const auto is_invariant = [&](ValueId value) { return std::ranges::count(invariants, value) != 0; };
  std::vector<ValueId> packed(graph.specs.size(), no_index);
  std::vector<GraphNode> nodes;
  for (GraphNode& node : graph.nodes) {
    if (const auto* cond = node.as<Cond>()) {
      Branches branches = *cond->branches;
      for (Graph& branch : branches.graphs) {
        std::vector<ValueId> inner;
        for (std::size_t j = 0; j < branch.inputs.size(); ++j) {
          if (is_invariant(node.inputs[1 + j])) inner.push_back(branch.inputs[j]);
        }
        insert_packings(branch, inner);
      }
      close_cond(std::move(branches), node);
    }
    if (node.as<FusedMatMul>() != nullptr && is_invariant(node.inputs[1])) {
      const ValueId matrix = node.inputs[1];
      ProductFusion fusion = *fusion_of(node);
      const Shape shape = graph.specs[matrix].shape;
      if (!fusion.packed_shape && PackMatrix::suits(shape)) {
        if (packed[matrix] == no_index) {
          packed[matrix] = emit_ops(graph, nodes, {matrix}, node.info, "weights",
                                    [](TensorSpan x) { return apply(PackMatrix{}, x); });
        }
        fusion.packed_shape = shape;
        set_fusion(node, fusion);
        node.inputs[1] = packed[matrix];
      }
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace

void pack_loop_weights(Graph& graph) {
  edit_loops(graph, [](LoopEditor& loop) {
    std::vector<ValueId> invariants;
    invariants.reserve(loop.invariants.size());
    for (const LoopParts::Link& link : loop.invariants) invariants.push_back(link.inner);
    insert_packings(loop.body, invariants);
    hoist_chosen(loop, [](const GraphNode& node, bool /*in_branch*/) { return node.as<PackMatrix>() != nullptr; });
  });
}

void derive_loop_weights(Graph& graph) {
  const ValueUses uses(graph);
  const WeightDeriver deriver(graph, uses);
  for (GraphNode& node : graph.nodes) {
    const std::optional<WeightRecipe> recipe =
        node.as<PackMatrix>() == nullptr ? std::nullopt : deriver.recipe_of(node.inputs.front());
    if (!recipe) continue;
    node = {.kind = GraphNode::Kind::derived,
            .inputs = node.inputs,
            .outputs = node.outputs,
            .derived = DerivedWeight::shared(PackMatrix::recipe_for(*recipe, graph.specs[node.inputs.front()].shape))};
  }
}

}  // namespace tinyml::detail::cpu
