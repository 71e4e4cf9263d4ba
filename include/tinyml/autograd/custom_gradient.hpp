// Gives a function of tensors a gradient of one's own.
#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "tinyml/core/function_ref.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml {

namespace detail {

/// Gives a gradient for each input.
using GradientRule = std::function<Tensors(const Backward&)>;

[[nodiscard]] Tensors call_with_gradient(FunctionRef<Tensors(TensorSpan)> forward, GradientRule rule,
                                         TensorSpan inputs);

template <typename Forward, typename Gradient, std::size_t... I>
auto call_custom(const Forward& forward, const std::shared_ptr<const Gradient>& gradient, TensorSpan inputs,
                 std::index_sequence<I...> /*places*/) {
  constexpr bool single = std::is_convertible_v<decltype(forward(inputs[I]...)), Tensor>;
  using Outputs = std::conditional_t<single, Tensor, Tensors>;
  static constexpr auto as_outputs = [](TensorSpan tensors) -> Outputs {
    if constexpr (single) {
      return tensors.front();
    } else {
      return tensors.to_vector();
    }
  };
  const auto rule = [gradient](const Backward& at) {
    if constexpr (std::is_invocable_v<const Gradient&, decltype(inputs[I])..., const Outputs&>) {
      return Tensors{(*gradient)(at.input(I)..., as_outputs(at.gradients))};
    } else {
      return Tensors{(*gradient)(at.input(I)..., as_outputs(at.outputs), as_outputs(at.gradients))};
    }
  };
  return as_outputs(call_with_gradient([&](TensorSpan x) { return Tensors{forward(x[I]...)}; }, rule, inputs));
}

}  // namespace detail

/// A function that is called like `forward`, with one or more tensors, and whose gradient is what `backward` says.
///
///     const auto straight_through = custom_gradient([](const Tensor& x) { return round(x); },
///                                                   [](const Tensor& x, const Tensor& dy) { return dy; });
///
/// `forward` returns a Tensor or Tensors. `backward` takes the same arguments, then that result if it likes, and last
/// the result's gradient. It returns a Tensor, or Tensors with one for each argument; an undefined one means no
/// gradient. It is called when the gradient is taken, so what it refers to must live until then.
template <typename Forward, typename Gradient>
[[nodiscard]] auto custom_gradient(Forward forward, Gradient backward) {
  return [forward = std::move(forward),
          gradient = std::make_shared<const Gradient>(std::move(backward))](const auto&... arguments) {
    return detail::call_custom(forward, gradient, Tensors{Tensor(arguments)...},
                               std::make_index_sequence<sizeof...(arguments)>{});
  };
}

}  // namespace tinyml
