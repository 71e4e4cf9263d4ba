// Matrix products and convolutions as the passes see them, as one family.
#pragma once
#include "graph/graph.hpp"
#include "ops/products/convolution_op.hpp"
#include "ops/products/matmul_op.hpp"

namespace tinyml::detail {

/// A float32 product or convolution that has a result to compute.
[[nodiscard]] inline bool is_float_product(const Graph& graph, const GraphNode& node) {
  if (node.as<MatMul>() == nullptr && node.as<Convolution>() == nullptr) return false;
  const TensorSpec& result = graph.specs[node.outputs.front()];
  return result.dtype == DType::float32 && result.size() > 0;
}

[[nodiscard]] inline ConvShape geometry_of(const Graph& graph, const GraphNode& conv) {
  return conv.as<Convolution>()->geometry(graph.specs[conv.inputs[0]].shape, graph.specs[conv.inputs[1]].shape);
}

}  // namespace tinyml::detail
