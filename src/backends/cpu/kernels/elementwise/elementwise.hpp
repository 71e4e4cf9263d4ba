// Runs elementwise functions, alone or as a short program, over arrays with any strides.
#pragma once
#include <array>
#include <cstdint>
#include <span>

#include "ops/elementwise/elementwise_function.hpp"
#include "tinyml/core/tensor_view.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

using detail::ElementFunction, detail::element_function_count;

/// A program's values live in numbered slots. Its inputs are the first ones.
inline constexpr int max_program_slots = 32;

struct Instruction {
  ElementFunction function = ElementFunction::cast;
  std::array<std::uint8_t, 3> arguments{};  ///< Slots; 0 past the function's arity.
  std::uint8_t result = 0;                  ///< A slot that is no input's.
  std::int8_t output = -1;                  ///< The output that gets the result, whose slot must then stay untouched.
};

/// Runs `program` in float32, on one block of elements after another, so that its values stay in the L1 cache.
///
/// The outputs have one shape, and are float32 or bool. The inputs broadcast to it, and are converted from any dtype.
/// Truth is 1 or 0. An output may have the memory of a contiguous input of its own shape and dtype.
void run_program(std::span<const Instruction> program, std::span<const TensorView> inputs,
                 std::span<const OutputView> outputs, Workers workers);

/// One function on any dtypes, in double if an input is floating, and otherwise in int64.
void run_scalar(ElementFunction function, std::span<const TensorView> inputs, const OutputView& output,
                Workers workers);

/// The others are rare in networks, and run one element at a time.
[[nodiscard]] constexpr bool has_vector_form(ElementFunction function) {
  using enum ElementFunction;
  const bool trigonometric = function >= sin && function <= arctanh && function != tanh;
  return !trigonometric && function != floor_divide && function != mod && function != power && function != arctan2;
}

/// About how long `run_program` takes for one element.
[[nodiscard]] constexpr double nanoseconds_per_element(ElementFunction function) {
  using enum ElementFunction;
  switch (function) {
    case sqrt:
    case rsqrt:
    case reciprocal:
    case divide:
    case divide_no_nan: return 0.25;
    case exp:
    case expm1:
    case log:
    case log1p:
    case tanh:
    case sigmoid:
    case silu:
    case elu: return 0.5;
    case erf:
    case erfinv:
    case gelu:
    case gelu_grad:
    case softplus:
    case sigmoid_cross_entropy: return 1;
    default: return has_vector_form(function) ? 0.05 : 15;
  }
}

}  // namespace tinyml::kernels
