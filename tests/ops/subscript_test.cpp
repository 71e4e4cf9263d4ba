// NumPy's indexing, and the assignment of variables in whole and in part. Known values are NumPy's.
#include "tinyml/ops/subscript.hpp"

#include "support/op_models.hpp"

namespace tinyml::testing {
namespace {

Tensor counted_cube() { return reshape(arange(24, DType::float32), {2, 3, 4}); }

TEST_CASE("integers, slices, new axes and an ellipsis give views", "[subscript]") {
  const Tensor x = counted_cube();
  CHECK_THAT((x[{1, -1, 2}]), AllClose({}, {22}));
  CHECK_THAT((x[{ellipsis, 1, Slice{.step = -2}}]), AllClose({2, 2}, {7, 5, 19, 17}));
  CHECK(x[{newaxis, 0, Slice{1}, newaxis}].shape() == Shape{1, 2, 1, 4});
  CHECK(x[{1, Slice{1}}].view().pointer == x.view().data<float>() + 16);
  CHECK(x[Slice{5, 9}].shape() == Shape{0, 3, 4});
}

TEST_CASE("a new axis or an ellipsis needs no braces on its own", "[subscript]") {
  const Variable v(counted_cube());
  CHECK(counted_cube()[newaxis].shape() == Shape{1, 2, 3, 4});
  CHECK(v[0][newaxis].spec() == TensorSpec{DType::float32, {1, 3, 4}});
  CHECK(v[newaxis].rank() == 4);
  CHECK(v[1].dim(-1) == 4);
  CHECK(v[1].size() == 12);
  v[ellipsis] = 1;
  CHECK_THAT(v.value(), AllClose(ones({2, 3, 4})));
}

TEST_CASE("tensors of indices broadcast, and their axes come first unless they stand together", "[subscript]") {
  const Tensor x = counted_cube();
  const Tensor pair = tensor({1, -2});
  CHECK_THAT((x[{Slice{}, pair, pair}]), AllClose({2, 2}, {5, 6, 17, 18}));
  CHECK_THAT((x[{pair, Slice{}, pair}]), AllClose({2, 3}, {13, 17, 21, 2, 6, 10}));
  CHECK_THAT((x[{1, Slice{}, pair}]), AllClose({2, 3}, {13, 17, 21, 14, 18, 22}));
  CHECK_THAT((x[{0, tensor({{0}, {2}}), pair}]), AllClose({2, 2}, {1, 2, 9, 10}));
}

TEST_CASE("a mask picks the entries of as many axes as it has", "[subscript]") {
  const Tensor x = counted_cube();
  const Tensor rows = tensor({{true, false, false}, {false, false, true}});
  CHECK_THAT(x[x % 10 == 1], AllClose({3}, {1, 11, 21}));
  CHECK_THAT(x[(x < 2) | ~(x < 23)], AllClose({3}, {0, 1, 23}));
  CHECK_THAT(x[rows], AllClose({2, 4}, {0, 1, 2, 3, 20, 21, 22, 23}));
  CHECK_THAT((x[{rows, tensor({3, 0})}]), AllClose({2}, {3, 20}));
  CHECK_THAT((x[{Slice{}, rows[1], 0}]), AllClose({2, 1}, {8, 20}));
  CHECK(x[x < 0].shape() == Shape{0});
  CHECK(x[scalar(true)].shape() == Shape{1, 2, 3, 4});
}

TEST_CASE("an update writes the elements that the same subscripts read, with gradients for both", "[subscript]") {
  const Tensor pair = tensor({1, -2});
  const Tensor rows = tensor({{true, false, true}, {false, false, true}});
  const std::vector<Subscripts> all{{1},
                                    {-1, 2},
                                    {Slice{}, -1},
                                    {newaxis, 0, Slice{.step = -2}},
                                    {ellipsis},
                                    {ellipsis, newaxis, 3},
                                    {pair},
                                    {pair, Slice{1}, pair},
                                    {0, Slice{}, pair},
                                    {rows},
                                    {rows, 1},
                                    {Slice{}, counted_cube()[0] > 6},
                                    {0, newaxis, rows[0]},
                                    {scalar(true)}};
  const std::size_t chosen = GENERATE_COPY(range<std::size_t>(0, all.size()));
  CAPTURE(chosen);
  const Subscripts& subscripts = all[chosen];
  const Tensor x = counted_cube();
  const Tensor places = index_select(x, subscripts);
  const Shape last_axis = places.shape().slice(-1);
  for (const Shape& shape : {places.shape(), Shape{}, last_axis, concatenate(Shape{1}, places.shape())}) {
    const Tensor updates = uniform_data(shape, 3);
    const Tensor spread = shape.rank() > places.rank() ? updates : broadcast_to(updates, places.shape());
    const Tensor expected = scatter_update(flatten(x), cast(flatten(places), DType::int32), flatten(spread));
    CHECK_THAT(index_update(x, subscripts, updates), AllClose(reshape(expected, x.shape())));
  }
  check_op(
      [&](const Tensor& a, const Tensor& b) { return index_update(a, subscripts, index_select(a, subscripts) * b); },
      {uniform_data(x.shape()), uniform_data(last_axis, 2)});
}

TEST_CASE("bad subscripts are refused", "[subscript]") {
  const Tensor x = counted_cube();
  CHECK_ERROR((x[{0, 0, 0, 0}]), IndexError, "4 axes", "[2, 3, 4]");
  CHECK_ERROR((x[{0, 3}]), IndexError, "3", "axis 1");
  CHECK_ERROR((x[{tensor({0}), tensor({3})}]), IndexError, "3");
  CHECK_ERROR((x[{ellipsis, ellipsis}]), IndexError, "ellipsis");
  CHECK_ERROR(x[tensor({true})], IndexError, "mask", "[2]", "[1]");
  CHECK_ERROR((x[{0, tensor({0.0F})}]), TypeError, "float32");
  CHECK_ERROR((x[{tensor({0, 1}), tensor({0, 1, 2})}]), ShapeError, "index", "[2]", "[3]");
  CHECK_ERROR(index_update(x, {x > 20}, ones({2})), ShapeError, "[2]", "[3]");
  CHECK_ERROR(index_update(x, {2}, 0), IndexError, "2");
}

TEST_CASE("operators assign a variable or its parts, eagerly and in a graph", "[subscript]") {
  const Variable v(tensor<float>({{1, -2, 3}, {-4, 5, -6}}));
  const auto change = [&](const Tensor& ids) {
    v -= 1;
    v *= tensor({2.0});  // The variable keeps its dtype.
    v[v < -8] = 7;
    v[v > 7] /= 4;
    v[0][ids] += 10;
    v[{Slice{}, 1}] = v[{Slice{}, 0}];
    v[-1] %= 4;
    return v[1] + 0;
  };
  const Tensor ids = tensor({0, 0});
  CHECK_THAT(GENERATE(false, true) ? function(change)(ids) : change(ids), AllClose({3}, {3, 3, 3}));
  CHECK_THAT(v.value(), AllClose({2, 3}, {10, 10, 4, 3, 3, 3}));
  CHECK(v[0][2].item<int>() == 4);
  STATIC_REQUIRE_FALSE(std::is_assignable_v<VariablePart&, Tensor>);
}

TEST_CASE("a refused assignment leaves the variable as it was", "[subscript]") {
  const Variable counts(tensor({1, 2}), {.name = "counts"});
  CHECK_ERROR(counts /= 2, TypeError, "counts", "int32", "float32");
  CHECK_ERROR(counts[0] += 0.5, TypeError, "counts", "float32");
  CHECK_ERROR(counts += ones({2, 2}, DType::int32), ShapeError, "counts", "[2, 2]");
  CHECK_ERROR(counts[tensor({0, 2})] = 0, IndexError, "2");
  CHECK_ERROR(counts[0] = 3000000000, ValueError, "int32", "3000000000");
  CHECK_ERROR(index_update(zeros({2}, DType::uint8), {0}, -1), ValueError, "uint8", "-1");
  CHECK_THAT(counts.value(), AllClose(tensor({1, 2})));
}

TEST_CASE("a traced mask cannot be counted, but a constant one can", "[subscript]") {
  const Tensor x = tensor({1.0F, -2.0F, 3.0F});
  CHECK_ERROR(function([](const Tensor& a) { return a[a > 0]; })(x), TraceError, "mask", "where");
  CHECK_ERROR(function([](const Tensor& a) { return index_update(a, {a > 0}, ones({2})); })(x), TraceError, "mask");
  CHECK_THAT(function([mask = x > 0](const Tensor& a) { return a[mask]; })(x * -1), AllClose({2}, {-1, -3}));
  const Variable w(x);
  GradientTape tape;
  CHECK_THAT(tape.gradient(sum(square(w[w > 0])), w), AllClose({3}, {2, 0, 6}));
}

TEST_CASE("subscripts keep a model's batch open", "[subscript]") {
  const auto picked = [](const Tensor& x) {
    return index_update(x, {x < 0}, 0)[{Slice{}, tensor({0, 2}), tensor({1, 3}), newaxis}];
  };
  check_in_runner(picked, {uniform_data({5, 3, 4})});
}

TEST_CASE("an update is repeated along a model's open batch", "[subscript]") {
  const Tensor input = Input({.shape = {3}});
  const Tensor marked = index_update(index_update(input, {Slice{}, 0}, 7), {ellipsis, tensor({2})}, tensor({9}));
  const Model model(input, scatter_add(marked, tensor({1}), ones({1, 1}), 1));
  CHECK_THAT(model.predict(tensor<float>({{1, 2, 3}, {4, 5, 6}})), AllClose({2, 3}, {7, 3, 9, 7, 6, 9}));
}

}  // namespace
}  // namespace tinyml::testing
