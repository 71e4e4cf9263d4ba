// The op behind `TensorArray::write` in a graph.
#pragma once
#include <string_view>

#include "ops/axis_rules.hpp"
#include "tinyml/core/op.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml::detail {

/// array, index, value -> the array with that entry of its first axis replaced; in place, where the plan allows.
struct ArrayWrite {
  static constexpr std::string_view name = "TensorArrayWrite";
  static constexpr OpTraits traits{.checks_values = true};

  [[nodiscard]] static TensorSpec infer(SpecSpan inputs) { return inputs.front(); }
  [[nodiscard]] static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  [[nodiscard]] static Tensors vjp(const Backward& backward);
  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  [[nodiscard]] static bool can_overwrite(std::size_t input) { return input == 0; }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) {
    AxisRules rules = apart_axes(inputs[0].rank(), {0});
    for (AxisRule& rule : rules) rule.input_axes = {rule.output_axis(0), AxisRule::none, rule.output_axis(0) - 1};
    return rules;
  }
  static void run(const KernelCall& call);
  static void reference(const KernelCall& call) { run(call); }
};

/// The one element of an integer tensor.
[[nodiscard]] std::int64_t integer_in(const TensorView& view);

/// `x` with rank 0. Throws TypeError or ShapeError, naming `what`, unless it is one integer.
[[nodiscard]] Tensor single_integer(std::string_view what, const Tensor& x, const CallSite& site);

}  // namespace tinyml::detail
