// Matrix products.
#include "io/onnx/rules/rules.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

/// Whether it is stored as rows over several axes, in any order. Against one matrix, that order does not matter.
bool is_stack_of_rows(const Value& value) { return value.rank() > 2 && value.stored_axis(-1) == value.rank() - 1; }

Values lower_matmul(const NodeCall& call) {
  const Value& a = call.value(0);
  if (is_stack_of_rows(a) && call.value(1).rank() == 2) return a.like(matmul(a.stored(), call.tensor(1)));
  return matmul(a.tensor(), call.tensor(1));
}

Values lower_gemm(const NodeCall& call) {
  const auto matrix = [&](std::size_t input, std::string_view transposes) {
    return call.value(input).transposed(call.flag(transposes) ? Axes{1, 0} : Axes{0, 1}).tensor();
  };
  const auto scaled = [&](const Tensor& x, std::string_view factor) {
    return call.real(factor, 1) == 1 ? x : cast(x * call.real(factor), x.dtype());
  };
  const auto product_with = [&](const Tensor& a) {
    const Tensor product = scaled(matmul(a, matrix(1, "transB")), "alpha");
    return call.has(2) && call.real("beta", 1) != 0 ? product + scaled(call.tensor(2), "beta") : product;
  };
  // If all rows get the same addend, their order does not matter.
  const Value rows = call.value(0).with_rows_apart();
  if (call.value(0).rank() != 2 || !is_stack_of_rows(rows) || call.flag("transA") ||
      (call.has(2) && call.value(2).rank() > 1)) {
    return product_with(matrix(0, "transA"));
  }
  const Value result = rows.like(product_with(rows.stored()));
  return result.reshaped({call.value(0).dim(0), result.dim(-1)});
}

Values lower_einsum(const NodeCall& call) {
  const Tensors operands = call.tensors();
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  return cast(einsum(equation, operands), call.value().dtype());
}

}  // namespace

OpRules product_rules() {
  const OpRules rules{
      {"Det", [](const NodeCall& call) -> Values { return linalg::det(call.tensor()); }},
      {"Einsum", lower_einsum, "equation"},
      {"Gemm", lower_gemm, "alpha beta transA transB"},
      {"MatMul", lower_matmul},
  };
  return keeping_sizes_open(rules, "Det");
}

}  // namespace tinyml::detail::onnx
