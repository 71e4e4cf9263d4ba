// Lays out the weights of products and convolutions for their kernels ahead of the run, if the run leaves them alone.
#include "core/tensor_data.hpp"
#include "graph/derived_weight.hpp"
#include "graph/passes/passes.hpp"
#include "graph/passes/products.hpp"
#include "kernels/convolution.hpp"
#include "kernels/pack.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail {
namespace {

struct Packing {
  std::string label;  ///< Names the layout, given the weights' own shape.
  TensorSpec spec;
  std::function<void(const Tensor& weights, float* packed)> write;
};

std::optional<Packing> matrix_packing(const Shape& shape) {
  // A single column is read as it is.
  if (shape.rank() != 2 || shape.back() == 1) return std::nullopt;
  const kernels::Panels panels(shape.back(), kernels::tile_shape());
  return Packing{"matrix",
                 {DType::float32, {shape.front() * panels.padded_columns()}},
                 [panels](const Tensor& weights, float* packed) {
                   const TensorView& view = weights.view();
                   kernels::pack_matrix({view.data<float>(), view.strides[0], view.strides[1]}, weights.dim(0), panels,
                                        packed, Workers(num_threads()));
                 }};
}

std::optional<Packing> filter_packing(const kernels::ConvShape& shape) {
  if (shape.is_depthwise() || shape.batch * shape.input_pixels() == 0) return std::nullopt;
  const kernels::PackedFilterLayout layout = kernels::packed_filter_layout(shape);
  const std::string label = fmt::format("filter{}x{}/{}", layout.widening, shape.axes[2].stride, shape.groups);
  return Packing{label, {DType::float32, {layout.floats}}, [shape, layout](const Tensor& weights, float* packed) {
                   std::vector<float> scratch(static_cast<std::size_t>(layout.scratch_floats));
                   kernels::pack_filter(shape, weights.contiguous().view().data<float>(), packed, scratch.data(),
                                        Workers(num_threads()));
                 }};
}

std::optional<Packing> packing_for(const Graph& graph, const GraphNode& product) {
  const TensorSpec& weights = graph.specs[product.inputs[1]];
  if (weights.size() == 0 || fusion_of(product).packed_shape) return std::nullopt;
  const auto* conv = product.as<Convolution>();
  if (conv == nullptr) return matrix_packing(weights.shape);
  return conv->result == Convolution::Result::output ? filter_packing(geometry_of(graph, product)) : std::nullopt;
}

}  // namespace

void pack_weights(Graph& graph) {
  const ValueUses uses(graph);
  WeightDeriver deriver(graph, uses);
  for (GraphNode& node : graph.nodes) {
    if (!is_float_product(graph, node)) continue;
    const ValueId weights = node.inputs[1];
    const std::optional<Recipe> recipe = deriver.recipe_of(weights);
    const std::optional<Packing> packing = recipe ? packing_for(graph, node) : std::nullopt;
    if (!packing) continue;

    ProductFusion fusion = fusion_of(node);
    fusion.packed_shape = graph.specs[weights].shape;
    set_fusion(node, fusion);
    const auto pack = [packing](const Tensors& x) {
      const Tensor packed = allocate_tensor(packing->spec);
      packing->write(x.front(), static_cast<float*>(writable(packed)));
      return packed;
    };
    const std::string label = fmt::format("{}@{}", packing->label, instruction_set());
    node.inputs[1] = deriver.add(combine_recipes(label, {*recipe}, pack), packing->spec, {weights});
  }
  deriver.finish();
}

}  // namespace tinyml::detail
