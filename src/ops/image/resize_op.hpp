// The op that resizes one axis.
#pragma once
#include <memory>

#include "ops/image/resize_filters.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::detail {

struct ResizeAxis {
  int axis = 0;
  ResizeOptions options{};
  bool transposed = false;
  std::shared_ptr<const ResizeFilter> filter{};

  [[nodiscard]] std::string_view name() const { return transposed ? "ResizeGrad" : "Resize"; }
  [[nodiscard]] Config attributes() const {
    return Config::object({{"axis", axis},
                           {"size", filter->outputs()},
                           {"interpolation", to_string(options.interpolation)},
                           {"antialias", options.antialias}});
  }
  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    return {inputs[0].dtype, inputs[0].shape.with(axis, filter->outputs())};
  }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan) const {
    return {2 * filter->starts.back() * inputs[0].shape.with(axis, 1).elements()};
  }
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  /// A product with the dense matrix, in which an infinity or a NaN reaches all entries of its line.
  [[nodiscard]] Tensors decompose(TensorSpan inputs) const;

  void reference(const KernelCall& call) const;
};

}  // namespace tinyml::detail
