#include "tinyml/ops/shape.hpp"

#include <catch2/catch.hpp>

#include "support/check_op.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml::testing {
namespace {

/// 0, 1, 2, ... with this shape.
Tensor counting(const Shape& shape, DType dtype = DType::float32) {
  return reshape(arange(shape.elements(), dtype), shape);
}

}  // namespace

TEST_CASE("arange counts in the kind of number that it is given", "[ops][shape]") {
  CHECK(arange(3).dtype() == DType::int32);
  CHECK(arange(2, 5).dtype() == DType::int32);
  CHECK(arange(5, std::int64_t{0}, -2).to_vector<int>() == std::vector{5, 3, 1});
  CHECK(arange(2, 5, 1, DType::float64).dtype() == DType::float64);
  CHECK_THAT(arange(0, 1, 0.5), AllClose({2}, {0, 0.5}));
  CHECK(arange(0.0, 2).dtype() == DType::float32);
  CHECK_ERROR(arange(0, 2, 0), ValueError, "step");
}

TEST_CASE("reshaping ops keep the order and give NumPy's shapes", "[ops][shape]") {
  const Tensor x = counting({2, 1, 3});
  CHECK_THAT(reshape(x, {-1, 2}), AllClose({3, 2}, {0, 1, 2, 3, 4, 5}));
  CHECK(flatten(x).shape() == Shape{6});
  CHECK(flatten(x, 1).shape() == Shape{2, 3});
  CHECK(flatten(x, 0, -2).shape() == Shape{2, 3});
  CHECK(flatten(scalar(1.0f)).shape() == Shape{1});
  CHECK(unflatten(counting({2, 6}), -1, {-1, 2}).shape() == Shape{2, 3, 2});
  CHECK(expand_dims(x, {0, -1}).shape() == Shape{1, 2, 1, 3, 1});
  CHECK(squeeze(x).shape() == Shape{2, 3});
  CHECK(squeeze(counting({1, 2, 1}), -1).shape() == Shape{1, 2});
  CHECK(reshape(zeros({0, 6}), {-1, 3}).shape() == Shape{0, 3});
}

TEST_CASE("views share their input's memory", "[ops][shape]") {
  const Tensor x = counting({4, 6});
  const float* first = x.view().data<float>();
  CHECK(reshape(x, {2, -1}).view().pointer == first);
  CHECK(transpose(x).view().pointer == first);
  CHECK(broadcast_to(x, {3, 4, 6}).view().pointer == first);
  CHECK(flip(x).view().pointer == first + 23);
  CHECK(slice(x, {{1}, {2}}).view().pointer == first + 8);
  CHECK(x[-1].view().pointer == first + 18);
  CHECK(reshape(transpose(x), {3, 2, 1, 2, 2}).view().pointer == first);
}

TEST_CASE("reshape copies when the strides allow no view", "[ops][shape]") {
  CHECK_THAT(flatten(transpose(counting({2, 3}))), AllClose({6}, {0, 3, 1, 4, 2, 5}));
  CHECK_THAT(reshape(transpose(counting({2, 3})), {2, 3}), AllClose({2, 3}, {0, 3, 1, 4, 2, 5}));
  CHECK_THAT(reshape(slice(counting({2, 6}), 1, {0, 4}), {2, 2, 2}), AllClose({2, 2, 2}, {0, 1, 2, 3, 6, 7, 8, 9}));
  CHECK_THAT(flatten(broadcast_to(counting({2}), {2, 2})), AllClose({4}, {0, 1, 0, 1}));
}

TEST_CASE("axes move as in NumPy", "[ops][shape]") {
  const Tensor x = counting({2, 3, 4});
  CHECK(transpose(x).shape() == Shape{4, 3, 2});
  CHECK(transpose(x, {1, -1, 0}).at<float>({2, 1, 1}) == 21);
  CHECK(swapaxes(x, 0, -2).shape() == Shape{3, 2, 4});
  CHECK(moveaxis(x, 0, -1).shape() == Shape{3, 4, 2});
  CHECK(moveaxis(x, {0, 1}, {-1, -2}).shape() == Shape{4, 3, 2});
  CHECK_THAT(flip(counting({2, 3}), 1), AllClose({2, 3}, {2, 1, 0, 5, 4, 3}));
  CHECK_THAT(broadcast_to(counting({2, 1}), {1, -1, 2}), AllClose({1, 2, 2}, {0, 0, 1, 1}));
}

