// The activations. The common ones are primitives; the rest are made of them, and fuse in a graph.
#include "tinyml/ops/activations.hpp"

#include <numbers>

#include "ops/elementwise/promotion.hpp"
#include "ops/elementwise/shortcuts.hpp"
#include "tinyml/core/detail/symbol.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml {

using F = detail::ElementFunction;

Tensor relu(const Tensor& x, const CallSite& site) {
  return x.dtype() == DType::boolean ? x : detail::elementwise(F::relu, x, site);
}

Tensor relu6(const Tensor& x, const CallSite& site) {
  return x.dtype() == DType::boolean ? x : detail::elementwise(F::relu6, x, site);
}

Tensor relu(const Tensor& x, const ReluOptions& options, const CallSite& site) {
  const auto& [slope, max_value, start] = options;
  if (start == 0 && !max_value) return slope == 0 ? relu(x, site) : leaky_relu(x, slope, site);
  if (start == 0 && max_value == 6 && slope == 0) return relu6(x, site);
  const CallSite step = site.unnamed();
  const CallSite last = slope == 0 ? site : step;
  Tensor y = start == 0 ? relu(x, step) : threshold(x, start, 0, max_value ? step : last);
  if (max_value) y = start == 0 && *max_value == 6 ? relu6(x, last) : clip(y, 0, *max_value, last);
  return slope == 0 ? y : subtract(y, multiply(relu(subtract(start, x, step), step), slope, step), site);
}

Tensor leaky_relu(const Tensor& x, double negative_slope, const CallSite& site) {
  return promoted(F::leaky_relu, x, negative_slope, site);
}

Tensor elu(const Tensor& x, double alpha, const CallSite& site) { return promoted(F::elu, x, alpha, site); }

Tensor celu(const Tensor& x, double alpha, const CallSite& site) {
  if (alpha == 0) throw ValueError("celu: alpha must not be 0");
  if (alpha == 1) return elu(x, 1, site);
  const CallSite step = site.unnamed();
  const Tensor below = multiply(expm1(divide(minimum(x, 0, step), alpha, step), step), alpha, step);
  return where(greater(x, 0, step), x, below, site);
}

Tensor selu(const Tensor& x, const CallSite& site) {
  const CallSite step = site.unnamed();
  // Unlike that of `elu`, the gradient at 0 is the one on the right.
  return multiply(where(less(x, 0, step), elu(x, 1.6732632423543772, step), x, step), 1.0507009873554805, site);
}

Tensor gelu(const Tensor& x, bool approximate, const CallSite& site) {
  if (!approximate) return promoted(F::gelu, x, site);
  const CallSite step = site.unnamed();
  // (1 + tanh(u)) / 2 is sigmoid(2u). It is 0 or 1 long before the clip, which keeps the cube finite.
  constexpr double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Tensor t = clip(x, -100.0, 100.0, step);
  const Tensor u = multiply(t, add(multiply(square(t, step), 0.044715 * scale, step), scale, step), step);
  return multiply(x, promoted(F::sigmoid, u, step), site);
}

Tensor silu(const Tensor& x, const CallSite& site) { return promoted(F::silu, x, site); }

Tensor mish(const Tensor& x, const CallSite& site) {
  return multiply(x, tanh(softplus(x, site.unnamed()), site.unnamed()), site);
}

Tensor sigmoid(const Tensor& x, const CallSite& site) {
  const Tensor logits = detail::as_real(x, site);
  const Tensor y = detail::elementwise(F::sigmoid, logits, site);
  return detail::annotate(y, {.logits = logits, .squashing = detail::Squashing::sigmoid});
}

Tensor log_sigmoid(const Tensor& x, const CallSite& site) {
  return negative(softplus(negative(detail::as_real(x, site), site.unnamed()), site.unnamed()), site);
}

Tensor softplus(const Tensor& x, const CallSite& site) { return promoted(F::softplus, x, site); }

Tensor softsign(const Tensor& x, const CallSite& site) {
  return divide(x, add(abs(x, site.unnamed()), 1.0, site.unnamed()), site);
}

Tensor squareplus(const Tensor& x, double b, const CallSite& site) {
  const CallSite step = site.unnamed();
  // From 1e15 on, the root is |x| to the last bit, and the square could overflow.
  const Tensor bounded = clip(x, -1e15, 1e15, step);
  const Tensor root = sqrt(add(square(bounded, step), b, step), step);
  return where(greater(x, 1e15, step), x, multiply(add(bounded, root, step), 0.5, step), site);
}

Tensor sparse_plus(const Tensor& x, const CallSite& site) {
  const CallSite step = site.unnamed();
  return where(less(x, 1, step), square(sparse_sigmoid(x, step), step), x, site);
}

Tensor sparse_sigmoid(const Tensor& x, const CallSite& site) {
  return shortcut_or(F::sparse_sigmoid, detail::sparse_sigmoid_steps, {x}, site);
}

Tensor hard_sigmoid(const Tensor& x, const CallSite& site) {
  return shortcut_or(F::hard_sigmoid, detail::hard_sigmoid_steps, {x}, site);
}

Tensor hard_silu(const Tensor& x, const CallSite& site) {
  return shortcut_or(F::hard_silu, detail::hard_silu_steps, {x}, site);
}

Tensor hard_tanh(const Tensor& x, const CallSite& site) { return clip(x, -1.0, 1.0, site); }

Tensor hard_shrink(const Tensor& x, double threshold, const CallSite& site) {
  return shortcut_or(F::hard_shrink, detail::hard_shrink_steps, {x, threshold}, site);
}

Tensor soft_shrink(const Tensor& x, double threshold, const CallSite& site) {
  return shortcut_or(F::soft_shrink, detail::soft_shrink_steps, {x, threshold}, site);
}

Tensor tanh_shrink(const Tensor& x, const CallSite& site) { return subtract(x, tanh(x, site.unnamed()), site); }

Tensor threshold(const Tensor& x, double threshold, double default_value, const CallSite& site) {
  return shortcut_or(F::threshold, detail::threshold_steps, {x, threshold, default_value}, site);
}

Tensor glu(const Tensor& x, int axis, const CallSite& site) {
  const std::int64_t size = x.shape()[normalize_axis("glu", axis, x.rank())];
  if (size != open_dim && size % 2 != 0) {
    throw ShapeError("glu: axis {} must have an even size, got shape {}", axis, x.shape());
  }
  const Tensors halves = split(x, 2, axis, site.unnamed());
  return multiply(halves[0], promoted(F::sigmoid, halves[1], site.unnamed()), site);
}

Tensor sparsemax(const Tensor& x, int axis, const CallSite& site) {
  const CallSite step = site.unnamed();
  axis = normalize_axis("sparsemax", axis, x.rank());
  const Tensor logits = detail::as_real(x, site);
  const Tensor sorted = flip(sort(logits, axis, step), axis, step);
  const Tensor totals = cumsum(sorted, axis, {}, step);
  // The places 1, 2, ..., made without the axis's size, which may be open.
  const Tensor places = cumsum(cast(equal(sorted, sorted, step), logits.dtype(), step), axis, {}, step);
  const Tensor support = greater(sorted, divide(subtract(totals, 1, step), places, step), step);
  const Tensor count = sum(cast(support, logits.dtype(), step), axis, {.keepdims = true}, step);
  const Tensor total = sum(where(support, totals, 0, step), axis, {.keepdims = true}, step);
  return maximum(subtract(logits, divide(subtract(total, 1, step), count, step), step), 0, site);
}

}  // namespace tinyml
