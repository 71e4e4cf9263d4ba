// The fused recurrences. They are loops of ops, since `recurrent` has no clipping, peepholes, projection or rounding.
#include "io/tflite/operators.hpp"
#include "io/tflite/rounding.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {
namespace {

/// `x` [..., features] times the weights [units, features] at these inputs, side by side.
Tensor recurrent_product(Call call, const Tensor& x, const std::vector<std::size_t>& weights) {
  const bool dynamic = has_dynamic_range(tensors_of(call.node), 0, weights.front());
  const Tensors parts = transformed(weights, [&](std::size_t input) { return call.tensor(input); });
  return matmul(dynamic ? in_dynamic_range(x, -1, call.flag(asymmetric_option.name)) : x,
                transpose(concatenate(parts)));
}

/// `x` as the tensor at this input would hold it.
Tensor as_state_at(Call call, std::size_t input, const Tensor& x) {
  const StoredTensor* const quantized = tensors_of(call.node).quantized_input(input);
  return quantized != nullptr ? round_to_steps(x, quantized->quantization, Rounding::half_away_from_zero) : x;
}

/// Runs `step`, whose output is its first state, over the input times its `weights`. Gives the outputs and the states.
Values run_recurrence(Call call, const std::vector<std::size_t>& weights, const std::vector<std::size_t>& states,
                      FunctionRef<Tensors(const Tensors& state, const Tensor& input)> step) {
  const Tensor x = call.tensor();
  if (x.rank() != 2 && x.rank() != 3) throw ShapeError("expected an input of rank 2 or 3, got the shape {}", x.shape());
  const bool batch_first = x.rank() == 3 && !call.flag("time_major", true);
  const Tensor steps = x.rank() == 2 ? expand_dims(x, 0) : batch_first ? swapaxes(x, 0, 1) : x;
  const Tensors start = transformed(states, [&](std::size_t input) {
    const Tensor state = call.tensor(input);
    if (state.rank() != 2 || state.dim(0) != steps.dim(1))
      throw ShapeError("the state {} does not fit a batch of {}", state.shape(), steps.dim(1));
    return state;
  });
  const auto advance = [&](const Tensors& state, const Tensor& input) {
    const Tensors next = step(state, input);
    return std::pair(next, next.front());
  };
  const auto [last, outputs] = scan(advance, start, recurrent_product(call, steps, weights));
  return as_values({x.rank() == 2 ? last.front() : batch_first ? swapaxes(outputs, 0, 1) : outputs}, last);
}

/// The inputs are x, the kernel, the recurrent kernel, the bias and the state.
Values lite_rnn(Call call) {
  return run_recurrence(call, {1}, {4}, [&](const Tensors& state, const Tensor& input) {
    const Tensor sum = input + recurrent_product(call, state[0], {2}) + call.tensor(3);
    return Tensors{activated(sum, call.integer("cell_activation"))};
  });
}

/// Where an LSTM has the inputs of one gate.
struct GateInputs {
  std::size_t kernel = 0;
  std::size_t recurrent_kernel = 0;
  std::optional<std::size_t> peephole{};
  std::size_t bias = 0;
  std::size_t norm_scale = 0;
};

constexpr GateInputs input_gate{1, 5, 9, 12, 20};
constexpr GateInputs forget_gate{2, 6, 10, 13, 21};
constexpr GateInputs cell_gate{3, 7, std::nullopt, 14, 22};
constexpr GateInputs output_gate{4, 8, 11, 15, 23};
constexpr std::size_t projection_input = 16;
constexpr std::size_t projection_bias_input = 17;
constexpr std::size_t output_state_input = 18;
constexpr std::size_t cell_state_input = 19;

Tensor gate_sum(Call call, const GateInputs& gate, Tensor sum, const Tensor& cell) {
  constexpr double norm_epsilon = 1e-8;
  if (gate.peephole && call.has(*gate.peephole)) sum += cell * call.tensor(*gate.peephole);
  if (!call.has(gate.norm_scale)) return sum + call.tensor(gate.bias);
  return layer_norm(sum, call.tensor(gate.norm_scale), call.tensor(gate.bias), {.epsilon = norm_epsilon});
}

Tensor clipped_by(Call call, std::string_view option, const Tensor& x) {
  const double limit = call.real(option);
  return limit > 0 ? clip(x, -limit, limit) : x;
}

Values lite_lstm(Call call) {
  std::vector gates{forget_gate, cell_gate, output_gate};
  if (call.has(input_gate.kernel)) gates.push_back(input_gate);
  const std::int64_t activation = call.integer("cell_activation");
  const auto step = [&](const Tensors& state, const Tensor& input) {
    const Tensor both = input + recurrent_product(call, state[0], transformed(gates, &GateInputs::recurrent_kernel));
    const Tensors sums = split(both, std::ssize(gates), -1);
    const auto gate = [&](std::size_t index, const Tensor& cell) {
      return gate_sum(call, gates[index], sums[index], cell);
    };
    const Tensor forget = sigmoid(gate(0, state[1]));
    const Tensor admit = gates.size() == 4 ? sigmoid(gate(3, state[1])) : 1 - forget;
    const Tensor mixed = forget * state[1] + admit * activated(gate(1, state[1]), activation);
    const Tensor cell = as_state_at(call, cell_state_input, clipped_by(call, "cell_clip", mixed));
    Tensor output = sigmoid(gate(2, cell)) * activated(cell, activation);
    if (call.has(projection_input)) {
      output = recurrent_product(call, output, {projection_input});
      if (call.has(projection_bias_input)) output += call.tensor(projection_bias_input);
      output = clipped_by(call, "proj_clip", output);
    }
    return Tensors{as_state_at(call, output_state_input, output), cell};
  };
  return run_recurrence(call, transformed(gates, &GateInputs::kernel), {output_state_input, cell_state_input}, step);
}

Names lacking_rnn_forms(const Config& /*options*/, const NodeTensors& tensors) {
  return tensors.quantized_input(0) != nullptr ? Names{"a quantized input"} : Names();
}

Names lacking_lstm_forms(const Config& options, const NodeTensors& tensors) {
  const auto activation = static_cast<FusedActivation>(options.at("cell_activation").as_integer());
  Names forms;
  // The interpreter then makes its output of a buffer that it has not written.
  if (activation == FusedActivation::none) forms.emplace_back("no activation");
  const StoredTensor* const x = tensors.quantized_input(0);
  if (x == nullptr) return forms;
  if (x->type != ElementType::int8) forms.push_back(fmt::format("an input of {}", to_string(x->type)));
  if (activation != FusedActivation::tanh) forms.emplace_back("a quantized input and an activation other than tanh");
  if (projection_input < tensors.inputs.size() && tensors.inputs[projection_input])
    forms.emplace_back("a quantized input and a projection");
  return forms;
}

}  // namespace

