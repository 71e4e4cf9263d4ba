// Lays out the weights of products and convolutions for their kernels: ahead of the run if it leaves them alone, and
// otherwise, for a convolution, once in the run rather than for each tile of the batch.
#include <algorithm>

#include "backends/cpu/fused_products.hpp"
#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/winograd/winograd.hpp"
#include "backends/cpu/lowering/lowering.hpp"
#include "backends/cpu/lowering/pack_matrix.hpp"
#include "core/tensor_data.hpp"
#include "core/variables/variable_data.hpp"
#include "graph/plan/derived_weight.hpp"
#include "runtime/blocks.hpp"
#include "tinyml/core/runtime.hpp"

namespace tinyml::detail::cpu {
namespace {

using Unpacking = std::function<Tensor(const Tensor& packed)>;

/// For weights that are `groups` matrices side by side, whose panels are packed one matrix after another.
Unpacking unpacking_of_panels(const Shape& shape, std::int64_t groups, std::int64_t columns) {
  return [shape, groups, columns, panels = kernels::Panels(columns, kernels::tile_shape())](const Tensor& packed) {
    Tensor weights = allocate_tensor({DType::float32, shape});
    const std::int64_t rows = shape.elements() / (groups * columns);
    const float* source = packed.view().data<float>();
    for (std::int64_t group = 0; group < groups; ++group) {
      for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
        float* const first = static_cast<float*>(writable(weights)) + group * columns + panels.start(panel);
        for (std::int64_t row = 0; row < rows; ++row, source += panels.padded_width(panel))
          std::copy_n(source, panels.width(panel), first + row * groups * columns);
      }
    }
    return weights;
  };
}

struct PackFilter {
  static constexpr std::string_view name = "PackFilter";

  std::string label;  ///< Names the layout, given the weights' own shape.
  std::int64_t floats = 0;
  std::function<void(const float* weights, float* packed, float* scratch, Workers workers)> write;
  std::int64_t scratch_floats = 0;
  const kernels::WinogradMethod* winograd = nullptr;
  Unpacking unpack{};  ///< Empty if the packed filter is no mere rearrangement.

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
  return PackFilter{
      fmt::format("filter{}x{}/{}", layout.widening, shape.axes[2].stride, shape.groups),
      layout.floats,
      write,
      layout.scratch_floats,
      nullptr,
      layout.widening == 1 ? unpacking_of_panels(inputs[1].shape, shape.groups, shape.group_filters()) : Unpacking()};
}

WeightRecipe packed_recipe(const WeightRecipe& weights, const PackFilter& packing) {
  const auto pack = [packing, variables = weights.variables](TensorSpan x) {
    const Tensor packed = allocate_tensor(packing.infer({}));
    const Tensor scratch = allocate_tensor({DType::float32, {packing.scratch_floats}});
    Tensor plain = x.front().contiguous();
    packing.write(plain.view().data<float>(), static_cast<float*>(writable(packed)),
                  static_cast<float*>(writable(scratch)), Workers(num_threads()));
    // A weight that is trained will be packed again, and then the cache has use for the block of its copy.
    if (variables.empty() || VariableAccess::data(variables.front()).may_free_elements())
      release_for_good(std::move(plain));
    return packed;
  };
  return rearranged_recipe(fmt::format("{}@{}", packing.label, instruction_set()), weights, pack, packing.unpack);
}

}  // namespace

WeightRecipe PackMatrix::recipe_for(const WeightRecipe& matrix, const Shape& shape) {
  return rearranged_recipe(
      "matrix@" + instruction_set(), matrix, [](TensorSpan x) { return apply(PackMatrix{}, x.front()); },
      unpacking_of_panels(shape, 1, shape.back()));
}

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
      node.inputs[1] =
          deriver.add(PackMatrix::recipe_for(*recipe, spec.shape), PackMatrix::infer({&spec, 1}), {weights});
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
