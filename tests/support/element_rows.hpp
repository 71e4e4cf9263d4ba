// Calls the rows of the table of elementwise functions, whichever there are.
#pragma once
#include <vector>

#include "ops/elementwise/elementwise_op.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"

namespace tinyml::testing {

/// The rows whose functions take operands of this dtype.
inline std::vector<const detail::ElementRow*> rows_that_take(DType dtype) {
  using enum detail::ElementRow::Takes;
  const detail::ElementRow::Takes wanted = dtype == DType::boolean ? booleans : numbers;
  std::vector<const detail::ElementRow*> rows;
  for (const detail::ElementRow& row : detail::element_table) {
    if (row.takes == anything || row.takes == wanted || (row.takes == reals && is_floating(dtype)) ||
        (row.takes == integers && is_integer(dtype)))
      rows.push_back(&row);
  }
  return rows;
}

/// As many of `a` and `b` as the function takes. `where` gets a condition ahead of them, and other functions of
/// three the size of `b` after them.
inline Tensors operands_for(const detail::ElementRow& row, const Tensor& a, const Tensor& b) {
  if (row.function == detail::ElementFunction::where) return {less(a, b), a, b};
  return row.formula.arity == 1 ? Tensors{a} : row.formula.arity == 2 ? Tensors{a, b} : Tensors{a, b, abs(b)};
}

}  // namespace tinyml::testing
