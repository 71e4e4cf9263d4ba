// The ops behind softmax, log-softmax and the cross-entropies on logits.
#pragma once
#include <string_view>

#include "ops/axis_rules.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// All inputs have the axes before the `spanned` last ones of the first.
[[nodiscard]] inline AxisRules rules_of_rows(SpecSpan inputs, int spanned) {
  return in_parts(apart_axes(inputs[0].rank() - spanned, {}, inputs.size()));
}

/// The class in `row`. Throws IndexError unless it is one of `classes`.
[[nodiscard]] std::int64_t class_of(const TensorView& labels, std::int64_t row, std::int64_t classes);

/// What a softmax and its gradient share.
struct SoftmaxAttributes {
  int axes = 1;  ///< How many of the last axes it spans.
  bool logarithm = false;

  [[nodiscard]] Config attributes() const { return Config::object({{"axes", axes}}); }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const { return rules_of_rows(inputs, axes); }
};

/// (y, dy) -> dx, where y is the output of a Softmax with the same attributes.
struct SoftmaxGrad : SoftmaxAttributes {
  [[nodiscard]] std::string_view name() const { return logarithm ? "LogSoftmaxGrad" : "SoftmaxGrad"; }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {4 * inputs[0].size()}; }
  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
};

struct Softmax : SoftmaxAttributes {
  [[nodiscard]] std::string_view name() const { return logarithm ? "LogSoftmax" : "Softmax"; }
  static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {5 * inputs[0].size()}; }
  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
};

/// (logits, labels, the gradient of the losses) -> the gradient of the logits.
struct CrossEntropyGrad {
  bool sparse = false;

  [[nodiscard]] std::string_view name() const {
    return sparse ? "SparseSoftmaxCrossEntropyWithLogitsGrad" : "SoftmaxCrossEntropyWithLogitsGrad";
  }
  [[nodiscard]] OpTraits traits() const { return {.checks_values = sparse}; }
  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return rules_of_rows(inputs, 1); }
  // A softmax and the scaling; dense labels add their sum, a product and a difference.
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    return {sparse ? 6 * inputs[0].size() + inputs[1].size() : 9 * inputs[0].size()};
  }

  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
};

/// (logits, labels) -> losses.
struct CrossEntropy {
  bool sparse = false;

  [[nodiscard]] std::string_view name() const {
    return sparse ? "SparseSoftmaxCrossEntropyWithLogits" : "SoftmaxCrossEntropyWithLogits";
  }
  [[nodiscard]] OpTraits traits() const { return {.checks_values = sparse}; }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const;
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return rules_of_rows(inputs, 1); }
  // A log-softmax and a negation; dense labels add a product and a sum.
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const {
    return {sparse ? 5 * inputs[0].size() + outputs[0].size() : 7 * inputs[0].size()};
  }

  void reference(const KernelCall& call) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;
};

}  // namespace tinyml::detail
