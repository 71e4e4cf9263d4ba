#include "graph/passes/passes.hpp"

#include "graph/passes/loop_passes.hpp"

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

}  // namespace

void simplify(Graph& graph, const Passes& passes) { restructure(graph, passes, false); }

void prepare_for_lowering(Graph& graph, const Passes& passes, const Backend& backend) {
  if (passes.dead_code) remove_dead_code(graph);
  if (&backend == &reference_backend()) return;
  simplify(graph, passes);
  if (passes.constant_folding) fold_weights(graph, backend);
  if (passes.batch_norm_folding) fold_batch_norms(graph);
  mark_scatters_into_variables(graph);
}

void lower(Graph& graph, const Passes& passes, const Backend& backend) {
  if (&backend == &reference_backend()) return;
  backend.lower(graph, passes);
  run_checks_first(graph, backend);
}

void optimize(Graph& graph, const Passes& passes, const Backend& backend) {
  prepare_for_lowering(graph, passes, backend);
  lower(graph, passes, backend);
}

}  // namespace tinyml::detail
