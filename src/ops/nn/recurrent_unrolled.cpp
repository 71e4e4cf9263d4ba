// The recurrent op as a formula of other ops, which is what its second derivative is taken from.
#include "ops/nn/recurrent_ops.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

Tensor squash_tensor(Squash kind, const Tensor& x) {
  switch (kind) {
    case Squash::linear: break;
    case Squash::relu: return relu(x);
    case Squash::tanh: return tanh(x);
    case Squash::sigmoid: return sigmoid(x);
    case Squash::hard_sigmoid: return hard_sigmoid(x);
    case Squash::hard_sigmoid_keras2: return clip(x * 0.2 + 0.5, 0, 1);
    case Squash::softsign: return softsign(x);
  }
  return x;
}

Tensors unrolled_step(const Recurrent& op, TensorSpan inputs, std::size_t direction, const Tensor& x,
                      const Tensors& state) {
  const auto act = [&](const Tensor& sum) { return squash_tensor(op.form.activation, sum); };
  const auto gate = [&](const Tensor& sum) { return squash_tensor(op.form.recurrent_activation, sum); };
  const std::size_t first = op.kernel_input(direction);
  const Tensor fed = op.has_scale ? state[0] * inputs[op.scale_input(direction)] : state[0];
  Tensor from_x = matmul(x, inputs[first]);
  Tensor from_h = matmul(fed, inputs[first + 1]);
  const bool resets_after = op.form.cell == CellType::gru;
  if (op.has_bias) from_x += resets_after ? inputs[first + 2][0] : inputs[first + 2];
  if (op.has_bias && resets_after) from_h += inputs[first + 2][1];

  const Tensors sums = split(from_x + from_h, op.form.gates(), 1);
  if (op.form.cell == CellType::simple) return {act(sums[0])};
  if (op.form.cell == CellType::lstm) {
    const Tensor c = gate(sums[1]) * state[1] + gate(sums[0]) * act(sums[2]);
    return {gate(sums[3]) * act(c), c};
  }
  const auto third = [](const Tensor& values) { return split(values, 3, 1)[2]; };
  const Tensor z = gate(sums[0]);
  const Tensor r = gate(sums[1]);
  const Tensor n = act(third(from_x) + (resets_after ? r * third(from_h) : matmul(r * fed, third(inputs[first + 1]))));
  return {z * state[0] + (1 - z) * n};
}

}  // namespace

Tensors unroll_recurrent(const Recurrent& op, TensorSpan inputs) {
  const Tensors steps = unstack(inputs[0], 1);
  const Tensors masks = op.has_mask ? unstack(expand_dims(inputs[op.mask_input()], 2), 1) : Tensors();
  const Tensor nothing = zeros({inputs[0].dim(0), inputs[2].dim(0)}, inputs[0].dtype());
  Tensors results(1);
  Tensors halves;
  for (std::size_t d = 0; d < op.directions; ++d) {
    Tensors state(op.states(), nothing);
    for (std::size_t i = 0; op.has_state && i < state.size(); ++i) state[i] = inputs[op.state_input(d) + i];
    Tensors outputs(steps.size());
    Tensor output = nothing;
    for (std::size_t step = 0; step < steps.size(); ++step) {
      const std::size_t t = op.reverse[d] ? steps.size() - 1 - step : step;
      const Tensors next = unrolled_step(op, inputs, d, steps[t], state);
      output = op.has_mask ? where(masks[t], next[0], op.zero_output_for_mask ? nothing : output) : next[0];
      for (std::size_t i = 0; i < state.size(); ++i)
        state[i] = op.has_mask ? where(masks[t], next[i], state[i]) : next[i];
      outputs[t] = output;
    }
    const Shape no_steps{nothing.dim(0), 0, nothing.dim(1)};
    halves.push_back(!op.return_sequences ? output
                                          : (steps.empty() ? zeros(no_steps, nothing.dtype()) : stack(outputs, 1)));
    results.insert(results.end(), state.begin(), state.end());
  }
  results[0] = concatenate(halves, -1);
  return results;
}

}  // namespace tinyml::detail
