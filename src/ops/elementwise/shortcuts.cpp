#include "ops/elementwise/shortcuts.hpp"

#include <algorithm>

#include "core/tensor_data.hpp"
#include "ops/elementwise/elementwise_table.hpp"
#include "ops/elementwise/promotion.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml::detail {
namespace {

Tensor operand_tensor(const Operand& x) { return x.as(x.promoted_with(DType::boolean)); }

/// A tape that starts later can still reach what was computed from a variable.
bool is_plain_value(const Operand& x) {
  if (x.is_number()) return true;
  const Tensor tensor = operand_tensor(x);
  return tensor.has_value() && TensorAccess::data(tensor).origin == nullptr;
}

double operand_number(const Operand& x) {
  const EagerScope untraced;
  return x.as(DType::float64).item<double>();
}

/// A number stays one, so that it takes the dtype of the tensor.
Operand negated(const Operand& x, const CallSite& site) {
  if (x.is_number()) return -operand_number(x);
  return negative(operand_tensor(x), site);
}

}  // namespace

Tensor clip_steps(const Operand* operands, const CallSite& site) {
  return minimum(maximum(operands[0], operands[1], site.unnamed()), operands[2], site);
}

Tensor nan_to_num_steps(const Operand* operands, const CallSite& site) {
  const CallSite step = site.unnamed();
  const Tensor x = operand_tensor(operands[0]);
  return where(isnan(x, step), operands[1], clip(x, negated(operands[2], step), operands[2], step), site);
}

Tensor hard_sigmoid_steps(const Operand* operands, const CallSite& site) {
  // The product is exact at both ends, and much faster than a quotient.
  return multiply(relu6(add(operands[0], 3.0, site.unnamed()), site.unnamed()), 1.0 / 6, site);
}

Tensor hard_silu_steps(const Operand* operands, const CallSite& site) {
  return multiply(operands[0], hard_sigmoid_steps(operands, site.unnamed()), site);
}

Tensor sparse_sigmoid_steps(const Operand* operands, const CallSite& site) {
  const CallSite step = site.unnamed();
  const Operand& x = operands[0];
  return where(greater_equal(x, 1, step), 1, multiply(relu(add(x, 1.0, step), step), 0.5, step), site);
}

Tensor hard_shrink_steps(const Operand* operands, const CallSite& site) {
  const Tensor x = operand_tensor(operands[0]);
  return where(less_equal(abs(x, site.unnamed()), operands[1], site.unnamed()), 0.0, x, site);
}

Tensor soft_shrink_steps(const Operand* operands, const CallSite& site) {
  const CallSite step = site.unnamed();
  return subtract(operands[0], clip(operands[0], negated(operands[1], step), operands[1], step), site);
}

Tensor threshold_steps(const Operand* operands, const CallSite& site) {
  return where(less_equal(operands[0], operands[1], site.unnamed()), operands[2], operands[0], site);
}

Tensor shortcut_or(ElementFunction function, Steps& steps, std::initializer_list<Operand> operands,
                   const CallSite& site) {
  const Operand& x = *operands.begin();
  const Modes& current = modes();
  if (current.tracer != nullptr || current.tape != nullptr || x.is_number() ||
      !std::ranges::all_of(operands, is_plain_value))
    return steps(operands.begin(), site);
  const DType dtype = x.promoted_with(DType::boolean);
  const auto widens = [&](const Operand& each) { return each.promoted_with(dtype) != dtype; };
  if (row_of(function).dtype_for(dtype) != dtype || std::ranges::any_of(operands, widens))
    return steps(operands.begin(), site);
  Tensors inputs;
  for (const Operand& each : operands) inputs.push_back(each.as(dtype, site.unnamed()));
  return elementwise(function, inputs, site);
}

}  // namespace tinyml::detail
