// Matrix products and convolutions as the passes see them: one family, with the same work fused in.
#pragma once
#include "graph/graph.hpp"
#include "ops/products/convolution_op.hpp"
#include "ops/products/matmul_op.hpp"

namespace tinyml::detail {

/// A product or convolution that runs on the float32 kernels and has a result to compute.
[[nodiscard]] inline bool is_float_product(const Graph& graph, const GraphNode& node) {
  if (node.as<MatMul>() == nullptr && node.as<Convolution>() == nullptr) return false;
  const TensorSpec& result = graph.specs[node.outputs.front()];
  return result.dtype == DType::float32 && result.size() > 0;
}

[[nodiscard]] inline const ProductFusion& fusion_of(const GraphNode& product) {
  const auto* conv = product.as<Convolution>();
  return conv != nullptr ? conv->fusion : product.as<MatMul>()->fusion;
}

inline void set_fusion(GraphNode& product, const ProductFusion& fusion) {
  const auto replace = [&](auto op) {
    op.fusion = fusion;
    product.set_op(op);
  };
  if (const auto* conv = product.as<Convolution>()) return replace(*conv);
  replace(*product.as<MatMul>());
}

[[nodiscard]] inline kernels::ConvShape geometry_of(const Graph& graph, const GraphNode& conv) {
  return conv.as<Convolution>()->geometry(graph.specs[conv.inputs[0]].shape, graph.specs[conv.inputs[1]].shape);
}

}  // namespace tinyml::detail
