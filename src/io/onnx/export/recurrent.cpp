// The fused recurrent op, as one LSTM, GRU or RNN node for each direction.
//
// ONNX has lengths where we have a mask, which may hide any step. So the steps that count are moved to the front of
// each row, and their outputs are put back afterwards.
#include "io/onnx/export/writer.hpp"
#include "ops/nn/recurrent_ops.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// What only this file traces. Inputs: x [steps, batch, features], W, R, B, then the lengths and the initial states if
/// there are any. Outputs: Y and the states. All have ONNX's layouts.
struct OnnxRecurrence {
  static constexpr std::string_view name = "OnnxRecurrence";
  CellForm form{};
  bool has_lengths = false;

  [[nodiscard]] SpecList infer(SpecSpan inputs) const {
    const Shape state{1, inputs[0].shape[1], inputs[2].shape[2]};
    SpecList outputs(form.cell == CellType::lstm ? 3 : 2, {inputs[0].dtype, state});
    outputs[0].shape = concatenate(Shape{inputs[0].shape[0]}, state);
    return outputs;
  }
  void reference(const KernelCall& /*call*/) const {
    throw ValueError("a recurrent layer whose inputs are all constant");
  }
};

void write_recurrence(Writer& w) {
  const OnnxRecurrence& op = *w.node().op->as<OnnxRecurrence>();
  std::vector<Squash> squashes{op.form.activation};
  if (op.form.cell != CellType::simple) squashes.insert(squashes.begin(), op.form.recurrent_activation);
  if (op.form.cell == CellType::lstm) squashes.push_back(op.form.activation);
  std::vector<Config> names;
  std::vector<Config> alphas;
  std::vector<Config> betas;
  for (const Squash squash : squashes) {
    const bool hard = squash == Squash::hard_sigmoid || squash == Squash::hard_sigmoid_keras2;
    names.emplace_back(hard                        ? "HardSigmoid"
                       : squash == Squash::linear  ? "Affine"
                       : squash == Squash::relu    ? "Relu"
                       : squash == Squash::tanh    ? "Tanh"
                       : squash == Squash::sigmoid ? "Sigmoid"
                                                   : "Softsign");
    if (!hard && squash != Squash::linear) continue;
    alphas.emplace_back(!hard ? 1.0 : squash == Squash::hard_sigmoid ? 1.0 / 6 : 0.2);
    betas.emplace_back(hard ? 0.5 : 0.0);
  }
  Config attributes = Config::object({{"hidden_size", w.input(2).first[2]}, {"activations", names}});
  if (!alphas.empty()) attributes.set("activation_alpha", alphas).set("activation_beta", betas);
  if (op.form.cell == CellType::gru) attributes.set("linear_before_reset", 1);
  Names inputs;
  for (std::size_t i = 0; i < w.node().inputs.size(); ++i) {
    if (i == 4 && !op.has_lengths) inputs.emplace_back();
    inputs.push_back(w.in(i));
  }
  const std::string_view type = op.form.cell == CellType::lstm ? "LSTM" : op.form.is_gru() ? "GRU" : "RNN";
  const Names outputs = w.add_many(type, inputs, w.node().outputs.size(), attributes).outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) w.out(outputs[i], false, i);
}

/// [..., gates * units] as [1, gates * units, ...], with ONNX's order of gates.
Tensor gates_first(const Tensor& weight, CellType cell) {
  const Tensor rows = transpose(weight);
  return expand_dims(
      cell == CellType::lstm ? flatten(take(unflatten(rows, 0, {4, -1}), tensor({0, 3, 1, 2}), 0), 0, 1) : rows, 0);
}

/// One direction's output, then its states.
Tensors one_direction(const Recurrent& op, TensorSpan inputs, std::size_t d) {
  const CellType cell = op.form.cell;
  const auto in_order_taken = [&](const Tensor& x) { return op.reverse[d] ? flip(x, 1) : x; };
  const Tensor& kernel = inputs[op.kernel_input(d)];
  const Tensor no_bias = zeros({kernel.dim(1)}, kernel.dtype());
  const Tensor bias = op.has_bias ? inputs[op.kernel_input(d) + 2] : no_bias;
  Tensor x = in_order_taken(inputs[0]);
  const Tensor mask = op.has_mask ? in_order_taken(inputs[op.mask_input()]) : Tensor();
  if (op.has_mask) x = take_along_axis(x, expand_dims(argsort(!mask, 1), 2), 1);

  Tensors operands{swapaxes(x, 0, 1), gates_first(kernel, cell), gates_first(inputs[op.kernel_input(d) + 1], cell),
                   bias.rank() == 2 ? reshape(bias, {1, -1})
                                    : concatenate({gates_first(bias, cell), gates_first(no_bias, cell)}, 1)};
  if (op.has_mask) operands.push_back(sum(mask, 1));
  for (std::size_t i = 0; op.has_state && i < op.states(); ++i)
    operands.push_back(expand_dims(inputs[op.state_input(d) + i], 0));
  Tensors results = tinyml::apply(OnnxRecurrence{op.form, op.has_mask}, operands);

  Tensor y = swapaxes(squeeze(results[0], 1), 0, 1);
  for (std::size_t i = 1; i < results.size(); ++i) {
    results[i] = squeeze(results[i], 0);
    // For a row without steps, ONNX Runtime gives zeros, and from RNN whatever its memory holds.
    if (op.has_mask) {
      results[i] = where(any(mask, 1, {.keepdims = true}), results[i],
                         op.has_state ? inputs[op.state_input(d) + i - 1] : zeros({}, x.dtype()));
    }
  }
  if (op.has_mask) {
    const Tensor taken = expand_dims(cumsum(mask, 1), 2);
    y = where(op.zero_output_for_mask ? expand_dims(mask, 2) : taken > 0, take_along_axis(y, maximum(taken - 1, 0), 1),
              0);
  }
  results[0] = op.return_sequences ? in_order_taken(y) : op.has_mask ? take(y, -1, 1) : results[1];
  return results;
}

void write_recurrent(Writer& w) {
  const Recurrent& op = *w.node().op->as<Recurrent>();
  if (op.has_scale) throw ValueError("recurrent dropout during inference");
  w.expand([&](TensorSpan inputs) {
    Tensors outputs = one_direction(op, inputs, 0);
    if (op.directions == 1) return outputs;
    const Tensors backward = one_direction(op, inputs, 1);
    outputs[0] = concatenate({outputs[0], backward[0]}, -1);
    outputs.insert(outputs.end(), backward.begin() + 1, backward.end());
    return outputs;
  });
}

}  // namespace

void add_recurrent_translations(Translations& table) {
  table[OnnxRecurrence::name] = write_recurrence;
  for (const CellType cell : {CellType::simple, CellType::gru, CellType::gru_reset_before, CellType::lstm})
    table[Recurrent{.form = {.cell = cell}}.name()] = write_recurrent;
}

}  // namespace tinyml::detail::onnx
