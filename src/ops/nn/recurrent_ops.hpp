// The op behind `recurrent`, and its gradient. Their references are in recurrent_reference.cpp.
#pragma once
#include <array>
#include <cstddef>
#include <string_view>

#include "ops/nn/cell_form.hpp"
#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// The inputs are x; for each direction the kernel, the recurrent kernel, and the bias and states if there are any;
/// for each direction the scale if there is one; and the mask if there is one. The outputs are the output, each
/// direction's states, and with `keeps`, what the gradient needs of each step.
struct Recurrent {
  CellForm form{};
  std::size_t directions = 1;
  std::array<bool, 2> reverse{};
  bool has_bias = false;
  bool has_state = false;
  bool has_scale = false;
  bool has_mask = false;
  bool return_sequences = true;
  bool zero_output_for_mask = false;
  bool keeps = false;

  [[nodiscard]] std::size_t states() const { return form.cell == CellType::lstm ? 2 : 1; }
  [[nodiscard]] std::size_t weights() const { return has_bias ? 3 : 2; }
  [[nodiscard]] std::size_t kernel_input(std::size_t direction) const {
    return 1 + direction * (weights() + (has_state ? states() : 0));
  }
  [[nodiscard]] std::size_t state_input(std::size_t direction) const { return kernel_input(direction) + weights(); }
  /// Those that have a gradient come first.
  [[nodiscard]] std::size_t differentiable_inputs() const { return kernel_input(directions); }
  [[nodiscard]] std::size_t scale_input(std::size_t direction) const { return differentiable_inputs() + direction; }
  [[nodiscard]] std::size_t mask_input() const { return scale_input(has_scale ? directions : 0); }
  [[nodiscard]] std::size_t input_count() const { return mask_input() + (has_mask ? 1 : 0); }
  [[nodiscard]] std::size_t state_output(std::size_t direction) const { return 1 + direction * states(); }
  [[nodiscard]] std::size_t kept_output() const { return state_output(directions); }

  [[nodiscard]] RecurrentShape shape_of(const Shape& x, const Shape& recurrent_kernel) const {
    return {form, x[0], x[1], x[2], recurrent_kernel[0], static_cast<int>(directions)};
  }

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] SpecList infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  [[nodiscard]] AxisRules axis_rules(SpecSpan inputs) const;
  void reference(const KernelCall& call) const;
};

/// The inputs are those of `forward`, the gradients of its output and states, and what it kept. The outputs are the
/// gradients of its differentiable inputs, with no elements for one that is not wanted.
struct RecurrentGrad {
  Recurrent forward{};
  bool wants_x = true;
  bool wants_weights = true;

  [[nodiscard]] std::size_t gradient_input(std::size_t output) const { return forward.input_count() + output; }
  [[nodiscard]] std::size_t kept_input() const { return gradient_input(forward.kept_output()); }

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] Config attributes() const;
  [[nodiscard]] SpecList infer(SpecSpan inputs) const;
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan outputs) const;
  [[nodiscard]] Tensors vjp(const Backward& backward) const;
  void reference(const KernelCall& call) const;
};

/// The outputs of `op` but for what it keeps, as other ops, one step after another.
[[nodiscard]] Tensors unroll_recurrent(const Recurrent& op, TensorSpan inputs);

}  // namespace tinyml::detail
