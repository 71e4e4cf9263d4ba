#include "tinyml/ops/reductions.hpp"

#include <cmath>

#include "ops/elementwise/promotion.hpp"
#include "ops/nn/centring.hpp"
#include "ops/reduce/reduction_ops.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
using detail::ReduceOp;

Tensor sum(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::sum, axes, options.keepdims}, x, site);
}

Tensor prod(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::prod, axes, options.keepdims}, x, site);
}

Tensor mean(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::mean, axes, options.keepdims}, detail::as_real(x, site), site);
}

Tensor max(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::max, axes, options.keepdims}, x, site);
}

Tensor min(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::min, axes, options.keepdims}, x, site);
}

Tensor argmax(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::argmax, axes, options.keepdims}, x, site);
}

Tensor argmin(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::argmin, axes, options.keepdims}, x, site);
}

Tensor any(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::any, axes, options.keepdims}, x, site);
}

Tensor all(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return apply(ReduceOp{ReduceOp::Kind::all, axes, options.keepdims}, x, site);
}

Tensor var(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  const CallSite step = site.unnamed();
  return mean(square(detail::minus_mean(detail::as_real(x, site), axes, step), step), axes, options, site);
}

Tensor std(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  return sqrt(var(x, axes, options, site.unnamed()), site);
}

Tensor logsumexp(const Tensor& x, const Axes& axes, const ReduceOptions& options, const CallSite& site) {
  const CallSite step = site.unnamed();
  const Tensor values = detail::as_real(x, site);
  const Tensor largest = max(stop_gradient(values, step), axes, {.keepdims = true}, step);
  const Tensor shift = where(isfinite(largest, step), largest, 0, step);
  const Tensor total = sum(exp(subtract(values, shift, step), step), axes, options, step);
  return add(log(total, step), options.keepdims ? shift : squeeze(shift, axes, step), site);
}

Tensor norm(const Tensor& x, const Axes& axes, const NormOptions& options, const CallSite& site) {
  if (std::isnan(options.ord)) throw ValueError("norm: expected a number for ord, got NaN");
  const CallSite step = site.unnamed();
  const Tensor values = detail::as_real(x, site);
  const ReduceOptions keep{options.keepdims};
  if (options.ord == 2) return sqrt(sum(square(values, step), axes, keep, step), site);
  if (options.ord == 0) return sum(cast(not_equal(values, 0, step), values.dtype(), step), axes, keep, site);
  const Tensor magnitudes = abs(values, step);
  if (options.ord == 1) return sum(magnitudes, axes, keep, site);
  if (std::isinf(options.ord)) return (options.ord > 0 ? max : min)(magnitudes, axes, keep, site);
  return power(sum(power(magnitudes, options.ord, step), axes, keep, step), 1 / options.ord, site);
}

}  // namespace tinyml
