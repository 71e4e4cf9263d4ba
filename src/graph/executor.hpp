// Runs a plan.
#pragma once
#include "graph/plan.hpp"

namespace tinyml::detail {

/// `inputs` have the signature that was traced. Any number of threads may run one plan.
[[nodiscard]] TensorList run_plan(const Plan& plan, TensorSpan inputs);

}  // namespace tinyml::detail
