// Results for tensors with no elements, which tinyml's own ops refuse. A detector that finds nothing has them.
#pragma once
#include <algorithm>
#include <cmath>

#include "core/sizes/open_sizes.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::detail::op_graph {

using Reduction = Tensor (*)(const Tensor&, const Axes&, const ReduceOptions&, const CallSite&);

/// What `Function` gives, and for an empty axis the dtype's furthest value with this sign.
template <Reduction Function, int Sign>
Tensor or_infinity(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  if (x.size() != 0) return Function(x, axes, options, site);
  pin_sizes(x.shape());
  return full(sum(x, axes, options).shape(), x.dtype() == DType::boolean ? (Sign + 1) * 0.5 : Sign * HUGE_VAL,
              x.dtype());
}

/// What a reshape's -1 stands for beside the `others`, or 1 if no size fits. If one of those is 0, then, as in
/// TensorFlow, the zeros of both shapes do not count.
inline std::int64_t inferred_size(const Shape& from, const Shape& others) {
  if (others.elements() != 0) return from.elements() % others.elements() == 0 ? size_ratio(from, others) : 1;
  const auto without_zeros = [](Shape shape) {
    pin_sizes(shape);
    std::ranges::replace(shape, 0, 1);
    return shape.elements();
  };
  return without_zeros(from) / without_zeros(others);
}

}  // namespace tinyml::detail::op_graph
