#include "tinyml/ops/indexing.hpp"

#include <catch2/catch.hpp>
#include <limits>

#include "support/check_op.hpp"
#include "tinyml/graph/function.hpp"

namespace tinyml::testing {

TEST_CASE("take and its kin pick what NumPy picks", "[ops][indexing]") {
  const Tensor x = tensor<float>({0, 1, 2, 3, 4, 5}, {2, 3});
  CHECK_THAT(take(x, tensor({5, -2})), AllClose({2}, {5, 4}));
  CHECK_THAT(take(x, tensor({2, 0}, {1, 2}), 1), AllClose({2, 1, 2}, {2, 0, 5, 3}));
  CHECK_THAT(x[scalar(1)], AllClose({3}, {3, 4, 5}));
  CHECK_THAT(embedding(x, tensor({1, 1, 0})), AllClose({3, 3}, {3, 4, 5, 3, 4, 5, 0, 1, 2}));
  CHECK_THAT(take_along_axis(x, tensor({2, -3}, {2, 1})), AllClose({2, 1}, {2, 3}));
  CHECK_THAT(take_along_axis(x, tensor({1, 0}, {1, 2})), AllClose({2, 2}, {1, 0, 4, 3}));
  CHECK_THAT(scatter_add(x, tensor({2, 0, 2}), tensor({10.0f, 20.0f, 30.0f}), 1),
             AllClose({2, 3}, {20, 1, 42, 23, 4, 45}));
  CHECK_THAT(one_hot(tensor({1, -1, 3}), 3), AllClose(tensor<float>({0, 1, 0, 0, 0, 0, 0, 0, 0}, {3, 3})));
  CHECK_THAT(one_hot(tensor({1, 1}), 2, {.axis = 0, .dtype = DType::int32}), AllClose(tensor({0, 0, 1, 1}, {2, 2})));
}

TEST_CASE("gathers and scatters pass the op check", "[ops][indexing]") {
  const std::int64_t width = GENERATE(1, 2, 16, 19);
  const DType dtype = GENERATE(DType::float32, DType::int64);
  const Tensor data = uniform_data({3, 5, width}, 1, -9, 9, dtype);
  const CheckOptions twice{.second_order = true};
  for (const int axis : {0, 1, 2}) {
    const std::int64_t size = data.dim(axis);
    const Tensor indices = integer_data({2, 3}, 2, -size, size, DType::int64);
    check_op([=](const Tensor& x, const Tensor& i) { return take(x, i, axis); }, {data, indices}, twice);
    check_op([=](const Tensor& x, const Tensor& i, const Tensor& u) { return scatter_add(x, i, u, axis); },
             {data, indices, take(data, indices, axis)}, twice);
    check_op([=](const Tensor& x, const Tensor& i) { return take_along_axis(x, i, axis); },
             {data, integer_data(Shape{3, 1, width}.with(axis, 4), 3, -size, size)}, twice);
    check_op([=](const Tensor& i) { return one_hot(i, 4, {.axis = axis, .dtype = dtype}); }, {indices});
  }
  check_op([](const Tensor& x, const Tensor& i) { return take_along_axis(x, i, 1); },
           {slice(data, 0, {0, 1}), integer_data({4, 2, 1}, 4, 0, 5, DType::uint8)});
  check_op([](const Tensor& x, const Tensor& i) { return take(x, i, 1); }, {data, zeros({0}, DType::int32)});
}

TEST_CASE("an embedding's gradient has the same bits on any number of threads", "[ops][indexing]") {
  const Tensor ids = integer_data({40, 40}, 1, 0, 50);
  check_op(embedding, {uniform_data({50, 33}), ids}, {.finite_differences = false});

  const RuntimeGuard guard;
  const Tensor updates = normal_data({40, 40, 33});
  set_num_threads(1);
  const Tensor alone = scatter_add(zeros({50, 33}), ids, updates);
  set_num_threads(3);
  CHECK_THAT(scatter_add(zeros({50, 33}), ids, updates), AllClose(alone, 0));
}

TEST_CASE("sorting is stable and puts NaN last", "[ops][indexing]") {
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Tensor x = tensor({2.0f, nan, 0.0f, -1.0f, 2.0f, -0.0f, -3.0f});
  CHECK_THAT(argsort(x), AllClose(tensor({6, 3, 2, 5, 0, 4, 1})));
  CHECK_THAT(sort(x), AllClose({7}, {-3, -1, 0, 0, 2, 2, nan}));
  const auto [values, indices] = top_k(x, 3);
  CHECK_THAT(values, AllClose({3}, {nan, 2, 2}));
  CHECK_THAT(indices, AllClose(tensor({1, 0, 4})));
  CHECK_THAT(argsort(tensor<std::int64_t>({INT64_MAX, INT64_MIN, INT64_MAX - 1})), AllClose(tensor({1, 2, 0})));
}

TEST_CASE("cumsum adds in the chosen direction", "[ops][indexing]") {
  const Tensor x = tensor({1, 2, 3, 4}, {2, 2});
  CHECK_THAT(cumsum(x), AllClose(tensor({1, 3, 6, 10})));
  CHECK_THAT(cumsum(x, 0, {.exclusive = true}), AllClose({2, 2}, {0, 0, 1, 2}));
  CHECK_THAT(cumsum(x, 1, {.reverse = true}), AllClose({2, 2}, {3, 2, 7, 4}));
  CHECK_THAT(cumsum(tensor({true, false, true})), AllClose(tensor({1, 1, 2})));
}

TEST_CASE("sorting and running sums pass the op check", "[ops][indexing]") {
  const Tensor data = GENERATE(distinct_data({3, 17, 9}), integer_data({3, 17, 9}, 1, 0, 5, DType::uint8));
  const int axis = GENERATE(1, -1);
  check_op([=](const Tensor& x) { return Tensors{sort(x, axis), argsort(x, axis), top_k(x, 4).values}; }, {data});
  check_op([=](const Tensor& x) { return Tensors{cumsum(x, axis), cumsum(x, axis, {true, true})}; }, {data},
           {.second_order = true});
}

TEST_CASE("bad indices are errors that name the value", "[ops][indexing]") {
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  const Tensor x = zeros({4, 3});
  CHECK_ERROR(embedding(x, tensor({0, 4})), IndexError, "embedding", "[0, 4)", "got 4");
  CHECK_ERROR(embedding(x, tensor({-1})), IndexError, "got -1");
  CHECK_ERROR(function([&](const Tensor& ids) { return embedding(x, ids); })(tensor({7})), IndexError, "got 7");
  CHECK_ERROR(take(x, tensor({-5}), 0), IndexError, "take", "got -5");
  CHECK_ERROR(take_along_axis(x, tensor({3}, {1, 1})), IndexError, "got 3");
  CHECK_ERROR(scatter_add(x, tensor({9}), ones({3})), IndexError, "scatter_add", "got 9");
  CHECK_ERROR(scatter_add(x, tensor({0}), ones({2})), ShapeError, "scatter_add", "[1, 3]");
  CHECK_ERROR(take(x, tensor({1.0f})), TypeError, "integer", "float32");
  CHECK_ERROR(embedding(zeros({4}), tensor({0})), ShapeError, "[vocab, dim]");
  CHECK_ERROR(take_along_axis(x, tensor({0})), ShapeError, "as many axes");
  CHECK_ERROR(take_along_axis(x, tensor({0, 0}, {2, 1})), ShapeError, "[4, 3]", "[2, 1]");
  CHECK_ERROR(top_k(x, 4), ShapeError, "top_k", "[4, 3]");
}

}  // namespace tinyml::testing
