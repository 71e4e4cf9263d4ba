// Seeds, random tensors and dropout.
#include "ops/random/draws.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::testing {
namespace {

/// The Kolmogorov-Smirnov statistic. Samples from the distribution exceed 1.95 once in a thousand seeds.
double distance_from(const Tensor& sample, const std::function<double(double)>& cumulative) {
  std::vector<double> values = sample.to_vector<double>();
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double distance = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    distance = std::max(distance, std::abs(cumulative(values[i]) - (static_cast<double>(i) + 0.5) / count));
  }
  return distance * std::sqrt(count);
}

double share_of(const Tensor& flags) { return mean(cast(flags, DType::float64)).item<double>(); }

}  // namespace

TEST_CASE("Threefry gives the known answers of Random123", "[ops][random]") {
  using Words = detail::RandomWords;
  CHECK(detail::threefry({0, 0}, {0, 0}) == Words{0x6b200159, 0x99ba4efe});
  CHECK(detail::threefry({~0U, ~0U}, {~0U, ~0U}) == Words{0x1cb996fc, 0xbb002be7});
  CHECK(detail::threefry({0x13198a2e, 0x03707344}, {0x243f6a88, 0x85a308d3}) == Words{0xc4923a9c, 0x483df7a0});
}

TEST_CASE("uniform numbers have the same bits on every kernel and thread count", "[ops][random]") {
  const RuntimeGuard guard;
  for (const std::int64_t size : {0, 1, 15, 17, 31, 32, 33, 20001}) {
    const auto draw = [&] { return random::uniform({size}, {.minval = -0.3, .maxval = 0.8, .seed = 5}); };
    set_kernels(Kernels::reference);
    const Tensor expected = draw();
    set_kernels(Kernels::tuned);
    for (const std::string& name : instruction_sets()) {
      for (const int threads : {1, 3}) {
        CAPTURE(size, name, threads);
        set_instruction_set(name);
        set_num_threads(threads);
        CHECK_THAT(draw(), AllClose(expected, 0));
      }
    }
  }
}

TEST_CASE("each kind of draw passes the op check", "[ops][random]") {
  const auto draws = [](const Tensor& x) {
    return Tensors{random::uniform(x.shape(), {.seed = 1}), random::truncated_normal(x.shape(), {.seed = 2}),
                   random::integers(x.shape(), -3, 9, {.seed = 3}), random::bernoulli(x.shape(), {.seed = 4}),
                   random::permutation(x.size(), {.seed = 5})};
  };
  check_op(draws, {zeros({3, 17})}, {.gradient = false});
}

TEST_CASE("real draws follow their distributions", "[ops][random]") {
  const DType dtype = GENERATE(DType::float32, DType::float64);
  const Shape shape{100, 200};
  const auto bell = [](double x) { return std::erf((x - 1) / 3 / std::sqrt(2.0)); };
  const Tensor flat = random::uniform(shape, {.minval = 2, .maxval = 6, .dtype = dtype, .seed = 1});
  const Tensor normal = random::normal(shape, {.mean = 1, .stddev = 3, .dtype = dtype, .seed = 2});
  const Tensor cut = random::truncated_normal(shape, {.mean = 1, .stddev = 3, .dtype = dtype, .seed = 3});
  CHECK(normal.spec() == TensorSpec{dtype, shape});
  CHECK(distance_from(flat, [](double x) { return (x - 2) / 4; }) < 1.95);
  CHECK(distance_from(normal, [&](double x) { return (1 + bell(x)) / 2; }) < 1.95);
  CHECK(distance_from(cut, [&](double x) { return (1 + bell(x) / bell(7)) / 2; }) < 1.95);
  CHECK(max(abs(cut - 1)).item<double>() <= 6);
  CHECK(max(abs(normal - 1)).item<double>() > 10);
}

TEST_CASE("a uniform draw never rounds up to maxval", "[ops][random]") {
  CHECK(max(random::uniform({1000}, {.minval = 1e7, .maxval = 1e7 + 2, .seed = 1})).item<double>() == 1e7 + 1);
}

TEST_CASE("whole draws cover their range evenly", "[ops][random]") {
  const Tensor dice = random::integers({12000}, -2, 4, {.seed = 1});
  CHECK(dice.dtype() == DType::int32);
  CHECK(all(dice >= -2 && dice < 4).item<bool>());
  for (int face = -2; face < 4; ++face) CHECK(share_of(dice == face) == Approx(1.0 / 6).margin(0.012));
  CHECK(share_of(random::bernoulli({12000}, {.probability = 0.2, .seed = 1})) == Approx(0.2).margin(0.012));

  std::vector<int> order = random::permutation(500, {.seed = 1}).to_vector<int>();
  CHECK_FALSE(std::ranges::is_sorted(order));
  std::ranges::sort(order);
  CHECK(order == arange(500).to_vector<int>());
  int unmoved = 0;
  for (int seed = 0; seed < 600; ++seed) unmoved += random::permutation(3, {.seed = seed}).at<int>({2}) == 2 ? 1 : 0;
  CHECK(unmoved == Approx(200).margin(40));
}