TEST_CASE("a transposing copy is right around every tile size", "[ops][shape]") {
  const RuntimeGuard guard;
  set_num_threads(3);
  const Shape shape =
      GENERATE(Shape{1, 3, 9}, Shape{2, 3, 150}, Shape{2, 4, 5}, Shape{2, 9, 8}, Shape{1, 16, 17}, Shape{3, 131, 70});
  std::vector<std::int32_t> expected;
  for (std::int64_t b = 0; b < shape[0]; ++b) {
    for (std::int64_t c = 0; c < shape[2]; ++c) {
      for (std::int64_t r = 0; r < shape[1]; ++r)
        expected.push_back(static_cast<int>((b * shape[1] + r) * shape[2] + c));
    }
  }
  Tensors results;
  for (const std::string& set : instruction_sets()) {
    set_instruction_set(set);
    results.push_back(flatten(swapaxes(counting(shape, DType::int32), 1, 2)));
    CHECK_THAT(results.back(), AllClose(tensor(expected)));
  }
}

TEST_CASE("slices follow Python", "[ops][shape]") {
  const Tensor x = counting({6});
  CHECK_THAT(slice(x, {{1, 4}}), AllClose({3}, {1, 2, 3}));
  CHECK_THAT(slice(x, {{.start = -2}}), AllClose({2}, {4, 5}));
  CHECK_THAT(slice(x, {{-100, 100, 4}}), AllClose({2}, {0, 4}));
  CHECK_THAT(slice(x, {{.step = -2}}), AllClose({3}, {5, 3, 1}));
  CHECK_THAT(slice(x, {{4, 1, -1}}), AllClose({3}, {4, 3, 2}));
  CHECK_THAT(slice(x, {{2, -100, -1}}), AllClose({3}, {2, 1, 0}));
  CHECK_THAT(slice(x, {{.start = 1, .step = INT64_MAX}}), AllClose({1}, {1}));
  CHECK(slice(x, {{4, 2}}).shape() == Shape{0});
  CHECK(slice(x, {{2, 2, -3}}).shape() == Shape{0});
  CHECK_THAT(slice(counting({2, 3}), -1, {1}), AllClose({2, 2}, {1, 2, 4, 5}));
  CHECK_THAT(take(counting({2, 3}), -1, 1), AllClose({2}, {2, 5}));
  CHECK_THAT(slice_update(x, {{1, 5, 2}}, scalar(9.0f)), AllClose({6}, {0, 9, 2, 9, 4, 5}));
}

TEST_CASE("tensors join and split", "[ops][shape]") {
  const Tensor x = counting({2, 2});
  const Tensor joined = concatenate({counting({2, 1}, DType::int32), zeros({2, 0}), x}, -1);
  CHECK_THAT(joined, AllClose(tensor<float>({0, 0, 1, 1, 2, 3}, {2, 3})));
  CHECK_THAT(stack({x[0], x[1]}, 1), AllClose({2, 2}, {0, 2, 1, 3}));
  CHECK_THAT(unstack(x, 1).at(1), AllClose({2}, {1, 3}));
  CHECK_THAT(split(counting({6}), 3).at(2), AllClose({2}, {4, 5}));
  CHECK(split(counting({6}), {3}).size() == 2);
  const Tensors parts = split(counting({6}), {1, -2, 9});
  REQUIRE(parts.size() == 4);
  CHECK_THAT(parts[1], AllClose({3}, {1, 2, 3}));
  CHECK(parts[3].shape() == Shape{0});
}

