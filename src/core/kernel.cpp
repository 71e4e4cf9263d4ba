#include "core/kernel.hpp"

#include "core/error_scope.hpp"
#include "platform/fork.hpp"
#include "tinyml/core/detail/modes.hpp"

namespace tinyml::detail {

Kernel reference_kernel(const Op& op) {
  return {.name = reference_name, .tuned = false, .run = [&op](const KernelCall& call) {
            op.reference({.inputs = call.inputs, .outputs = call.outputs});
          }};
}

Kernel own_kernel(const Op& op, SpecSpan inputs, Workers workers) {
  if (!op.has_kernel(inputs)) return reference_kernel(op);
  std::uint64_t overwrites = 0;
  for (std::size_t i = 0; i < inputs.size() && i < 63; ++i) overwrites |= std::uint64_t{op.can_overwrite(i)} << i;
  return {.name = op.name(),
          .scratch_bytes = op.scratch_bytes(inputs, workers),
          .overwrites = overwrites,
          .strided_inputs = op.traits().strided_inputs,
          .run = [&op](const KernelCall& call) { op.run(call); }};
}

void run_step(const Kernel& kernel, const KernelCall& call, const NodeInfo* node, StepContext& context) {
  std::optional<ErrorScope> scope;
  if (node != nullptr) scope.emplace(node);
  if (kernel.tuned) {
    if (!context.flush) context.flush.emplace();
    return kernel.run(call, context);
  }
  context.flush.reset();
  const ForkGuard fork_guard;   // A reference may take locks.
  const EagerScope unrecorded;  // The ops that it calls are part of its own time and memory.
  kernel.run(call, context);
}

}  // namespace tinyml::detail
