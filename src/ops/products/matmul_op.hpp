// The op behind `matmul`.
#pragma once
#include <string_view>

#include "ops/products/product_fusion.hpp"

namespace tinyml::detail {

/// Both inputs have one dtype and a rank of at least 2.
struct MatMul {
  static constexpr std::string_view name = "MatMul";
  static constexpr OpTraits traits{.strided_inputs = true};

  ProductFusion fusion{};

  [[nodiscard]] static TensorSpec infer(SpecSpan inputs);
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan outputs);
  [[nodiscard]] static Tensors vjp(const Backward& backward);
  static void reference(const KernelCall& call);
  void run(const KernelCall& call) const;
  [[nodiscard]] std::int64_t scratch_bytes(SpecSpan inputs, Workers workers) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  [[nodiscard]] bool can_overwrite(std::size_t input) const { return fusion.is_addend(input); }
};

}  // namespace tinyml::detail