TEST_CASE("each padding mode matches NumPy, also past one period", "[ops][shape]") {
  const Tensor x = tensor({1.0f, 2.0f, 3.0f});
  CHECK_THAT(pad(x, {{1, 2}}, {.constant_values = 7}), AllClose({6}, {7, 1, 2, 3, 7, 7}));
  CHECK_THAT(pad(x, {{4, 2}}, {PadMode::reflect}), AllClose({9}, {1, 2, 3, 2, 1, 2, 3, 2, 1}));
  CHECK_THAT(pad(x, {{4, 2}}, {PadMode::symmetric}), AllClose({9}, {3, 3, 2, 1, 1, 2, 3, 3, 2}));
  CHECK_THAT(pad(x, {{2, 1}}, {PadMode::edge}), AllClose({6}, {1, 1, 1, 2, 3, 3}));
  CHECK_THAT(pad(x, {{4, 1}}, {PadMode::wrap}), AllClose({8}, {3, 1, 2, 3, 1, 2, 3, 1}));
  CHECK_THAT(pad(ones({1, 1}), {{0, 1}}), AllClose({2, 2}, {1, 0, 0, 0}));
  CHECK_THAT(pad(zeros({0}), {{1, 1}}, {.constant_values = 2}), AllClose({2}, {2, 2}));
}

TEST_CASE("tile, repeat, roll and the triangles match NumPy", "[ops][shape]") {
  const Tensor x = counting({2, 2});
  CHECK_THAT(tile(x, {2}), AllClose({2, 4}, {0, 1, 0, 1, 2, 3, 2, 3}));
  CHECK_THAT(tile(x, {2, 1, 1}), AllClose({2, 2, 2}, {0, 1, 2, 3, 0, 1, 2, 3}));
  CHECK_THAT(repeat(x, 2), AllClose({8}, {0, 0, 1, 1, 2, 2, 3, 3}));
  CHECK_THAT(repeat(x, 2, 0), AllClose({4, 2}, {0, 1, 0, 1, 2, 3, 2, 3}));
  CHECK_THAT(roll(x, 1), AllClose({2, 2}, {3, 0, 1, 2}));
  CHECK_THAT(roll(counting({2, 3}), -4, 1), AllClose({2, 3}, {1, 2, 0, 4, 5, 3}));
  CHECK_THAT(tril(ones({2, 3})), AllClose({2, 3}, {1, 0, 0, 1, 1, 0}));
  CHECK_THAT(tril(ones({2, 3}), -1), AllClose({2, 3}, {0, 0, 0, 1, 0, 0}));
  CHECK_THAT(triu(ones({2, 3}), 1), AllClose({2, 3}, {0, 1, 1, 0, 0, 1}));
}

TEST_CASE("shape ops pass the op check for each element size", "[ops][shape]") {
  const DType dtype = GENERATE(DType::float32, DType::uint8, DType::int64);
  const Shape shape = GENERATE(Shape{2, 4, 17}, Shape{2, 4, 1}, Shape{0, 4, 3});
  const Tensor data = uniform_data(shape, 1, 0, 9, dtype);
  const auto check = [&](const OpUnderTest& op, SourceLocation caller = {}) {
    check_op(op, {data}, {.second_order = true}, caller);
  };
  check([](const Tensor& x) { return Tensors{reshape(x, {-1, 2}), flatten(x, 1), unflatten(x, 1, {2, 2})}; });
  check([](const Tensor& x) { return Tensors{squeeze(expand_dims(x, {0, 2}), 2), broadcast_to(x, {2, -1, 4, -1})}; });
  check([](const Tensor& x) { return Tensors{transpose(x), transpose(x, {1, 2, 0}), flip(x), flip(x, 1)}; });
  check([](const Tensor& x) { return Tensors{slice(x, {{}, {3, 0, -2}, {1}}), take(x, -2, 1)}; });
  check([](const Tensor& x) { return slice_update(x, {{}, {0, 4, 2}}, slice(x, 1, {1, 2})); });
  check([](const Tensor& x) { return Tensors{concatenate({x, slice(x, 1, {1}), x}, 1), stack({x, flip(x)}, -1)}; });
  check([](const Tensor& x) { return split(x, {1, 1, 3}, 1); });
  check([](const Tensor& x) { return unstack(x, 1); });
  check([](const Tensor& x) { return pad(x, {{1, 0}, {0, 0}, {2, 3}}, {.constant_values = 5}); });
  for (const PadMode mode : {PadMode::reflect, PadMode::symmetric, PadMode::edge, PadMode::wrap}) {
    check([=](const Tensor& x) { return pad(x, {{0, 0}, {5, 1}, {0, mode == PadMode::edge ? 0 : 2}}, {mode}); });
  }
  check([](const Tensor& x) { return Tensors{tile(x, {2, 1, 3}), tile(x, {0, 1}), repeat(x, 3, 1), repeat(x, 2)}; });
  check([](const Tensor& x) { return Tensors{roll(x, 5), roll(x, -1, {0, 1}), roll(x, 4, 1)}; });
  check([](const Tensor& x) { return Tensors{tril(x, 1), triu(x, -1), tril(x, -9), triu(x, 99)}; });
}

