// The kernels of elementwise functions, random draws and the optimizers' updates.
#include "backends/cpu/choices/elementwise.hpp"
#include "backends/cpu/choices/kernel_table.hpp"
#include "backends/cpu/kernels/elementwise/dropout.hpp"
#include "backends/cpu/kernels/elementwise/typed_loops.hpp"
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
  const DType dtype = inputs.back().dtype;
  // A program would take these through float32, which is slower.
  const bool has_own_loop = (dtype != DType::float32 || op.function == ElementFunction::cast) &&
                            kernels::typed_loop(op, dtype).run != nullptr;
  std::array<std::uint8_t, 3> arguments{};
  for (std::size_t i = 0; i < inputs.size() && i < arguments.size(); ++i) arguments[i] = static_cast<std::uint8_t>(i);
  if (std::optional<kernels::Instruction> instruction = instruction_for(op, dtype, arguments);
      instruction && !has_own_loop) {
    instruction->result = static_cast<std::uint8_t>(inputs.size());
    instruction->output = 0;
    return kernel("elementwise", [only = *instruction](const KernelCall& call) {
      kernels::run_program({&only, 1}, call.inputs, call.outputs, call.workers);
    });
  }
  return kernel(op.function == ElementFunction::cast ? "cast"
                : has_own_loop                       ? "elementwise"
                                                     : "scalar_elementwise",
                [op](const KernelCall& call) { kernels::run_typed(op, call.inputs, call.output(), call.workers); });
}

void draw_doubles(const RandomUniform& op, const KernelCall& call) {
  const RandomWords stream = stream_of(call.input());
  double* const draws = call.output().data<double>();
  call.workers.for_ranges(op.spec.size(), 4, [&](IndexRange part) {
    for_wide_draws(stream, part.begin, part.end,
                   [&](std::int64_t i, std::uint64_t draw) { draws[i] = fraction_of(draw); });
    op.stretch(std::span(draws + part.begin, draws + part.end));
  });
}

Kernel choose_uniform(const RandomUniform& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  if (op.spec.dtype != DType::float32)
    return {.name = "threefry", .run = [&op](const KernelCall& call) { draw_doubles(op, call); }};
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

/// The inputs are the weight, its gradient, the slots and the rate. The last slot is the velocity.
template <typename T>
void run_update(const kernels::UpdateRule& rule, const KernelCall& call) {
  const std::size_t slots = call.outputs.size() - 1;
  kernels::update(rule,
                  kernels::UpdateArrays<T>{.count = call.input().size(),
                                           .rate = *call.inputs.back().data<T>(),
                                           .weight = call.input(0).data<T>(),
                                           .gradient = call.input(1).data<T>(),
                                           .momentum = slots == 2 ? call.input(2).data<T>() : nullptr,
                                           .velocity = slots > 0 ? call.input(1 + slots).data<T>() : nullptr,
                                           .new_weight = call.output().data<T>(),
                                           .new_momentum = slots == 2 ? call.output(1).data<T>() : nullptr,
                                           .new_velocity = slots > 0 ? call.output(slots).data<T>() : nullptr},
                  call.workers);
}

Kernel update_kernel(std::string_view name, const kernels::UpdateRule& rule) {
  const auto run = [rule](const KernelCall& call) {
    call.input().dtype() == DType::float32 ? run_update<float>(rule, call) : run_update<double>(rule, call);
  };
  return {.name = name, .overwrites = Kernel::any_input, .run = run};
}

Kernel choose_sgd(const SgdUpdate& /*op*/, SpecSpan /*inputs*/, Workers /*workers*/) {
  return update_kernel("sgd_update", {});
}

Kernel choose_momentum(const ApplyMomentum& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  return update_kernel("momentum_update", {.momentum = op.options.momentum, .nesterov = op.options.nesterov});
}

Kernel choose_adam(const ApplyAdam& op, SpecSpan /*inputs*/, Workers /*workers*/) {
  return update_kernel("adam_update",
                       {.beta_1 = op.options.beta_1, .beta_2 = op.options.beta_2, .epsilon = op.options.epsilon});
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
  table.add<Takes::anything, choose_elementwise, choose_uniform, choose_sgd, choose_momentum, choose_adam>();
  table.add<Takes::float32, choose_dropout>();
}

}  // namespace tinyml::detail::cpu
