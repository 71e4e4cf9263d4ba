// Tensors and shapes from the host's containers, and evenly spaced numbers.
#include <array>
#include <cmath>
#include <list>
#include <ranges>

#include "support/matchers.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

template <typename Values>
concept CanBeBorrowed = requires(Values&& values) { borrow(std::forward<Values>(values)); } ||
                        requires(Values&& values) { borrow(std::forward<Values>(values), Shape{2}); };

TEST_CASE("tensors are made from nested lists and containers", "[core]") {
  const Tensor expected = tensor({1, 2, 3, 4, 5, 6}, {2, 3});
  const int plain[2][3] = {{1, 2, 3}, {4, 5, 6}};  // NOLINT(*-avoid-c-arrays)
  CHECK_THAT(tensor({{1, 2, 3}, {4, 5, 6}}), AllClose(expected));
  CHECK_THAT(tensor(plain), AllClose(expected));
  CHECK_THAT(tensor(std::vector<std::vector<int>>{{1, 2, 3}, {4, 5, 6}}), AllClose(expected));
  CHECK_THAT(tensor(std::array{std::array{1, 2, 3}, std::array{4, 5, 6}}), AllClose(expected));
  CHECK_THAT(tensor(std::list{1, 2, 3, 4, 5, 6}, {2, 3}), AllClose(expected));
  CHECK(tensor<float>({{1}, {2}}).spec() == TensorSpec{DType::float32, {2, 1}});
  CHECK(tensor({{{1.0}, {2.0}}}).spec() == TensorSpec{DType::float64, {1, 2, 1}});
  CHECK(tensor<bool>({{{{true, false}}}}).spec() == TensorSpec{DType::boolean, {1, 1, 1, 2}});
  CHECK(tensor(std::vector<std::vector<float>>{}).shape() == Shape{0, 0});
  CHECK_THAT(tensor(std::vector<std::vector<bool>>{{true, false}}), AllClose(tensor({true, false}, {1, 2})));
  CHECK_ERROR(tensor({{1, 2}, {3}}), ShapeError, "expected 2 entries", "axis 1", "got 1");
  CHECK_ERROR(tensor({{{1}, {2}}, {{3}, {4, 5}}}), ShapeError, "axis 2");
  CHECK_ERROR(tensor(plain, {5}), ShapeError, "[5]", "6");
}

TEST_CASE("empty lists have the axes that are written, and empty containers those of their type", "[core]") {
  CHECK(tensor<float>({}).shape() == Shape{0});
  CHECK(tensor<float>({{}, {}}).shape() == Shape{2, 0});
  CHECK(tensor<float>({}, {0, 3}).shape() == Shape{0, 3});
  CHECK(tensor(std::vector<std::array<float, 4>>{}).shape() == Shape{0, 4});
  CHECK_ERROR(tensor<float>({{}, {1}}), ShapeError, "expected 0 entries", "got 1");
}

TEST_CASE("integers that have no dtype give one that holds them", "[core]") {
  CHECK_THAT(tensor(std::vector<std::int16_t>{-32768, 7}), AllClose(tensor({-32768, 7})));
  CHECK_THAT(tensor(std::vector<unsigned>{4000000000}), AllClose(tensor<std::int64_t>({4000000000})));
  CHECK_THAT(tensor(std::vector<std::size_t>{5000000000}), AllClose(tensor<std::int64_t>({5000000000})));
  CHECK_ERROR(tensor(std::vector<std::uint64_t>{UINT64_MAX}), ValueError, "int64", "18446744073709551615");
}

TEST_CASE("tensors are copied from spans and pointers, and converted if a type is named", "[core]") {
  std::vector<float> host{1.5F, 2, 3, 4};
  const Tensors copies{tensor(std::span(host)), tensor(host.data(), {4}), tensor<float>(host.data(), {4}),
                       tensor(std::span<float, 4>(host), {4}), tensor<float>(host)};
  host[0] = 0;
  for (const Tensor& copy : copies) CHECK_THAT(copy, AllClose(tensor({1.5F, 2.0F, 3.0F, 4.0F})));
  CHECK_THAT(tensor<float>(std::vector{0.5, 2.0}), AllClose(tensor({0.5F, 2.0F})));
  CHECK_THAT(tensor<int>(std::array{-1.5, 1e30}), AllClose(tensor({-1, INT32_MAX})));
  CHECK_THAT(tensor<std::int64_t>(std::vector<std::size_t>{7}), AllClose(tensor<std::int64_t>({7})));
  CHECK_ERROR(tensor(static_cast<const float*>(nullptr), {2}), ValueError, "null");
}

