// `unique`, as NumPy has it.
#include "tinyml/ops/unique.hpp"

#include <cmath>

#include "support/matchers.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {

TEST_CASE("unique sorts its values or keeps their order, and takes all NaNs for one", "[unique]") {
  const Tensor x = tensor({2.0F, NAN, 1.0F, 2.0F, NAN, -3.0F}, {2, 3});
  const Unique sorted = unique(x);
  CHECK_THAT(sorted.values, AllClose({4}, {-3, 1, 2, NAN}));
  CHECK_THAT(sorted.indices, AllClose(tensor({5, 2, 0, 1})));
  CHECK_THAT(sorted.inverse, AllClose(tensor({2, 3, 1, 2, 3, 0})));
  CHECK_THAT(sorted.counts, AllClose(tensor({1, 1, 2, 2})));
  const Unique in_order = unique(x, {.sorted = false});
  CHECK_THAT(in_order.values, AllClose({4}, {2, NAN, 1, -3}));
  CHECK_THAT(in_order.inverse, AllClose(tensor({0, 1, 2, 0, 1, 3})));
  CHECK(unique(zeros({0, 3})).values.shape() == Shape{0});
  CHECK(unique(tensor({std::int64_t{1} << 60, (std::int64_t{1} << 60) + 1})).values.size() == 2);
}

TEST_CASE("unique compares the slices along an axis", "[unique]") {
  const Unique columns = unique(tensor({1, 0, 1, 1, 5, 7, 4, 5}, {2, 4}), {.axis = -1});
  CHECK_THAT(columns.values, AllClose(tensor({0, 1, 1, 7, 4, 5}, {2, 3})));
  CHECK_THAT(columns.counts, AllClose(tensor({1, 1, 2})));
}

TEST_CASE("unique sends gradients to the first of equal entries, and cannot be traced", "[unique]") {
  const auto energy = [](const Tensor& x) { return sum(square(unique(x).values)); };
  CHECK_THAT(grad(energy)(tensor({3.0F, 1.0F, 3.0F})), AllClose({3}, {6, 2, 0}));
  CHECK_ERROR(function(energy)(ones({3})), TraceError, "unique", "depend on the elements");
}

}  // namespace tinyml::testing