Operators recurrent_operators() {
  const Option activation = with_tanh("cell_activation");
  const Option time_major = flag_option("time_major");
  const Option cell_clip = real_option("cell_clip");
  const Option proj_clip = real_option("proj_clip");
  const auto rnn = [](std::string_view type, const Options& options) {
    return Operator{type, "", Arithmetic::real, options, lite_rnn, "....f", false, {4}, false, lacking_rnn_forms};
  };
  const auto lstm = [](std::string_view type, const Options& options) {
    return Operator{type,
                    "",
                    Arithmetic::real,
                    options,
                    lite_lstm,
                    "..................ff",
                    false,
                    {output_state_input, cell_state_input},
                    false,
                    lacking_lstm_forms};
  };
  return {
      rnn("RNN", {7, {activation, asymmetric_option}}),
      rnn("UNIDIRECTIONAL_SEQUENCE_RNN", {31, {time_major, activation, asymmetric_option}}),
      lstm("LSTM", {14, {activation, cell_clip, proj_clip, choice_option("kernel_type", 0), asymmetric_option}}),
      lstm("UNIDIRECTIONAL_SEQUENCE_LSTM", {71,
                                            {activation, cell_clip, proj_clip, time_major, asymmetric_option,
                                             choice_option("diagonal_recurrent_tensors", 0)}}),
  };
}

}  // namespace tinyml::detail::tflite
