#include "graph/passes/passes.hpp"

#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {

void optimize(Graph& graph, const Passes& passes) {
  if (passes.dead_code) remove_dead_code(graph);
  if (active_kernels() == Kernels::reference) return;
  if (passes.batch_norm_folding) fold_batch_norms(graph);
  if (passes.epilogues) {
    merge_pads(graph);
    fuse_epilogues(graph);
  }
  if (passes.weight_packing) pack_weights(graph);
  if (passes.elementwise_fusion) fuse_elementwise(graph);
  run_checks_first(graph);
}

}  // namespace tinyml::detail
