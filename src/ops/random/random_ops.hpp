// The ops behind uniform random numbers and dropout.
#pragma once
#include <cmath>
#include <span>

#include "ops/axis_rules.hpp"
#include "ops/random/random_key.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::detail {

[[nodiscard]] inline RandomWords stream_of(const TensorView& key) { return stream_key(key.data<std::int64_t>()); }

/// What the ops from a key to a tensor of a given spec have in common.
struct RandomFill {
  static constexpr OpTraits traits{.no_gradient = true};

  TensorSpec spec{};

  [[nodiscard]] Config attributes() const { return Config::object({{"shape", spec.shape}, {"dtype", spec.dtype}}); }
  [[nodiscard]] TensorSpec infer(SpecSpan /*inputs*/) const {
    static_cast<void>(spec.bytes());  // Throws for sizes that are negative or too large.
    return spec;
  }
  static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan /*inputs*/) const {
    AxisRules rules = apart_axes(spec.rank(), {}, 0);
    for (AxisRule& rule : rules) rule.holds_size = rule.draws = true;
    return rules;
  }
};

struct RandomUniform : RandomFill {
  static constexpr std::string_view name = "RandomUniform";

  // The range is the op's own, so that a large weight is drawn without a temporary of its size.
  double minval = 0;
  double maxval = 1;

  [[nodiscard]] Config attributes() const {
    return RandomFill::attributes().set("minval", minval).set("maxval", maxval);
  }
  void reference(const KernelCall& call) const;

  /// In the precision of the result.
  template <typename T>
  void stretch(std::span<T> fractions) const {
    visit_dtype(spec.dtype, [&]<typename Real>() {
      if constexpr (std::is_floating_point_v<Real>) {
        const auto low = static_cast<Real>(minval);
        const auto range = static_cast<Real>(maxval - minval);
        // Rounding could reach maxval itself.
        const Real last = std::nextafter(static_cast<Real>(maxval), low);
        for (T& value : fractions) value = static_cast<T>(std::min(static_cast<Real>(value) * range + low, last));
      }
    });
  }
};

/// (x, key) -> y. No mask is kept: the gradient is the same op with the same key.
/// Takes the values, the key, and perhaps `row_numbers`.
struct DropoutOp {
  static constexpr std::string_view name = "Dropout";

  double rate = 0;

  [[nodiscard]] Config attributes() const { return Config::object({{"rate", rate}}); }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  // A comparison and a product.
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {2 * inputs[0].size()}; }
  static AxisRules axis_rules(SpecSpan inputs) {
    AxisRules rules = apart_axes(inputs[0].rank());
    for (AxisRule& rule : rules) rule.draws = true;
    if (inputs.size() == 3) {
      rules.front().input_axes = {0, AxisRule::none, 0};
      rules.front().runs_in_parts = true;
    }
    return rules;
  }

  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
};

}  // namespace tinyml::detail
