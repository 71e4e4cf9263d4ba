// Lays out the weights of products and convolutions for their kernels: ahead of the run if it leaves them alone, and
// otherwise, for a convolution, once in the run rather than for each tile of the batch.
#include "backends/cpu/fused_products.hpp"
#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/winograd/winograd.hpp"
#include "backends/cpu/lowering/lowering.hpp"
#include "backends/cpu/lowering/pack_matrix.hpp"
#include "core/tensor_data.hpp"
#include "graph/plan/derived_weight.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail::cpu {
namespace {

struct PackFilter {
  static constexpr std::string_view name = "PackFilter";

  std::string label;  ///< Names the layout, given the weights' own shape.
  std::int64_t floats = 0;
  std::function<void(const float* weights, float* packed, float* scratch, Workers workers)> write;
  std::int64_t scratch_floats = 0;
  const kernels::WinogradMethod* winograd = nullptr;

  [[nodiscard]] TensorSpec infer(SpecSpan /*inputs*/) const { return {DType::float32, {floats}}; }
  [[nodiscard]] std::int64_t scratch_bytes(SpecSpan /*inputs*/, Workers /*workers*/) const {
    return scratch_floats * size_of(DType::float32);
  }
  void run(const KernelCall& call) const {
    write(call.input().data<float>(), call.output().data<float>(), reinterpret_cast<float*>(call.scratch),
          call.workers);
  }
  // Graphs for the reference kernels are not packed.
  void reference(const KernelCall& call) const { run(call); }
};

std::optional<PackFilter> filter_packing(const Convolution& conv, SpecSpan inputs, bool ahead) {
  if (conv.result == Convolution::Result::filter_gradient) return std::nullopt;
  const bool flipped = conv.result == Convolution::Result::input_gradient;
  const ConvMethod method = conv_method(conv, {}, inputs, !ahead);
  const ConvShape shape = conv.geometry(inputs[0].shape, inputs[1].shape);
  if (method.winograd != nullptr) {
    const auto write = [method, flipped](const float* weights, float* packed, float* /*scratch*/, Workers workers) {
      method.winograd->transform_filter(method.shape, weights, flipped, packed, workers);
    };
    return PackFilter{fmt::format("winograd_{}{}", method.winograd->name, flipped ? "_flipped" : ""),
                      method.winograd->filter_floats(method.shape), write, 0, method.winograd};
  }
  if (method.kind != ConvMethod::Kind::direct || flipped || (shape.is_pointwise() && !ahead)) return std::nullopt;
  const kernels::PackedFilterLayout layout = kernels::packed_filter_layout(shape);
  const auto write = [shape](const float* weights, float* packed, float* scratch, Workers workers) {
    kernels::pack_filter(shape, weights, packed, scratch, workers);
  };
  return PackFilter{fmt::format("filter{}x{}/{}", layout.widening, shape.axes[2].stride, shape.groups), layout.floats,
                    write, layout.scratch_floats};
}

WeightRecipe packed_recipe(const WeightRecipe& weights, const PackFilter& packing) {
  return combine_recipes(fmt::format("{}@{}", packing.label, instruction_set()), {weights}, [packing](TensorSpan x) {
    const Tensor packed = allocate_tensor(packing.infer({}));
    const Tensor scratch = allocate_tensor({DType::float32, {packing.scratch_floats}});
    packing.write(x.front().contiguous().view().data<float>(), static_cast<float*>(writable(packed)),
                  static_cast<float*>(writable(scratch)), Workers(num_threads()));
    return packed;
  });
}

}  // namespace

void pack_weights(Graph& graph) {
  const ValueUses uses(graph);
  WeightDeriver deriver(graph, uses);
  for (GraphNode& node : graph.nodes) {
    if (fusion_of(node) == nullptr) continue;
    const ValueId weights = node.inputs[1];
    const std::optional<WeightRecipe> recipe = deriver.recipe_of(weights);
    const TensorSpec spec = graph.specs[weights];
    ProductFusion fusion = *fusion_of(node);
    if (spec.size() == 0 || fusion.packed_shape) continue;
    fusion.packed_shape = spec.shape;
    const auto* const conv = node.as<FusedConv>();
    if (conv == nullptr) {
      if (!recipe || !PackMatrix::suits(spec.shape)) continue;
      set_fusion(node, fusion);
      node.inputs[1] = deriver.add(PackMatrix::recipe_for(*recipe), PackMatrix::infer({&spec, 1}), {weights});
      continue;
    }

    const std::optional<PackFilter> packing =
        filter_packing(conv->product, graph.specs_of(node.inputs), recipe.has_value());
    if (!packing) continue;
    fusion.winograd = packing->winograd;
    set_fusion(node, fusion);
    if (recipe) {
      node.inputs[1] = deriver.add(packed_recipe(*recipe, *packing), packing->infer({}), {weights});
    } else {
      node.inputs[1] =
          deriver.add({.op = OpAdapter<PackFilter>(*packing).clone(), .inputs = {weights}}, packing->infer({}));
    }
  }
  deriver.finish();
}

}  // namespace tinyml::detail::cpu
