// Functions that are a few cheap steps. A graph fuses the steps, and its passes and exporters know them. An eager call
// would go through memory once for each step, so it takes a row of the table that does them all.
#pragma once
#include <initializer_list>

#include "ops/elementwise/elementwise_function.hpp"
#include "tinyml/ops/operand.hpp"

namespace tinyml::detail {

/// The first operand is the tensor, and the others are the function's parameters.
using Steps = Tensor(const Operand* operands, const CallSite& site);

Steps clip_steps;
Steps nan_to_num_steps;
Steps hard_sigmoid_steps;
Steps hard_silu_steps;
Steps sparse_sigmoid_steps;
Steps hard_shrink_steps;
Steps soft_shrink_steps;
Steps threshold_steps;

/// Applies the row of `function`, or `steps` if a graph, a model or a gradient may be made of them.
[[nodiscard]] Tensor shortcut_or(ElementFunction function, Steps& steps, std::initializer_list<Operand> operands,
                                 const CallSite& site);

/// As the decomposition of a row.
template <Steps& Function>
[[nodiscard]] Tensor in_steps(TensorSpan x) {
  return Function(std::vector<Operand>(x.begin(), x.end()).data(), {});
}

}  // namespace tinyml::detail
