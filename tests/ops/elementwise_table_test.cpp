// What must hold for every row of the table of elementwise functions.
#include <catch2/catch.hpp>
#include <limits>
#include <set>

#include "support/check_op.hpp"
#include "support/element_rows.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

using detail::ElementRow;

TEST_CASE("each row of an elementwise function is complete", "[elementwise]") {
  std::set<std::string_view> names;
  for (const ElementRow& row : detail::element_table) {
    CAPTURE(row.name);
    CHECK(&detail::row_of(row.function) == &row);
    CHECK(names.insert(row.name).second);
    CHECK((row.formula.whole != nullptr) == (row.takes != ElementRow::Takes::reals));
    CHECK((row.gradients != decltype(row.gradients){}) == (row.gives == ElementRow::Gives::values));
    if (row.call.unary != nullptr) CHECK(row.formula.arity == 1);
    if (row.call.binary != nullptr) CHECK(row.formula.arity == 2);
  }
}

TEST_CASE("each elementwise function has a kernel and a gradient that agree with its formula", "[elementwise]") {
  for (const ElementRow* row : rows_that_take(DType::float32)) {
    if (row->function == detail::ElementFunction::cast) continue;  // It would round the finite differences.
    CAPTURE(row->name);
    // These are inside the domain of each function, and away from its kinks and steps.
    const double shift = row->function == detail::ElementFunction::arccosh ? 1 : 0;
    const auto call = [&](const Tensor& a, const Tensor& b) {
      return detail::elementwise(row->function, operands_for(*row, a, b));
    };
    check_op(call, {uniform_data({19}, 1, shift + 0.65, shift + 0.85), uniform_data({19}, 2, 0.45, 0.6)},
             {.gradient = row->gives == ElementRow::Gives::values});
  }
}

TEST_CASE("the decomposition of each elementwise function gives its values, at the edges too", "[decomposition]") {
  constexpr double inf = std::numeric_limits<double>::infinity();
  const DType dtype =
      GENERATE(DType::boolean, DType::uint8, DType::int32, DType::int64, DType::float32, DType::float64);
  const Tensor sizes = tensor({0.0, 1e-20, 1e-3, 0.1, 0.5, 0.999, 1.0, 3.0, 7.0, 90.0, 3e38, inf});
  const Tensor edges = cast(concatenate({sizes, -sizes, sizes * 0}), dtype);
  for (const ElementRow* row : rows_that_take(dtype)) {
    CAPTURE(row->name, dtype);
    // A slope that is right to an absolute error cannot be held to a relative one after a huge factor.
    const Tensor first = row->name.ends_with("Grad") ? clip(edges, -3, 3) : edges;
    const Tensors operands = operands_for(*row, expand_dims(first, 1), edges);
    const Tensors parts = detail::Elementwise{row->function}.decompose(operands);
    if (!parts.empty()) CHECK_THAT(parts.front(), AllClose(detail::elementwise(row->function, operands), 1e-6));
  }
}

}  // namespace
}  // namespace tinyml::testing