TEST_CASE("a container is borrowed without a copy, unless it is a temporary", "[core]") {
  const std::vector<float> host{1, 2, 3, 4};
  CHECK(borrow(host).values<float>().data() == host.data());
  CHECK(borrow(host).shape() == Shape{4});
  CHECK(borrow(std::span(host), {2, 2}).at<int>({1, 0}) == 3);
  CHECK_ERROR(borrow(host, {5}), ShapeError, "[5]", "4");
  STATIC_REQUIRE(CanBeBorrowed<std::array<int, 2>&>);
  STATIC_REQUIRE_FALSE(CanBeBorrowed<std::vector<float>>);
  STATIC_REQUIRE_FALSE(CanBeBorrowed<const std::vector<float>>);
  STATIC_REQUIRE_FALSE(CanBeBorrowed<std::array<int, 2>>);
  STATIC_REQUIRE_FALSE(CanBeBorrowed<std::vector<bool>&>);
}

TEST_CASE("shapes and axes come from any range of integers", "[core]") {
  const Tensor x = zeros(std::vector<std::size_t>{2, 3, 4});
  CHECK(reshape(x, std::array{-1, 6}).shape() == Shape{4, 6});
  CHECK(sum(x, std::vector{0, -1}).shape() == Shape{3});
  CHECK(Shape(std::views::iota(1, 4)) == Shape{1, 2, 3});
  CHECK(x.shape() == std::list<short>{2, 3, 4});
  CHECK_THROWS_AS(Shape(std::vector(9, 1)), ShapeError);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<Shape, std::string>);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<Shape, std::vector<float>>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<Shape, Axes>);
}

TEST_CASE("full fills every element", "[core]") {
  const std::size_t size = GENERATE(0, 1, 3, 4096, 10001);
  CHECK(full(std::array{size}, 2.5).to_vector<float>() == std::vector(size, 2.5F));
  CHECK(full(std::array{size}, 300, DType::uint8).to_vector<int>() == std::vector(size, 255));
  CHECK(std::signbit(full({2}, -0.0).at<float>({1})));
}

TEST_CASE("linspace and eye give NumPy's numbers", "[core]") {
  CHECK_THAT(linspace(2, 3, 5), AllClose(tensor({2.0F, 2.25F, 2.5F, 2.75F, 3.0F})));
  CHECK_THAT(linspace(2, 3, 4, {.endpoint = false}), AllClose({4}, {2, 2.25, 2.5, 2.75}));
  CHECK_THAT(linspace(-2, 1, 5, {.dtype = DType::int32}), AllClose(tensor({-2, -2, -1, 0, 1})));
  CHECK_THAT(linspace(2, 3, 1), AllClose({1}, {2}));
  CHECK(linspace(0, 1, 0).shape() == Shape{0});
  CHECK(linspace(0, 1, 50, {.dtype = DType::float64}).at<double>({-1}) == 1);  // 49 * (1 / 49) is less.
  CHECK_THAT(linspace(0, 999, 1000), AllClose(cast(cumsum(ones({1000}, DType::int32)) - 1, DType::float32), 0));
  CHECK_THAT(linspace(-150, 150, 601, {.dtype = DType::int32}), AllClose(floor_divide(arange(-300, 301), 2)));
  CHECK(arange(-100.5, 400.0, 1.0, DType::int32).at<int>({0}) == -100);
  CHECK_ERROR(linspace(0, 1, -1), ValueError, "linspace", "-1");
  CHECK_THAT(eye(2, DType::int32), AllClose(tensor({{1, 0}, {0, 1}})));
  CHECK_THAT(eye(2, 3, 1), AllClose({2, 3}, {0, 1, 0, 0, 0, 1}));
  CHECK_THAT(eye(3, 2, -2), AllClose({3, 2}, {0, 0, 0, 0, 1, 0}));
  CHECK_THAT(eye(2, 2, 5), AllClose(zeros({2, 2})));
}

TEST_CASE("a pointer to the value of a packed weight stays valid", "[core]") {
  const Variable weight(full({300, 203}, 2));
  const auto product = function([&](const Tensor& x) { return matmul(x, weight); });
  static_cast<void>(product(ones({2, 300})));
  const auto* const elements = weight.value().view().data<float>();
  const Tensor other = full({300, 203}, 5);  // It would take the memory, had that been freed.
  CHECK_THAT(product(ones({3, 300})), AllClose(full({3, 203}, 600)));
  REQUIRE(weight.value().view().pointer == elements);
  CHECK(elements[1000] == 2);
}

}  // namespace
}  // namespace tinyml::testing
