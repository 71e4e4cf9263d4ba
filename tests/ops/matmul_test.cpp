#include "tinyml/ops/matmul.hpp"

#include "support/check_op.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {

TEST_CASE("matmul gives the product worked out by hand", "[ops][matmul]") {
  const Tensor a = tensor<float>({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor b = tensor<float>({7, 8, 9, 10, 11, 12}, {3, 2});
  const Tensor ones_row = tensor<float>({1, 1, 1});
  for (const DType dtype : {DType::float32, DType::float64, DType::int32, DType::uint8}) {
    const Tensor product = matmul(converted(a, dtype), converted(b, dtype));
    CHECK(product.dtype() == dtype);
    CHECK_THAT(product, AllClose({2, 2}, {58, 64, 139, 154}));
  }
  CHECK_THAT(matmul(a, ones_row), AllClose({2}, {6, 15}));
  CHECK_THAT(matmul(ones_row, b), AllClose({2}, {27, 30}));
  CHECK_THAT(matmul(ones_row, ones_row), AllClose(scalar(3.0f)));
  CHECK(matmul(converted(a, DType::int32), b).dtype() == DType::float32);
  const Tensor large = tensor<std::int64_t>({(std::int64_t{1} << 60) + 1}, {1, 1});
  CHECK(matmul(large, tensor<std::int64_t>({3}, {1, 1})).item<std::int64_t>() == (std::int64_t{3} << 60) + 3);
}

TEST_CASE("matmul is right around every tile edge", "[ops][matmul]") {
  const auto [rows, depth, columns] = GENERATE(table<std::int64_t, std::int64_t, std::int64_t>({{1, 1, 1},
                                                                                                {1, 37, 1},
                                                                                                {19, 33, 1},
                                                                                                {1, 9, 70},
                                                                                                {2, 5, 15},
                                                                                                {3, 4, 16},
                                                                                                {4, 3, 17},
                                                                                                {5, 1, 31},
                                                                                                {6, 7, 33},
                                                                                                {7, 8, 48},
                                                                                                {8, 2, 49},
                                                                                                {9, 16, 64},
                                                                                                {13, 17, 65},
                                                                                                {14, 5, 130},
                                                                                                {25, 259, 7},
                                                                                                {150, 3, 9},
                                                                                                {3, 520, 20},
                                                                                                {17, 260, 270}}));
  CAPTURE(rows, depth, columns);
  check_op(matmul, {uniform_data({rows, depth}, 1), uniform_data({depth, columns}, 2)},
           {.second_order = rows * columns < 100, .finite_differences = depth < 200});
}

TEST_CASE("matmul broadcasts its leading axes", "[ops][matmul]") {
  const auto [a, b] = GENERATE(table<Shape, Shape>({{{3, 5, 7}, {7, 9}},
                                                    {{5, 7}, {3, 7, 1}},
                                                    {{2, 1, 5, 7}, {3, 7, 4}},
                                                    {{7, 20, 30}, {7, 30, 33}},
                                                    {{1, 40, 50}, {1, 50, 60}},
                                                    {{7}, {2, 7, 3}},
                                                    {{2, 3, 0}, {2, 0, 4}},
                                                    {{0, 3}, {3, 4}}}));
  CAPTURE(to_string(a), to_string(b));
  check_op(matmul, {uniform_data(a, 1), uniform_data(b, 2)});
}

TEST_CASE("matmul reads transposed and broadcast views", "[ops][matmul]") {
  check_op([](const Tensor& a, const Tensor& b) { return matmul(transpose(a), transpose(b)); },
           {uniform_data({21, 11}, 1), uniform_data({35, 21}, 2)});
  check_op([](const Tensor& a, const Tensor& b) { return matmul(broadcast_to(a, {9, 6}), broadcast_to(b, {6, 18})); },
           {uniform_data({9, 1}, 1), uniform_data({18}, 2)});
}

TEST_CASE("matmul names shapes that do not fit", "[ops][matmul]") {
  CHECK_ERROR(matmul(zeros({32, 100}), zeros({784, 10})), ShapeError, "matmul", "[32, 100]", "[784, 10]");
  CHECK_ERROR(matmul(zeros({2, 3, 4}), zeros({5, 4, 1})), ShapeError, "matmul", "broadcast");
  CHECK_ERROR(matmul(scalar(1.0f), zeros({1})), ShapeError, "at least one axis");
}

}  // namespace tinyml::testing
