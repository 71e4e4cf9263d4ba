// A built-in recurrent cell over a whole sequence, as one op.
#pragma once
#include <cstdint>
#include <vector>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// One step, with `a` the activation, `s` the recurrent activation, and the gates' columns in the order given.
enum class CellKind : std::uint8_t {
  simple,            ///< h = a(x W + h U + b)
  gru,               ///< z, r, n: n = a(x W + b0 + r * (h U + b1)), h = z * h + (1 - z) * n. The bias is [2, 3 units].
  gru_reset_before,  ///< z, r, n: n = a(x W + (r * h) U + b), and the same h.
  lstm,              ///< i, f, g, o: c = s(f) * c + s(i) * a(g), h = s(o) * a(c). The state is h, c.
};

/// The activations that the op has kernels for. In float32 they are within 1e-6 of the true value.
enum class GateActivation : std::uint8_t {
  linear,
  relu,
  tanh,
  sigmoid,
  hard_sigmoid,         ///< clip(x / 6 + 0.5, 0, 1)
  hard_sigmoid_keras2,  ///< clip(0.2 x + 0.5, 0, 1), which is also ONNX's default
  softsign,
};

/// One pass over the sequence, with its own weights and state.
struct RecurrentDirection {
  Tensor kernel{};            ///< [features, gates * units]
  Tensor recurrent_kernel{};  ///< [units, gates * units]
  Tensor bias{};              ///< [gates * units], or undefined for none.
  Tensors initial_state{};    ///< Each [batch, units]; none for zeros.
  /// [batch, units], or undefined. It multiplies h where h meets the recurrent kernel, as dropout does, and it has no
  /// gradient.
  Tensor recurrent_scale{};
  bool reverse = false;  ///< Runs from the last step to the first. The output stays in the input's order.
};

struct RecurrentOptions {
  CellKind cell = CellKind::lstm;
  GateActivation activation = GateActivation::tanh;
  GateActivation recurrent_activation = GateActivation::sigmoid;
  bool return_sequences = true;
  /// Boolean [batch, steps], or undefined. Where it is false, a row keeps its state and repeats its last output, which
  /// is zeros at first.
  Tensor mask{};
  bool zero_output_for_mask = false;  ///< A masked step gives zeros instead.
};

struct RecurrentResult {
  /// [batch, steps, directions * units]; without `return_sequences`, [batch, directions * units] from the step that
  /// each direction took last.
  Tensor output{};
  Tensors state{};  ///< The final state of each direction in turn, each [batch, units].
};

/// Runs a cell over `x` [batch, steps, features] in one or two directions, which have as many units as each other.
/// Throws ShapeError, TypeError or ValueError for operands that do not fit.
[[nodiscard]] RecurrentResult recurrent(const Tensor& x, const std::vector<RecurrentDirection>& directions,
                                        const RecurrentOptions& options = {}, const CallSite& site = {});

/// The boolean mask [batch, steps] that is true at the first `lengths[row]` steps of each row.
[[nodiscard]] Tensor sequence_mask(const Tensor& lengths, std::int64_t steps, const CallSite& site = {});

}  // namespace tinyml
