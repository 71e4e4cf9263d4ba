// Tensors, shapes, variables, name scopes and configs.
#include <catch2/catch.hpp>

#include "support/check_op.hpp"
#include "tinyml/core/config.hpp"
#include "tinyml/core/variable.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {

TEST_CASE("a tensor keeps the dtype of its values, and converts on reading", "[core]") {
  CHECK(tensor({1.5f}).dtype() == DType::float32);
  CHECK(tensor({1.5}).dtype() == DType::float64);
  CHECK(tensor<std::int32_t>({1}).dtype() == DType::int32);
  CHECK(tensor<std::uint8_t>({255}).item<std::int64_t>() == 255);
  CHECK(tensor({true, false}).to_vector<float>() == std::vector<float>{1, 0});
  const std::int64_t beyond_double = (std::int64_t{1} << 60) + 1;
  CHECK(scalar(beyond_double).item<std::int64_t>() == beyond_double);
  const Tensor x = tensor({1.0f, 2.0f, 3.0f, 4.0f, 5.0f, 6.0f}, {2, 3});
  CHECK(x.at<int>({-1, 1}) == 5);
  CHECK(transpose(x).to_vector<int>() == std::vector<int>{1, 4, 2, 5, 3, 6});
  CHECK_THAT(fmt::format("{}", x), Catch::Contains("float32") && Catch::Contains("[2, 3]") && Catch::Contains("6"));
}

TEST_CASE("views and borrowed tensors share memory, and release their owner last", "[core]") {
  auto owner = std::make_shared<std::vector<float>>(std::vector<float>{1, 2, 3, 4, 5, 6});
  const float* const values = owner->data();
  const std::weak_ptr<std::vector<float>> watch = owner;
  Tensor row = borrow(values, {2, 3}, std::move(owner))[1];
  CHECK(row.values<float>().data() == values + 3);
  CHECK_FALSE(watch.expired());
  row = {};
  CHECK(watch.expired());
}

TEST_CASE("misuse of a tensor is an error that says what was wrong", "[core]") {
  const Tensor x = zeros({2, 3});
  CHECK_ERROR(tensor({1.0f, 2.0f}, {3}), ShapeError, "[3]", "2");
  CHECK_ERROR(x.item<float>(), ShapeError, "[2, 3]");
  CHECK_ERROR(x.at<float>({2, 0}), IndexError, "2");
  CHECK_ERROR(x.values<double>(), TypeError, "float32", "float64");
  CHECK_THROWS_AS(transpose(x).values<float>(), StateError);
  CHECK_THROWS_AS(Tensor().shape(), StateError);
  CHECK_THROWS_AS(zeros({-3}), ShapeError);
  CHECK_THROWS_AS(zeros({std::int64_t{1} << 40, std::int64_t{1} << 40}), ShapeError);
  CHECK_THROWS_AS(Shape::filled(max_rank + 1, 1), ShapeError);
}

TEST_CASE("shapes broadcast as in NumPy", "[core]") {
  CHECK(broadcast_shapes("add", {4, 1, 3}, {5, 1}) == Shape{4, 5, 3});
  CHECK(broadcast_shapes("add", {0}, {2, 1}) == Shape{2, 0});
  CHECK_ERROR(broadcast_shapes("add", {2, 3}, {4}), ShapeError, "add", "[2, 3]", "[4]");
  CHECK(to_string(Shape{open_dim, 2}) == "[None, 2]");
}

TEST_CASE("assigning a variable leaves earlier reads and the host's memory alone", "[core]") {
  std::vector<float> host{1, 2};
  const Variable variable(borrow(host.data(), {2}));
  host[0] = 9;
  const Tensor before = variable.value();
  const std::uint64_t version = variable.version();
  variable.assign(before * 2);
  CHECK_THAT(before, AllClose({2}, {1, 2}));
  CHECK_THAT(variable.value(), AllClose({2}, {2, 4}));
  CHECK(variable.version() > version);
  CHECK_ERROR(variable.assign(zeros({3})), ShapeError, "[2]", "[3]");
  CHECK_THROWS_AS(variable.assign(zeros({2}, DType::int32)), TypeError);
}

TEST_CASE("name scopes nest, and name variables and errors", "[core]") {
  const NameScope outer("classifier");
  const NameScope inner("dense_1");
  CHECK(Variable(zeros({1}), {.name = "kernel"}).name() == "classifier/dense_1/kernel");
  CHECK_THROWS_WITH(matmul(zeros({32, 100}), zeros({784, 10})),
                    "ShapeError: classifier/dense_1: matmul: inner sizes must match, got [32, 100] and [784, 10]");
}

TEST_CASE("a config prints as JSON in which text stays text", "[core]") {
  const Config config = Config::object({{"a\"\n", Config::list({1, 0.5, true, Config()})}, {"shape", Shape{2, 3}}});
  CHECK(to_string(config) == R"({"a\"\u000a":[1,0.5,true,null],"shape":[2,3]})");
  CHECK_ERROR(config.at("units"), ValueError, "units");
  CHECK_ERROR(Config(0.5).as_integer(), ValueError, "0.5");
}

}  // namespace tinyml::testing
