// Walks from a tensor to an input. A layer keeps its rows, and an op's rule for shapes says what it does to them.
#include "io/keras/ops/open_rows.hpp"

#include <algorithm>

#include "layers/base/symbolic.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail::keras {
namespace {

// Every number up to 16 divides it, so most reshapes can take it.
constexpr std::int64_t sample_rows = 720720;

TensorSpec operand_spec(const SymbolicOperand& operand) {
  if (operand.node != nullptr) return operand.node->outputs[operand.output];
  return operand.variable.defined() ? operand.variable.spec() : operand.constant.spec();
}

bool has_open_rows(const SymbolicOperand& operand) {
  const Shape shape = operand_spec(operand).shape;
  return !shape.empty() && shape.front() == open_dim;
}

std::int64_t rows_after(const SymbolicOperand& result, std::int64_t rows) {
  TensorSpecs inputs;
  for (const SymbolicOperand& operand : result.node->operands) {
    inputs.push_back(operand_spec(operand));
    if (has_open_rows(operand)) inputs.back().shape[0] = rows;
  }
  try {
    return infer_with_open_sizes(*result.node->op, inputs)[result.output].shape.front();
  } catch (const ShapeError&) {
    return open_dim;
  }
}

}  // namespace

std::optional<double> rows_per_sample(const Tensor& x) {
  double factor = 1;
  for (SymbolicOperand at = operand_of(x); has_open_rows(at);) {
    const std::vector<SymbolicOperand>& operands = at.node->operands;
    if (operands.empty()) return factor;
    LoadBudget::spend_steps();
    const auto source = std::ranges::find_if(operands, has_open_rows);
    if (source == operands.end()) break;
    if (at.node->op != nullptr) {
      const std::int64_t rows = rows_after(at, sample_rows);
      if (rows <= 0 || rows_after(at, 2 * sample_rows) != 2 * rows) break;
      if (rows != sample_rows && std::ranges::count_if(operands, has_open_rows) > 1) break;
      factor *= static_cast<double>(rows) / static_cast<double>(sample_rows);
    }
    at = SymbolicOperand(*source);
  }
  return std::nullopt;
}

}  // namespace tinyml::detail::keras
