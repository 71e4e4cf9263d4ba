// Turns a function into its gradient.
#pragma once
#include <type_traits>
#include <utility>

#include "tinyml/autograd/tape.hpp"
#include "tinyml/core/scope.hpp"

namespace tinyml {

/// The values of `x`, through which no gradient passes.
[[nodiscard]] Tensor stop_gradient(const Tensor& x, const CallSite& site = {});

namespace detail {
/// A watched alias of `x`, so that a use of `x` itself inside the differentiated function counts as a constant.
[[nodiscard]] Tensor watched_alias(GradientTape& tape, const Tensor& x);
[[nodiscard]] Tensors watched_alias(GradientTape& tape, const Tensors& xs);
void require_single_element(const Tensor& value);
}  // namespace detail

/// Calls `body` so that no tape records it or keeps its values. It returns nothing, a Tensor or Tensors, through which
/// no gradient passes.
template <typename Body>
auto no_grad(Body&& body) {
  const detail::HiddenTapes hidden;
  // A traced loop is differentiated from its graph, with no tape, so the results are marked too.
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
  } else if constexpr (std::is_convertible_v<decltype(body()), Tensor>) {
    return stop_gradient(body());
  } else {
    Tensors results = body();
    for (Tensor& result : results) result = result.defined() ? stop_gradient(result) : result;
    return results;
  }
}

/// A function with the arguments of `f` that returns {f's value, its gradient for the first argument}. That argument
/// is a Tensor or Tensors, and the gradient has the same form. `f` must return one element, or ShapeError is thrown.
template <typename Callable>
[[nodiscard]] auto value_and_grad(Callable f) {
  return [f = std::move(f)](const auto& first, const auto&... rest) {
    GradientTape tape;
    const auto source = detail::watched_alias(tape, first);
    const Tensor value = f(source, rest...);
    detail::require_single_element(value);
    return std::pair{value, tape.gradient(value, source)};
  };
}

/// As `value_and_grad`, returning the gradient alone. `grad(grad(f))` is the second derivative.
template <typename Callable>
[[nodiscard]] auto grad(Callable f) {
  return [both = value_and_grad(std::move(f))](const auto&... arguments) { return both(arguments...).second; };
}

}  // namespace tinyml
