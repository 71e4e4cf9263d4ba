#include "tinyml/autograd/grad.hpp"

#include "autograd/identity.hpp"
#include "support/lists.hpp"
#include "tinyml/core/apply.hpp"

namespace tinyml {

Tensor stop_gradient(const Tensor& x, const CallSite& site) {
  return apply(detail::PassOn{.stops_gradient = true}, x, site);
}

Tensor detail::watched_alias(GradientTape& tape, const Tensor& x) {
  Tensor alias = apply(PassOn{}, x);
  tape.watch(alias);
  return alias;
}

Tensors detail::watched_alias(GradientTape& tape, const Tensors& xs) {
  return transformed(xs, [&](const Tensor& x) { return watched_alias(tape, x); });
}

void detail::require_single_element(const Tensor& value) {
  if (value.size() != 1) {
    throw ShapeError("grad: the function must return one element, got the shape {}; sum it first", value.shape());
  }
}

}  // namespace tinyml