TEST_CASE("set_seed repeats the global draws, eagerly and in a graph", "[ops][random]") {
  const auto draw = [] { return Tensors{random::uniform({50}), dropout(ones({50}))}; };
  const auto compiled = function(draw);
  set_seed(11);
  const Tensors first = draw();
  const Tensors second = draw();
  CHECK(share_of(first[0] == second[0]) == 0);
  set_seed(11);
  for (const Tensors& expected : {first, second}) {
    const Tensors actual = compiled();
    CHECK_THAT(actual[0], AllClose(expected[0], 0));
    CHECK_THAT(actual[1], AllClose(expected[1], 0));
  }
  set_seed(12);
  CHECK(share_of(draw()[0] == first[0]) == 0);

  set_seed(11);
  const std::int64_t seed = random::make_seed();
  CHECK(random::make_seed() != seed);
  set_seed(11);
  CHECK(SeedGenerator().state().value().at<std::int64_t>({0}) == seed);
}

TEST_CASE("a SeedGenerator advances on each run, and resumes from its state", "[ops][random]") {
  const SeedGenerator eager(Seed{4});
  const SeedGenerator traced(4);
  const auto compiled = function([&] { return random::normal({40}, {.seed = traced}); });
  const Tensor first = compiled();
  const Tensor saved = traced.state().value();
  const Tensor second = compiled();
  CHECK(share_of(first == second) == 0);
  CHECK_THAT(random::normal({40}, {.seed = eager}), AllClose(first, 0));
  CHECK_THAT(random::normal({40}, {.seed = eager}), AllClose(second, 0));
  CHECK_THAT(eager.state().value(), AllClose({2}, {4, 2}));
  CHECK_FALSE(eager.state().trainable());
  CHECK_THAT(random::normal({40}, {.seed = SeedGenerator(Variable(saved))}), AllClose(second, 0));
}

TEST_CASE("dropout zeroes its share, scales the rest, and has the same mask backwards", "[ops][random]") {
  const Tensor x = ones({100, 200});
  GradientTape tape;
  tape.watch(x);
  const Tensor y = dropout(x, {.rate = 0.2, .seed = SeedGenerator(1)});
  CHECK(share_of(y == 0) == Approx(0.2).margin(0.01));
  CHECK(all(y == 0 || y == 1.25).item<bool>());
  CHECK_THAT(tape.gradient(y, x), AllClose(y, 0));
  CHECK_THAT(dropout(x, {.rate = 0}), AllClose(x, 0));
  CHECK_THAT(dropout(x, {.rate = 1}), AllClose(zeros_like(x), 0));

  const Tensor rows = mean(dropout(x, {.noise_shape = Shape{open_dim, 1}, .seed = 1}), 1);
  CHECK(all(rows == 0 || rows == 2).item<bool>());
  CHECK(share_of(rows == 0) == Approx(0.5).margin(0.15));

  for (const std::int64_t size : {1, 17, 32, 45}) {
    const auto op = [](const Tensor& t) {
      return Tensors{dropout(t, {.rate = 0.3, .seed = 2}), dropout(t, {.noise_shape = Shape{open_dim}, .seed = 3})};
    };
    check_op(op, {uniform_data({3, size})}, {.second_order = true});
  }
}

TEST_CASE("random ops name what is wrong with their options", "[ops][random]") {
  CHECK_ERROR(random::uniform({2}, {.minval = 3, .maxval = 1}), ValueError, "uniform", "[3, 1)");
  CHECK_ERROR(random::uniform({2}, {.dtype = DType::int32}), TypeError, "floating", "int32");
  CHECK_THROWS_AS(random::uniform({-2}), ShapeError);
  CHECK_ERROR(random::normal({2}, {.stddev = -1}), ValueError, "stddev", "-1");
  CHECK_ERROR(random::integers({2}, 5, 5), ValueError, "[5, 5)");
  CHECK_ERROR(random::integers({2}, 0, 257, {.dtype = DType::uint8}), ValueError, "uint8", "256");
  CHECK_ERROR(random::bernoulli({2}, {.probability = 1.5}), ValueError, "1.5");
  CHECK_ERROR(random::permutation(-1), ValueError, "-1");
  CHECK_ERROR(dropout(zeros({2}), {.rate = 1.5}), ValueError, "dropout", "1.5");
  CHECK_ERROR(dropout(zeros({2, 3}), {.noise_shape = Shape{2}}), ShapeError, "[2]", "[2, 3]");
  CHECK_ERROR(SeedGenerator(Variable(zeros({2}))), TypeError, "int64[2]");
}

}  // namespace tinyml::testing
