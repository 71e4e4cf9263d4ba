// The op that passes its input on.
#pragma once
#include <optional>
#include <string_view>

#include "core/strided.hpp"
#include "ops/axis_rules.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::detail {

struct PassOn {
  bool stops_gradient = false;

  [[nodiscard]] std::string_view name() const { return stops_gradient ? "StopGradient" : "Identity"; }
  [[nodiscard]] OpTraits traits() const { return {.strided_inputs = true, .no_gradient = stops_gradient}; }
  [[nodiscard]] static TensorSpec infer(SpecSpan inputs) { return inputs.front(); }
  [[nodiscard]] static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  [[nodiscard]] static Tensors vjp(const Backward& backward) { return {backward.gradient()}; }
  [[nodiscard]] static std::optional<Layout> view(const TensorView& input) { return Layout{0, input.strides}; }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return in_parts(apart_axes(inputs[0].rank())); }
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static void run(const KernelCall& call) { copy_elements(call.input(), call.input().dtype(), call.output().pointer); }
  static void reference(const KernelCall& call) { run(call); }
};

}  // namespace tinyml::detail
