// Runs a plan on tensors: binds its inputs and weights, makes its results, and assigns its variables.
#pragma once
#include "graph/plan/plan.hpp"
#include "platform/fork.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::detail {

/// Those behind its derived weights too. One may be listed twice.
[[nodiscard]] PooledVector<Variable> variables_read_by(const Plan& plan);

/// `inputs` have the signature that was traced. Any number of threads may run one plan.
[[nodiscard]] GraphFunction::Results run_plan(const Plan& plan, TensorSpan inputs);
/// The same. It releases `preparing` once it has the weights, so that a `fork` need not wait for the kernels.
[[nodiscard]] GraphFunction::Results run_plan(const Plan& plan, TensorSpan inputs, ForkGuard& preparing);

}  // namespace tinyml::detail
