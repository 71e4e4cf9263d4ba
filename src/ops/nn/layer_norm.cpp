// Layer and root-mean-square normalization, and their fused gradient.
#include <algorithm>

#include "ops/nn/normalization_ops.hpp"
#include "ops/shape/sized.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/normalization.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace detail {
namespace {

std::int64_t layer_norm_rows(const Shape& shape) { return shape.slice(0, -1).elements(); }

// Applies `op` to any axes, by moving them to the end and merging them.
Tensor normalize_over_axes(std::string_view who, const LayerNorm& op, const Tensor& x, const Tensor& gamma,
                           const Tensor& beta, const Axes& given_axes, const CallSite& site) {
  require_epsilon(who, op.epsilon);
  if (x.rank() == 0) throw ShapeError("{}: expected an input with at least one axis, got a scalar", who);
  Axes axes = normalize_axes(who, given_axes, x.rank());
  if (axes.empty()) axes = axis_range(0, x.rank());
  std::sort(axes.begin(), axes.end());

  const int first = x.rank() - axes.rank();
  Shape sizes;
  for (const std::int64_t axis : axes) sizes.push_back(x.dim(static_cast<int>(axis)));
  if (!gamma.defined() || !beta.defined()) pin_sizes(sizes);
  const Axes trailing = axis_range(first, x.rank());
  const CallSite inner = site.unnamed();
  const auto flat = [&](std::string_view name, const Tensor& parameter, double otherwise) {
    require_parameter(who, name, parameter.defined() ? parameter.spec() : TensorSpec{x.dtype(), sizes}, x.spec(),
                      sizes);
    if (!parameter.defined()) return full({sizes.elements()}, otherwise, x.dtype());
    return sizes.rank() == 1 ? parameter : reshape(parameter, {sizes.elements()}, inner);
  };
  const Tensor flat_gamma = flat("gamma", gamma, 1);
  const Tensor flat_beta = flat("beta", beta, 0);

  const Tensor moved = axes == trailing ? x : moveaxis(x, axes, trailing, inner);
  const Tensor rows = axes.rank() == 1 ? moved : flatten(moved, first, -1, inner);
  Tensor y = apply(op, {rows, flat_gamma, flat_beta}, site);
  if (axes.rank() > 1) y = sized_reshape(y, moved.shape(), inner);
  return axes == trailing ? y : moveaxis(y, trailing, axes, inner);
}

}  // namespace

TensorSpec LayerNorm::infer(SpecSpan inputs) const { return inputs[0]; }

Tensors LayerNorm::decompose(TensorSpan inputs) const {
  const Tensor centred = subtract_mean ? inputs[0] - mean(inputs[0], -1, {.keepdims = true}) : inputs[0];
  return {centred * rsqrt(mean(square(centred), -1, {.keepdims = true}) + epsilon) * inputs[1] + inputs[2]};
}

// For each element: the mean and centring (2), the mean square (2), scaling (2) and beta (1). For each row: add, rsqrt.
Cost LayerNorm::cost(SpecSpan inputs, SpecSpan) const {
  return {(subtract_mean ? 7 : 4) * inputs[0].size() + 3 * layer_norm_rows(inputs[0].shape)};
}

Tensors LayerNorm::vjp(const Backward& backward) const {
  return apply(LayerNormGrad{*this}, {backward.input(0), backward.input(1), backward.gradient()});
}

SpecList LayerNormGrad::infer(SpecSpan inputs) const { return {inputs[0], inputs[1], inputs[1]}; }

// The formula of `vjp` below.
Cost LayerNormGrad::cost(SpecSpan inputs, SpecSpan) const {
  return {(subtract_mean ? 16 : 12) * inputs[0].size() + 3 * layer_norm_rows(inputs[0].shape)};
}

Tensors LayerNormGrad::vjp(const Backward& backward) const {
  return vjp_of_formula(backward, [&](const Tensors& in) -> Tensors {
    const auto row_mean = [](const Tensor& values) { return mean(values, -1, {.keepdims = true}); };
    const auto centre = [&](const Tensor& values) { return subtract_mean ? values - row_mean(values) : values; };
    const auto column_sum = [](const Tensor& values) {
      return sum(reshape(values, {layer_norm_rows(values.shape()), values.dim(-1)}), 0);
    };
    const Tensor centred = centre(in[0]);
    const Tensor inverse = rsqrt(row_mean(square(centred)) + epsilon);
    const Tensor standard = centred * inverse;
    const Tensor& dy = in[2];
    const Tensor scaled = dy * in[1];
    return {(centre(scaled) - standard * row_mean(scaled * standard)) * inverse, column_sum(dy * standard),
            column_sum(dy)};
  });
}

}  // namespace detail

Tensor layer_norm(const Tensor& x, const Tensor& gamma, const Tensor& beta, const LayerNormOptions& options,
                  const CallSite& site) {
  return detail::normalize_over_axes("layer_norm", {{true, options.epsilon}}, x, gamma, beta, options.axes, site);
}

Tensor rms_norm(const Tensor& x, const Tensor& gamma, const RmsNormOptions& options, const CallSite& site) {
  return detail::normalize_over_axes("rms_norm", {{false, options.epsilon}}, x, gamma, {}, options.axes, site);
}

}  // namespace tinyml
