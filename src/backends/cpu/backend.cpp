// The CPU's back end: the order of its passes, and its table of kernels.
#include "core/backend.hpp"

#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/fused_products.hpp"
#include "backends/cpu/kernels/simd/targets.hpp"
#include "backends/cpu/lowering/lowering.hpp"
#include "backends/cpu/tiling/convolution_chain.hpp"
#include "backends/cpu/tiling/tile_group.hpp"
#include "graph/passes/loop_passes.hpp"
#include "graph/passes/passes.hpp"
#include "graph/passes/products.hpp"

namespace tinyml::detail::cpu {
namespace {

void use_own_products(Graph& graph) {
  for (GraphNode& node : graph.nodes) {
    if (!is_float_product(graph, node)) continue;
    const auto* const conv = node.as<Convolution>();
    conv != nullptr ? node.set_op(FusedConv{{}, *conv}) : node.set_op(FusedMatMul{});
  }
}

void fuse(Graph& graph, const Passes& passes) {
  edit_subgraphs(graph, [&](Graph& subgraph) { fuse(subgraph, passes); });
  if (passes.epilogues) merge_pads(graph);
  use_own_products(graph);
  if (passes.epilogues) fuse_epilogues(graph);
  if (passes.weight_packing && passes.loop_hoisting) {
    pack_loop_weights(graph);
    hoist_invariants(graph, Hoisting::all);
    if (passes.dead_code) remove_dead_code(graph);
  }
  if (passes.weight_packing) pack_weights(graph);
  if (passes.elementwise_fusion) fuse_elementwise(graph);
}

class CpuBackend final : public Backend {
 public:
  CpuBackend() {
    for (const auto add :
         {add_array_kernels, add_elementwise_kernels, add_normalization_kernels, add_product_kernels,
          add_reduction_kernels, add_sequence_kernels, add_wide_normalization_kernels, add_wide_product_kernels})
      add(table_);
  }

  [[nodiscard]] Kernel kernel_for(const Op& op, SpecSpan inputs, Workers workers) const override {
    return table_.kernel_for(op, inputs, workers);
  }
  void lower(Graph& graph, const Passes& passes) const override {
    fuse(graph, passes);
    derive_loop_weights(graph);
    if (passes.loop_threading) find_row_wise_loops(graph);
  }
  /// A convolution's method, and with it the layout of its filter, depends on its sizes.
  [[nodiscard]] bool lowers_for_any_size(const Graph& graph) const override {
    return std::ranges::none_of(graph.nodes, [](const GraphNode& node) { return node.as<Convolution>() != nullptr; });
  }
  void schedule(Plan& plan, const Passes& passes) const override {
    if (!passes.batch_tiling || !may_schedule(plan)) return;
    chain_convolutions(plan);
    tile_batches(plan);
  }
  [[nodiscard]] bool may_schedule(const Plan& plan) const override {
    const auto convolves = [](const Plan::Step& step) { return step.op->as<FusedConv>() != nullptr; };
    return batch_size_of(plan) > 1 || std::ranges::any_of(plan.steps, convolves);
  }
  [[nodiscard]] std::size_t weight_layout() const override { return kernels::dispatch_index(); }

 private:
  KernelTable table_;
};

}  // namespace
}  // namespace tinyml::detail::cpu

const tinyml::detail::Backend& tinyml::detail::cpu_backend() {
  static const cpu::CpuBackend backend;
  return backend;
}
