// Transposes and reshapes of an imported graph's values give the plain ops' elements, and move as few as they can.
#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "io/op_graph/value.hpp"
#include "support/matchers.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {

using detail::op_graph::Value;

TEST_CASE("any chain of transposes and reshapes keeps the elements", "[op_graph]") {
  std::mt19937 random(GENERATE(range(0U, 200U)));
  const auto random_shape = [&] {
    Shape shape = Shape::filled(static_cast<int>(2 + random() % 3), 1);
    for (const int factor : {2, 2, 3, 3, 5}) shape[static_cast<int>(random() % 12) % shape.rank()] *= factor;
    return shape;
  };
  Tensor expected = reshape(arange(180), random_shape());
  Value value = expected;
  for (int step = 0; step < 8; ++step) {
    if (random() % 2 == 0) {
      Axes order = detail::op_graph::all_axes(value.rank());
      std::shuffle(order.begin(), order.end(), random);
      value = value.transposed(order);
      expected = transpose(expected, order);
    } else {
      value = value.reshaped(random_shape());
      expected = reshape(expected, value.shape());
    }
    REQUIRE_THAT(value.tensor(), AllClose(expected));
    REQUIRE_THAT(value.with_rows_apart().reshaped(value.shape()).tensor(), AllClose(expected));
  }
}

TEST_CASE("axes that are merged and parted again stay where they were", "[op_graph]") {
  const Tensor x = reshape(arange(120), {2, 3, 20});
  const Value time_first = Value(x).transposed({1, 0, 2});
  const Value heads = time_first.reshaped({3, 2 * 4, 5}).transposed({1, 0, 2}).reshaped({2, 4, 3, 5});
  CHECK(heads.stored().shape() == Shape{2, 3, 4, 5});
  CHECK(heads.stored().view().pointer == x.view().pointer);
  const Value rows = heads.transposed({2, 0, 1, 3}).reshaped({6, 20}).with_rows_apart();
  CHECK(rows.shape() == Shape{3, 2, 20});
  CHECK(rows.stored().view().pointer == x.view().pointer);
}

}  // namespace tinyml::testing
