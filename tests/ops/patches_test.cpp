// `unfold` and `fold`. Known values are PyTorch's, with the channels moved last.
#include "tinyml/ops/patches.hpp"

#include "support/op_models.hpp"

namespace tinyml::testing {

TEST_CASE("unfold and fold give PyTorch's numbers", "[patches]") {
  const Tensor x = transpose(reshape(arange(12, DType::float32), {1, 2, 2, 3}), {0, 2, 3, 1});
  CHECK_THAT(unfold(x, {.kernel_size = 2, .strides = {1, 2}, .padding = {{0, 0}, {1, 1}}}),
             AllClose({1, 1, 2, 8}, {0, 0, 0, 6, 0, 0, 3, 9, 1, 7, 2, 8, 4, 10, 5, 11}));
  CHECK_THAT(fold(unfold(x, {2}), {2, 3}, {2}), AllClose({1, 2, 3, 2}, {0, 6, 2, 14, 2, 8, 3, 9, 8, 20, 5, 11}));
}

TEST_CASE("a convolution is the product of the patches and the filter", "[patches]") {
  const Tensor x = uniform_data({2, 5, 6, 7, 3});
  const Tensor filter = uniform_data({2, 3, 2, 3, 4}, 2);
  CHECK_THAT(matmul(unfold(x, {{2, 3, 2}, 1, {2, 1, 3}}), flatten(filter, 0, 3)),
             AllClose(conv(x, filter, {1, Padding::valid, {2, 1, 3}})));
}

TEST_CASE("unfold and fold have gradients and axis rules, and run in a Runner", "[patches]") {
  const Shape size = GENERATE(Shape{9}, Shape{6, 7}, Shape{4, 5, 4});
  const PatchOptions options{3, 2, GENERATE(1, 2), {{2, 1}}};
  const auto there_and_back = [&](const Tensor& x) { return fold(square(unfold(x, options)), size, options); };
  const Tensor x = uniform_data(concatenate(concatenate(Shape{3}, size), Shape{2}));
  check_op(there_and_back, {x}, {.second_order = true});
  check_in_runner(there_and_back, {x});
}

TEST_CASE("unfold and fold refuse sizes that do not fit", "[patches]") {
  CHECK_ERROR(unfold(zeros({1, 3, 1}), {4}), ShapeError, "unfold", "spans 4");
  CHECK_ERROR(unfold(zeros({1, 3, 1}), {2, 1, 1, {{-1, 0}}}), ValueError, "unfold", "padding");
  CHECK_ERROR(fold(zeros({1, 3, 4}), {5}, {2}), ShapeError, "fold", "[4] patches", "[1, 3, 4]");
  CHECK_ERROR(fold(zeros({1, 4, 3}), {5}, {2}), ShapeError, "fold", "multiple of 2");
  CHECK_ERROR(fold(zeros({1, 4, 2}, DType::int32), {5}, {2}), TypeError, "fold", "int32");
}

}  // namespace tinyml::testing