TEST_CASE("large copies are right when threads share them", "[ops][shape]") {
  check_op([](const Tensor& x) { return Tensors{concatenate({x, x}), pad(x, {{1, 2}}), roll(x, 3, {0, 1})}; },
           {uniform_data({90, 900})}, {.gradient = false});
}

TEST_CASE("shape ops say what does not fit", "[ops][shape]") {
  const Tensor x = zeros({2, 3});
  CHECK_ERROR(reshape(x, {4, -1}), ShapeError, "reshape", "[2, 3]", "-1");
  CHECK_ERROR(reshape(x, {-1, -1}), ShapeError, "at most one -1");
  CHECK_ERROR(reshape(zeros({0}), {0, -1}), ShapeError, "cannot infer");
  CHECK_ERROR(flatten(x, 1, 0), ShapeError, "flatten");
  CHECK_ERROR(squeeze(x, 1), ShapeError, "squeeze", "[2, 3]");
  CHECK_ERROR(expand_dims(x, 3), ShapeError, "expand_dims");
  CHECK_ERROR(transpose(x, {0}), ShapeError, "2 axes");
  CHECK_ERROR(transpose(x, {1, -1}), ShapeError, "transpose");
  CHECK_ERROR(broadcast_to(x, {2, 1}), ShapeError, "[2, 3]", "[2, 1]");
  CHECK_ERROR(broadcast_to(x, {-1, 2, 3}), ShapeError, "broadcast_to");
  CHECK_ERROR(slice(x, {{.step = 0}}), ValueError, "step");
  CHECK_ERROR(slice(x, {{}, {}, {}}), ShapeError, "at most 2");
  CHECK_ERROR(slice_update(x, {{0, 1}}, zeros({2})), ShapeError, "slice_update", "[1, 3]");
  CHECK_ERROR(x[2], IndexError, "index 2", "[2, 3]");
  CHECK_ERROR(concatenate({x, zeros({2, 4})}), ShapeError, "[2, 3]", "[2, 4]");
  CHECK_ERROR(concatenate(Tensors{}), ValueError, "at least one");
  CHECK_ERROR(stack({x, zeros({3, 2})}), ShapeError, "stack", "[3, 2]");
  CHECK_ERROR(split(x, 2, 1), ShapeError, "2 equal parts");
  CHECK_ERROR(split(x, {2, 1}, 1), ValueError, "decrease");
  CHECK_ERROR(pad(x, {{-1, 0}}), ValueError, "-1");
  CHECK_ERROR(pad(zeros({0}), {{1, 0}}, {PadMode::edge}), ShapeError, "empty");
  CHECK_ERROR(tile(x, {INT64_MAX}), ShapeError, "overflows");
  CHECK_ERROR(tril(zeros({3})), ShapeError, "tril");
}

}  // namespace tinyml::testing
