// Runs elementwise functions, alone or as a short program, over arrays with any strides.
#pragma once
#include <array>
#include <cstdint>
#include <span>

#include "ops/elementwise/elementwise_op.hpp"
#include "ops/elementwise/elementwise_table.hpp"
#include "tinyml/core/tensor_view.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

using detail::ElementFunction;

/// A program's values live in numbered slots. Its inputs are the first ones.
inline constexpr int max_program_slots = 32;

/// a * (relu6(a + b) * c), as in a hard SiLU. Only a program has it, in place of those four functions.
inline constexpr auto hard_gate = static_cast<ElementFunction>(detail::element_function_count);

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

/// One function or cast on any dtypes, with vectors of those dtypes where it can.
void run_typed(const detail::Elementwise& op, std::span<const TensorView> inputs, const OutputView& output,
               Workers workers);

/// One function on any dtypes, an element at a time: in double if an input is floating, and otherwise in int64.
void run_scalar(ElementFunction function, std::span<const TensorView> inputs, const OutputView& output,
                Workers workers);

/// About how long `run_program` takes for one element.
[[nodiscard]] inline double nanoseconds_per_element(ElementFunction function) {
  return 0.05 * (function == hard_gate ? 2 : detail::row_of(function).effort);
}

}  // namespace tinyml::kernels
