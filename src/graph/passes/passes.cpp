#include "graph/passes/passes.hpp"

#include "graph/passes/loop_passes.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {
namespace {

/// Changes what is computed where. Constants move inwards before a subgraph is treated, and invariants outwards after.
void restructure(Graph& graph, const Passes& passes, bool is_subgraph) {
  if (passes.constant_folding) fold_constants(graph);
  sink_constants(graph);
  edit_subgraphs(graph, [&](Graph& subgraph) { restructure(subgraph, passes, true); });
  if (is_subgraph) accumulate_in_place(graph);
  if (passes.loop_hoisting) {
    hoist_invariants(graph, Hoisting::all);
    edit_loops(graph, [](LoopEditor& loop) { normalize_loop(loop); });
  }
  if (passes.loop_batching) {
    if (passes.dead_code) remove_dead_code(graph);
    lift_input_products(graph);
    batch_summed_products(graph);
  }
  if (passes.constant_folding) fold_constants(graph);
  if (passes.common_subexpressions) merge_common_subexpressions(graph);
  if (passes.dead_code) remove_dead_code(graph);
}

/// Fits the nodes to the kernels.
void fuse(Graph& graph, const Passes& passes) {
  edit_subgraphs(graph, [&](Graph& subgraph) { fuse(subgraph, passes); });
  if (passes.epilogues) {
    merge_pads(graph);
    fuse_epilogues(graph);
  }
  if (passes.weight_packing && passes.loop_hoisting) {
    pack_loop_weights(graph);
    hoist_invariants(graph, Hoisting::all);
    if (passes.dead_code) remove_dead_code(graph);
  }
  if (passes.weight_packing) pack_weights(graph);
  if (passes.elementwise_fusion) fuse_elementwise(graph);
}

}  // namespace

void optimize(Graph& graph, const Passes& passes) {
  if (passes.dead_code) remove_dead_code(graph);
  if (active_kernels() == Kernels::reference) return;
  restructure(graph, passes, false);
  if (passes.constant_folding) fold_weights(graph);
  if (passes.batch_norm_folding) fold_batch_norms(graph);
  fuse(graph, passes);
  derive_loop_weights(graph);
  if (passes.loop_threading) find_row_wise_loops(graph);
  run_checks_first(graph);
}

}  // namespace tinyml::detail
