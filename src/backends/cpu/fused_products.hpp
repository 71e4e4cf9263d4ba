// The CPU's own ops for matrix products and convolutions, which also do the work that lowering moves into them.
#pragma once
#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "graph/graph.hpp"
#include "ops/products/convolution_op.hpp"
#include "ops/products/matmul_op.hpp"

namespace tinyml::kernels {
struct WinogradMethod;
}

namespace tinyml::detail::cpu {

/// The stages come in the order of the members, and each that is on adds one input after the product's own two.
struct ProductFusion {
  bool bias = false;     ///< Adds one value to each column.
  bool addend = false;   ///< Adds a tensor of the result's shape.
  bool descent = false;  ///< The result is addend - rate * product, and the input is the rate. No bias comes with it.
  float low = -kernels::Epilogue::unbounded;
  float high = kernels::Epilogue::unbounded;
  bool gate = false;  ///< Gives 0 wherever a tensor of the result's shape is not above 0.

  /// Input 1 is packed, and this is the shape that it had.
  std::optional<Shape> packed_shape{};
  const kernels::WinogradMethod* winograd = nullptr;  ///< The method that the packed filter is transformed for, if any.

  [[nodiscard]] bool has_stages() const { return bias || addend || gate || clamps(); }
  [[nodiscard]] bool clamps() const { return kernels::Epilogue{.low = low, .high = high}.clamps(); }
  /// As in `Kernel::overwrites`.
  [[nodiscard]] std::uint64_t addend_bit() const { return addend ? 1U << (bias ? 3U : 2U) : 0U; }
  [[nodiscard]] const Shape& second_shape(SpecSpan inputs) const {
    return packed_shape ? *packed_shape : inputs[1].shape;
  }

  /// Extends a rule for the result's first axis to the inputs of the stages.
  void add_batch_axes(AxisRule& rule) const {
    if (bias) rule.input_axes.push_back(AxisRule::none);
    if (addend) rule.input_axes.push_back(0);
    if (descent) rule.input_axes.push_back(AxisRule::none);
    if (gate) rule.input_axes.push_back(0);
  }

  [[nodiscard]] kernels::Epilogue bind(const KernelCall& call) const {
    kernels::Epilogue epilogue{.low = low, .high = high};
    std::size_t next = 2;
    if (bias) epilogue.bias = call.input(next++).data<float>();
    if (addend) epilogue.addend = call.input(next++).data<float>();
    if (descent) epilogue.scale = -*call.input(next++).data<float>();
    if (gate) epilogue.gate = call.input(next).data<float>();
    return epilogue;
  }
};

/// A base for the ops that only this back end can run.
struct LoweredOp {
  static void reference(const KernelCall& /*call*/) {
    throw StateError("an op of the CPU's back end has no reference");
  }
};

template <typename Product>
struct Fused : LoweredOp {
  Product product;
  ProductFusion fusion{};

  [[nodiscard]] static std::string_view name() { return std::is_same_v<Product, MatMul> ? "FusedMatMul" : "FusedConv"; }
  [[nodiscard]] std::array<TensorSpec, 2> operands(SpecSpan inputs) const {
    return {inputs[0], {DType::float32, fusion.second_shape(inputs)}};
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const { return product.infer(operands(inputs)); }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const { return product.cost(operands(inputs), outputs); }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const {
    AxisRules rules = product.axis_rules(operands(inputs));
    if (fusion.packed_shape || fusion.has_stages()) rules.resize(1);
    fusion.add_batch_axes(rules.front());
    return rules;
  }
};
using FusedMatMul = Fused<MatMul>;
using FusedConv = Fused<Convolution>;

/// Null if the node is neither of the two.
[[nodiscard]] inline const ProductFusion* fusion_of(const GraphNode& node) {
  if (const auto* conv = node.as<FusedConv>()) return &conv->fusion;
  const auto* matmul = node.as<FusedMatMul>();
  return matmul == nullptr ? nullptr : &matmul->fusion;
}

inline void set_fusion(GraphNode& node, const ProductFusion& fusion) {
  if (const auto* conv = node.as<FusedConv>()) return node.set_op(FusedConv{{}, conv->product, fusion});
  node.set_op(FusedMatMul{{}, {}, fusion});
}

/// The kernel that computes a convolution.
struct ConvMethod {
  enum class Kind : std::uint8_t { no_terms, depthwise, gathered, plane, winograd, direct };

  Kind kind;
  ConvShape shape;  ///< It is `reversed` where the kernel computes an input's gradient as a convolution.
  const kernels::WinogradMethod* winograd = nullptr;
};

/// With `transforms_filter`, the filter is not laid out ahead, and that work counts.
[[nodiscard]] ConvMethod conv_method(const Convolution& op, const ProductFusion& fusion, SpecSpan inputs,
                                     bool transforms_filter = true);

}  // namespace tinyml::detail::cpu
