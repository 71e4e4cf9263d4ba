#include "graph/trace/open_trace.hpp"

#include "ops/elementwise/elementwise_op.hpp"
#include "ops/nn/normalization_ops.hpp"
#include "ops/products/matmul_op.hpp"

namespace tinyml::detail {

std::optional<SizeMap> OpenTrace::sizes_for(const Signature& inputs) const {
  SizeMap map(sizes.open);
  const auto fits = [&](const std::optional<TensorSpec>& traced, const std::optional<TensorSpec>& now) {
    return traced ? now && map.learn(*traced, *now) : !now;
  };
  if (!std::ranges::equal(signature, inputs, fits) || !sizes.complete(map)) return std::nullopt;
  return map;
}

bool OpenTrace::needs_binding() const {
  return !sizes.open.empty() || std::ranges::any_of(graph.nodes, &GraphNode::resize);
}

OpenTrace trace_with_sizes(FunctionRef<Tensors(TensorSpan)> body, const Signature& signature, bool& may_open) {
  SizeLog log;
  log.only_copies_sizes = [](const Op& op) {
    return op.as<Elementwise>() != nullptr || op.as<MatMul>() != nullptr || op.as<LayerNorm>() != nullptr ||
           op.name() == "Transpose";
  };
  try {
    Graph graph = trace_call(body, signature, may_open ? &log : nullptr).graph;
    // Nothing has stayed open, and a branch may have been traced that the sizes alone decide.
    const bool was_in_vain = log.has_pinned_all() && std::ranges::any_of(graph.nodes, &GraphNode::resize);
    if (!was_in_vain) return {signature, std::move(graph), std::move(log).finish()};
  } catch (const Error&) {
    if (!log.was_opened()) throw;
  }
  OpenTrace closed{signature, trace_call(body, signature).graph, {}};
  may_open = false;
  return closed;
}

}  // namespace tinyml::detail
