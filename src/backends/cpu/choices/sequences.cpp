// The kernels of attention and of the recurrent cells.
#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/attention/attention.hpp"
#include "backends/cpu/kernels/recurrent/recurrent.hpp"
#include "core/strided.hpp"
#include "ops/nn/attention_op.hpp"
#include "ops/nn/recurrent_ops.hpp"

namespace tinyml::detail::cpu {
namespace {

AttentionProblem attention_problem(const AttentionAttributes& op, const KernelCall& call) {
  AttentionProblem problem = op.problem(call);
  problem.query = input_floats(call, 0);
  problem.key = input_floats(call, 1);
  problem.value = input_floats(call, 2);
  return problem;
}

std::int64_t attention_scratch(SpecSpan inputs, bool gradient, Workers workers) {
  return bytes_of_floats(
      kernels::attention_scratch_floats(attention_sizes(inputs[0].shape, inputs[2].shape), gradient, workers));
}

kernels::AttentionResults attention_results(const KernelCall& call) {
  return {output_floats(call, 0), output_floats(call, 1), output_floats(call, 2)};
}

Kernel single_query_kernel(const Attention& op, const AttentionSizes& sizes, Workers workers) {
  const auto run = [&op](const KernelCall& call) {
    kernels::StridedAttention problem{attention_problem(op, call), call.input(0).strides, call.input(1).strides,
                                      call.input(2).strides};
    if (op.masked) {
      problem.mask_strides = broadcast_strides(call.input(3).shape(), call.input(3).strides,
                                               {problem.sizes.batch, problem.sizes.heads, 1, problem.sizes.keys});
    }
    kernels::single_query_attention(problem, attention_results(call), scratch_floats(call), call.workers);
  };
  return {.name = "attention",
          .scratch_bytes = bytes_of_floats(kernels::single_query_scratch_floats(sizes, workers)),
          .strided_inputs = true,
          .run = run,
          .method = "one query"};
}

Kernel choose_attention(const Attention& op, SpecSpan inputs, Workers workers) {
  if (op.has_single_query(inputs[0].shape))
    return single_query_kernel(op, attention_sizes(inputs[0].shape, inputs[2].shape), workers);
  const auto run = [&op](const KernelCall& call) {
    kernels::attention(attention_problem(op, call), attention_results(call), scratch_floats(call), call.workers);
  };
  return {.name = "attention", .scratch_bytes = attention_scratch(inputs, false, workers), .run = run};
}

Kernel choose_attention_gradient(const AttentionGrad& op, SpecSpan inputs, Workers workers) {
  const auto run = [&op](const KernelCall& call) {
    const auto saved = [&](std::size_t index) { return input_floats(call, op.shared_inputs() + index); };
    const kernels::AttentionGradients gradients{
        saved(0), saved(1), saved(2), saved(3), output_floats(call, 0), output_floats(call, 1), output_floats(call, 2)};
    kernels::attention_gradient(attention_problem(op, call), gradients, scratch_floats(call), call.workers);
  };
  return {.name = "attention", .scratch_bytes = attention_scratch(inputs, true, workers), .run = run};
}

/// One direction's operands among `views`, which are the op's inputs or their gradients.
template <typename T, typename View>
kernels::RecurrentOperands<T> recurrent_operands(const Recurrent& op, std::span<const View> views,
                                                 std::size_t direction) {
  const auto data = [&](std::size_t index) { return views[index].template data<float>(); };
  const std::size_t first = op.kernel_input(direction);
  const std::size_t state = op.state_input(direction);
  return {.kernel = data(first),
          .recurrent_kernel = data(first + 1),
          .bias = op.has_bias ? data(first + 2) : nullptr,
          .h = op.has_state ? data(state) : nullptr,
          .c = op.has_state && op.states() == 2 ? data(state + 1) : nullptr};
}

kernels::RecurrentProblem recurrent_problem(const Recurrent& op, const KernelCall& call) {
  kernels::RecurrentProblem problem{.shape = op.shape_of(call.input(0).shape(), call.input(2).shape()),
                                    .x = input_floats(call, 0),
                                    .mask = op.has_mask ? call.input(op.mask_input()).data<bool>() : nullptr,
                                    .return_sequences = op.return_sequences,
                                    .zero_output_for_mask = op.zero_output_for_mask};
  for (std::size_t d = 0; d < op.directions; ++d) {
    problem.directions[d] = {.operands = recurrent_operands<const float>(op, call.inputs, d),
                             .scale = op.has_scale ? input_floats(call, op.scale_input(d)) : nullptr,
                             .reverse = op.reverse[d]};
  }
  return problem;
}

Kernel choose_recurrent(const Recurrent& op, SpecSpan inputs, Workers workers) {
  const auto run = [&op](const KernelCall& call) {
    kernels::RecurrentOutputs outputs{.output = output_floats(call),
                                      .kept = op.keeps ? output_floats(call, op.kept_output()) : nullptr};
    for (std::size_t d = 0; d < op.directions; ++d) {
      const std::size_t state = op.state_output(d);
      outputs.state[d] = {output_floats(call, state), op.states() == 2 ? output_floats(call, state + 1) : nullptr};
    }
    kernels::recurrent_forward(recurrent_problem(op, call), outputs, scratch_floats(call), call.workers);
  };
  const std::int64_t floats = kernels::recurrent_scratch_floats(op.shape_of(inputs[0].shape, inputs[2].shape), workers);
  return {.name = "recurrent", .scratch_bytes = bytes_of_floats(floats), .run = run};
}

Kernel choose_recurrent_gradient(const RecurrentGrad& op, SpecSpan inputs, Workers workers) {
  const auto run = [&op](const KernelCall& call) {
    const Recurrent& forward = op.forward;
    kernels::RecurrentGradients gradients{.kept = input_floats(call, op.kept_input()),
                                          .output = input_floats(call, op.gradient_input(0)),
                                          .x = op.wants_x ? output_floats(call) : nullptr};
    for (std::size_t d = 0; d < forward.directions; ++d) {
      const std::size_t state = op.gradient_input(forward.state_output(d));
      gradients.state[d] = {input_floats(call, state), forward.states() == 2 ? input_floats(call, state + 1) : nullptr};
      gradients.operands[d] = recurrent_operands<float>(forward, call.outputs, d);
      if (!op.wants_weights) gradients.operands[d].kernel = nullptr;
    }
    kernels::recurrent_backward(recurrent_problem(forward, call), gradients, scratch_floats(call), call.workers);
  };
  const RecurrentShape shape = op.forward.shape_of(inputs[0].shape, inputs[2].shape);
  return {.name = "recurrent",
          .scratch_bytes = bytes_of_floats(kernels::recurrent_gradient_scratch_floats(shape, workers)),
          .run = run};
}

}  // namespace

void add_sequence_kernels(KernelTable& table) {
  table.add<Takes::float32, choose_attention, choose_attention_gradient>();
  // These tell an operand that is not there by a null pointer, which an empty tensor may have too.
  table.add<Takes::some_float32, choose_recurrent, choose_recurrent_gradient>();
}

}  // namespace tinyml::detail::cpu
