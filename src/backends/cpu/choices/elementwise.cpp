// The kernels of elementwise functions, random draws and the optimizers' updates.
#include "backends/cpu/choices/elementwise.hpp"
#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/elementwise/dropout.hpp"
#include "backends/cpu/kernels/elementwise/updates.hpp"
#include "core/strided.hpp"
#include "ops/elementwise/update_ops.hpp"
#include "ops/random/random_ops.hpp"

namespace tinyml::detail::cpu {
namespace {

Kernel choose_elementwise(const Elementwise& op, SpecSpan inputs, Workers /*workers*/) {
  const auto kernel = [](std::string_view name, const auto& run) {
    return Kernel{.name = name, .overwrites = Kernel::any_input, .strided_inputs = true, .run = run};
  };
  std::array<std::uint8_t, 3> arguments{};
  for (std::size_t i = 0; i < inputs.size() && i < arguments.size(); ++i) arguments[i] = static_cast<std::uint8_t>(i);
  if (std::optional<kernels::Instruction> instruction = instruction_for(op, inputs.back().dtype, arguments)) {
    instruction->result = static_cast<std::uint8_t>(inputs.size());
    instruction->output = 0;
    return kernel("elementwise", [only = *instruction](const KernelCall& call) {
      kernels::run_program({&only, 1}, call.inputs, call.outputs, call.workers);
    });
  }
  if (op.function == ElementFunction::cast) {
    return kernel("cast",
                  [op](const KernelCall& call) { copy_elements(call.input(), op.cast_to, call.output().pointer); });
  }
  return kernel("scalar_elementwise", [op](const KernelCall& call) {
    kernels::run_scalar(op.function, call.inputs, call.output(), call.workers);
  });
}

Kernel choose_uniform(const RandomUniform& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  if (op.spec.dtype != DType::float32)
    return {.name = reference_name, .tuned = false, .run = [&op](const KernelCall& call) { op.reference(call); }};
  const auto run = [&op](const KernelCall& call) {
    float* const draws = output_floats(call);
    kernels::random_uniform(stream_of(call.input()), draws, op.spec.size(), call.workers);
    if (op.minval == 0 && op.maxval == 1) return;
    call.workers.for_ranges(op.spec.size(), 0.5,
                            [&](IndexRange part) { op.stretch(std::span(draws + part.begin, draws + part.end)); });
  };
  return {.name = "threefry", .run = run};
}

Kernel choose_dropout(const DropoutOp& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [op](const KernelCall& call) {
    const TensorView& x = call.input();
    const std::int64_t first =
        call.inputs.size() == 3 ? *call.input(2).data<std::int64_t>() * (x.size() / x.shape()[0]) : 0;
    kernels::dropout({stream_of(call.input(1)), op.rate}, first, x.data<float>(), output_floats(call), x.size(),
                     call.workers);
  };
  return {.name = "dropout", .overwrites = 1, .run = run};
}

kernels::UpdateArrays update_arrays(const KernelCall& call) {
  return {.count = call.input().size(),
          .rate = *call.inputs.back().data<float>(),
          .weight = input_floats(call, 0),
          .gradient = input_floats(call, 1),
          .new_weight = output_floats(call)};
}

Kernel choose_sgd(const SgdUpdate& /*op*/, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [](const KernelCall& call) { kernels::sgd_update(update_arrays(call), call.workers); };
  return {.name = "sgd_update", .overwrites = Kernel::any_input, .run = run};
}

Kernel choose_momentum(const ApplyMomentum& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [options = op.options](const KernelCall& call) {
    kernels::UpdateArrays arrays = update_arrays(call);
    arrays.velocity = input_floats(call, 2);
    arrays.new_velocity = output_floats(call, 1);
    kernels::momentum_update(arrays, options.momentum, options.nesterov, call.workers);
  };
  return {.name = "momentum_update", .overwrites = Kernel::any_input, .run = run};
}

Kernel choose_adam(const ApplyAdam& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  const auto run = [options = op.options](const KernelCall& call) {
    kernels::UpdateArrays arrays = update_arrays(call);
    arrays.momentum = input_floats(call, 2);
    arrays.velocity = input_floats(call, 3);
    arrays.new_momentum = output_floats(call, 1);
    arrays.new_velocity = output_floats(call, 2);
    kernels::adam_update(arrays, options.beta_1, options.beta_2, options.epsilon, call.workers);
  };
  return {.name = "adam_update", .overwrites = Kernel::any_input, .run = run};
}

}  // namespace

std::optional<kernels::Instruction> instruction_for(const Elementwise& op, DType input,
                                                    std::array<std::uint8_t, 3> arguments) {
  const bool is_cast = op.function == ElementFunction::cast;
  if (is_cast && op.cast_to == DType::float32) return kernels::Instruction{op.function, arguments};
  if (input != DType::float32 && input != DType::boolean) return std::nullopt;
  if (!is_cast) return kernels::Instruction{op.function, arguments};
  if (op.cast_to != DType::boolean) return std::nullopt;
  return kernels::Instruction{ElementFunction::logical_or, {arguments[0], arguments[0]}};
}

void add_elementwise_kernels(KernelTable& table) {
  table.add<Takes::anything, choose_elementwise, choose_uniform>();
  table.add<Takes::float32, choose_dropout, choose_sgd, choose_momentum, choose_adam>();
}

}  // namespace tinyml::detail::cpu
