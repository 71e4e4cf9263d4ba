// The C++ function that takes the place of a Lambda layer's Python code when a model is loaded.
#pragma once
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <utility>

#include "tinyml/core/error.hpp"
#include "tinyml/layers/call_context.hpp"

namespace tinyml {
namespace detail {

using LambdaCall = std::function<Tensors(TensorSpan inputs, const CallContext& context)>;

template <typename Parameter>
inline constexpr bool is_one_tensor = std::is_same_v<std::remove_cvref_t<Parameter>, Tensor>;

template <typename Parameter>
auto lambda_argument(TensorSpan inputs, std::size_t position, const CallContext& context) {
  if constexpr (is_one_tensor<Parameter>) {
    return inputs[position];
  } else if constexpr (std::is_same_v<std::remove_cvref_t<Parameter>, CallContext>) {
    return context;
  } else {
    return inputs.to_vector();
  }
}

template <typename Result, typename... Parameters>
LambdaCall lambda_call_of(std::function<Result(Parameters...)> function) {
  return [function = std::move(function)](TensorSpan inputs, const CallContext& context) -> Tensors {
    constexpr std::size_t count = (std::size_t{is_one_tensor<Parameters>} + ... + 0);
    if (count != 0 && count != inputs.size())
      throw ValueError("the function that replaces it takes {} of its {} inputs", count, inputs.size());
    return [&]<std::size_t... Positions>(std::index_sequence<Positions...>) {
      return Tensors{function(lambda_argument<Parameters>(inputs, Positions, context)...)};
    }(std::index_sequence_for<Parameters...>{});
  };
}

/// Each `auto` parameter is one tensor.
template <typename Function, typename... Inputs>
LambdaCall generic_lambda_call(Function function) {
  static_assert(sizeof...(Inputs) <= 8, "the function of a Lambda layer takes tensors");
  if constexpr (std::is_invocable_v<Function&, Inputs...>) {
    return lambda_call_of(std::function<std::invoke_result_t<Function&, Inputs...>(Inputs...)>(std::move(function)));
  } else if constexpr (sizeof...(Inputs) <= 8) {
    return generic_lambda_call<Function, Inputs..., const Tensor&>(std::move(function));
  }
}

template <typename Function>
LambdaCall lambda_call(Function function) {
  if constexpr (requires { std::function(function); }) {
    return lambda_call_of(std::function(std::move(function)));
  } else {
    return generic_lambda_call<Function, const Tensor&>(std::move(function));
  }
}

}  // namespace detail

/// Holds a function of ops. It takes one `const Tensor&` for each input of the layer, or all of them as a TensorSpan or
/// Tensors, and after those a `const CallContext&` if it needs `training`. It returns a Tensor, or Tensors for several
/// outputs. The model keeps a copy and traces it, as it does the `call` of a layer.
class LambdaFunction {
 public:
  template <typename Function>
    requires(!std::is_same_v<Function, LambdaFunction> &&
             (std::is_class_v<Function> || std::is_function_v<std::remove_pointer_t<Function>>))
  LambdaFunction(Function function) : call_(detail::lambda_call(std::move(function))) {}

  /// For a layer that was made with `mask=`. `mask` takes the same inputs, from which `mask_of` reads their masks, and
  /// returns the mask of each output, which is an undefined tensor for none.
  template <typename Function, typename MaskFunction>
  LambdaFunction(Function function, MaskFunction mask)
      : call_(detail::lambda_call(std::move(function))), mask_(detail::lambda_call(std::move(mask))) {}

  [[nodiscard]] const detail::LambdaCall& call(detail::Internal /*only*/) const { return call_; }
  [[nodiscard]] const detail::LambdaCall& mask(detail::Internal /*only*/) const { return mask_; }

 private:
  detail::LambdaCall call_;
  detail::LambdaCall mask_;
};

/// By the name of the layer, or by its path through the models and wrappers around it, as in "encoder/lambda".
using LambdaFunctions = std::map<std::string, LambdaFunction>;

}  // namespace tinyml
