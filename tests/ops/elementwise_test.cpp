// Arithmetic, comparisons, mathematical functions and activations.
#include <catch2/catch.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "support/check_op.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::testing {
namespace {

constexpr float float_nan = std::numeric_limits<float>::quiet_NaN();
constexpr float float_infinity = std::numeric_limits<float>::infinity();

struct UnaryCase {
  std::string name;
  Tensor (*op)(const Tensor&);
  double (*definition)(double);
  double low = -4;
  double high = 4;
};

// The op, and what it should give for the number x.
#define UNARY(call, ...) #call, [](const Tensor& x) { return call; }, [](double x) -> double { return __VA_ARGS__; }

std::vector<UnaryCase> math_cases() {
  return {{UNARY(-x, -x)},
          {UNARY(abs(x), std::abs(x))},
          {UNARY(sign(x), x / std::abs(x))},
          {UNARY(square(x), std::pow(x, 2))},
          {UNARY(floor(x), std::floor(x))},
          {UNARY(ceil(x), std::ceil(x))},
          {UNARY(trunc(x), std::trunc(x))},
          {UNARY(round(x), std::round(x))},
          {UNARY(sqrt(x), std::sqrt(x)), 0.1},
          {UNARY(rsqrt(x), std::pow(x, -0.5)), 0.1},
          {UNARY(reciprocal(x), 1 / x), 0.1},
          {UNARY(exp(x), std::exp(x))},
          {UNARY(expm1(x), std::exp(x) - 1)},
          {UNARY(log(x), std::log(x)), 0.1},
          {UNARY(log1p(x), std::log(1 + x)), -0.9},
          {UNARY(log2(x), std::log2(x)), 0.1},
          {UNARY(log10(x), std::log10(x)), 0.1},
          {UNARY(sin(x), std::sin(x))},
          {UNARY(cos(x), std::cos(x))},
          {UNARY(tan(x), std::tan(x)), -1.2, 1.2},
          {UNARY(arcsin(x), std::asin(x)), -0.9, 0.9},
          {UNARY(arccos(x), std::acos(x)), -0.9, 0.9},
          {UNARY(arctan(x), std::atan(x))},
          {UNARY(sinh(x), std::sinh(x))},
          {UNARY(cosh(x), std::cosh(x))},
          {UNARY(tanh(x), std::tanh(x))},
          {UNARY(arcsinh(x), std::asinh(x))},
          {UNARY(arccosh(x), std::acosh(x)), 1.1},
          {UNARY(arctanh(x), std::atanh(x)), -0.9, 0.9},
          {UNARY(erf(x), std::erf(x))},
          {UNARY(erfinv(erf(x)) * x, std::pow(x, 2)), -1, 1},
          {UNARY(power(x, 2) + power(x, 3), std::pow(x, 2) * (1 + x))}};
}

std::vector<UnaryCase> activation_cases() {
  return {{UNARY(relu(x), std::max(x, 0.0))},
          {UNARY(relu6(x), std::clamp(x, 0.0, 6.0)), -4, 10},
          {UNARY(relu(x, {.max_value = 0.8}), std::clamp(x, 0.0, 0.8))},
          {UNARY(relu(x, {.negative_slope = 0.2, .max_value = 1.5, .threshold = 0.4}),
                 x > 0.4 ? std::min(x, 1.5) : 0.2 * (x - 0.4))},
          {UNARY(leaky_relu(x), x > 0 ? x : 0.2 * x)},
          {UNARY(elu(x, 0.7), x > 0 ? x : 0.7 * (std::exp(x) - 1))},
          {UNARY(celu(x, 2), x > 0 ? x : 2 * (std::exp(x / 2) - 1))},
          {UNARY(selu(x), 1.05070098 * (x > 0 ? x : 1.67326324 * (std::exp(x) - 1)))},
          {UNARY(gelu(x), x * (1 + std::erf(x / std::sqrt(2.0))) / 2)},
          {UNARY(gelu(x, true), x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2)},
          {UNARY(silu(x), x / (1 + std::exp(-x)))},
          {UNARY(mish(x), std::tanh(std::log(1 + std::exp(x))) * x)},
          {UNARY(sigmoid(x), 1 / (1 + std::exp(-x)))},
          {UNARY(log_sigmoid(x), -std::log(1 + std::exp(-x)))},
          {UNARY(softplus(x), std::log(1 + std::exp(x)))},
          {UNARY(softsign(x), x / (1 + std::abs(x)))},
          {UNARY(squareplus(x), (x + std::hypot(x, 2)) / 2)},
          {UNARY(sparse_plus(x), x >= 1 ? x : std::pow(std::max(x + 1, 0.0), 2) / 4)},
          {UNARY(sparse_sigmoid(x), std::clamp((x + 1) / 2, 0.0, 1.0))},
          {UNARY(hard_sigmoid(x), std::clamp(x / 6 + 0.5, 0.0, 1.0))},
          {UNARY(hard_silu(x), std::clamp(x / 6 + 0.5, 0.0, 1.0) * x)},
          {UNARY(hard_tanh(x), std::clamp(x, -1.0, 1.0))},
          {UNARY(hard_shrink(x), std::abs(x) > 0.5 ? x : 0)},
          {UNARY(soft_shrink(x), std::copysign(std::max(std::abs(x) - 0.5, 0.0), x))},
          {UNARY(tanh_shrink(x), x - std::tanh(x))},
          {UNARY(threshold(x, 1, -7), x > 1 ? x : -7)}};
}

struct BinaryCase {
  std::string name;
  Tensor (*op)(const Tensor&, const Tensor&);
  double (*definition)(double, double);
  double low = -3;
};

#define BINARY(call, ...) \
  #call, [](const Tensor& a, const Tensor& b) { return call; }, [](double a, double b) -> double { return __VA_ARGS__; }

std::vector<BinaryCase> binary_cases() {
  return {{BINARY(a + b, a + b)},
          {BINARY(a - b, a - b)},
          {BINARY((a) * (b), (a) * (b))},
          {BINARY(a / b, a / b), 0.3},
          {BINARY(divide_no_nan(a, b), a / b), 0.3},
          {BINARY(floor_divide(a, b), std::floor(a / b))},
          {BINARY(a % b, a - b * std::floor(a / b))},
          {BINARY(power(a, b), std::pow(a, b)), 0.3},
          {BINARY(squared_difference(a, b), std::pow(a - b, 2))},
          {BINARY(maximum(a, b), std::max(a, b))},
          {BINARY(minimum(a, b), std::min(a, b))},
          {BINARY(clip(a, -1, b), std::min(std::max(a, -1.0), b))},
          {BINARY(arctan2(a, b), std::atan2(a, b))},
          {BINARY(logaddexp(a, b), std::log(std::exp(a) + std::exp(b)))},
          {BINARY(where(a < 0, a, b), a < 0 ? a : b)},
          {BINARY(a < b, a < b)},
          {BINARY(a >= b, a >= b)},
          {BINARY(a > 0 && b <= 1, a > 0 && b <= 1)},
          {BINARY(a > 0 || !(b > 1), a > 0 || b <= 1)},
          {BINARY(logical_xor(a > 0, relu(b)), (a > 0) != (b > 0))}};
}

/// Calls `check` on each instruction set, and on the reference kernels.
void on_every_kernel(const std::function<void()>& check) {
  const RuntimeGuard guard;
  for (const std::string& name : instruction_sets()) {
    CAPTURE(name);
    set_instruction_set(name);
    check();
  }
  INFO("reference");
  set_kernels(Kernels::reference);
  check();
}

/// The gradient of the sum of `op`'s elements.
Tensor slopes_of(const std::function<Tensor(const Tensor&)>& op, const Tensor& x) {
  return grad([&](const Tensor& t) { return sum(op(t)); })(x);
}

template <typename A, typename B>
concept Addable = requires(A a, B b) { a + b; };

}  // namespace

TEST_CASE("unary functions and activations match their definitions", "[ops][elementwise]") {
  for (const std::vector<UnaryCase>& cases : {math_cases(), activation_cases()}) {
    for (const UnaryCase& each : cases) {
      CAPTURE(each.name);
      const Tensor x = uniform_data({83}, 3, each.low, each.high);
      CHECK_THAT(each.op(x), AllClose(map_in_double(x, each.definition), 2e-6));
      check_op(each.op, {x}, {.second_order = true});
      on_every_kernel([&] { CHECK(std::isnan(each.op(scalar(float_nan)).item<float>())); });
    }
  }
}

TEST_CASE("binary functions match their definitions, and broadcast", "[ops][elementwise]") {
  for (const BinaryCase& each : binary_cases()) {
    CAPTURE(each.name);
    const Tensor a = uniform_data({5, 1}, 1, each.low, 3);
    const Tensor b = uniform_data({19}, 2, each.low, 3);
    std::vector<double> expected;
    for (const double row : a.to_vector<double>()) {
      for (const double column : b.to_vector<double>()) expected.push_back(each.definition(row, column));
    }
    CHECK_THAT(each.op(a, b), AllClose({5, 19}, expected));
    check_op(each.op, {a, b}, {.second_order = true});
  }
}

TEST_CASE("elementwise kernels are right around vector and block edges", "[ops][elementwise]") {
  const auto op = [](const Tensor& a, const Tensor& b) { return Tensors{where(a > b, a - b, b), a <= b}; };
  for (const std::int64_t size : {0, 1, 7, 8, 9, 15, 16, 17, 63, 64, 65, 1023, 1024, 1025, 2049}) {
    CAPTURE(size);
    check_op(op, {uniform_data({size}, 1), uniform_data({size}, 2)}, {.gradient = false});
  }
  const std::vector<std::pair<Shape, Shape>> pairs{
      {{300, 8}, {8}},   {{300, 7}, {7}},      {{300, 10}, {300, 1}},      {{5, 511}, {511}},
      {{5, 512}, {512}}, {{3, 1100}, {1100}},  {{3, 1100}, {3, 1}},        {{}, {2100}},
      {{0, 3}, {3}},     {{40, 6, 5}, {6, 1}}, {{7, 1, 9, 2}, {11, 1, 2}}, {{4001, 9}, {9}}};
  for (const auto& [a, b] : pairs) {
    CAPTURE(to_string(a), to_string(b));
    check_op(op, {uniform_data(a, 1), uniform_data(b, 2)}, {.gradient = false});
  }
}

TEST_CASE("the vector functions keep their stated relative error", "[ops][elementwise]") {
  // Besides its range, each case is swept over tiny arguments of both signs, where they are in the range.
  const std::vector<UnaryCase> cases{{UNARY(exp(x), std::exp(x)), -87, 88.7},
                                     {UNARY(expm1(x), std::expm1(x)), -3, 3},
                                     {UNARY(log(x), std::log(x)), 0, 3},
                                     {UNARY(log(x), std::log(x)), 0, 3e38},
                                     {UNARY(log1p(x), std::log1p(x)), -0.9999, 3},
                                     {UNARY(sin(x), std::sin(x)), -7, 7},
                                     {UNARY(sin(x), std::sin(x)), -15000, 15000},
                                     {UNARY(cos(x), std::cos(x)), -7, 7},
                                     {UNARY(cos(x), std::cos(x)), -15000, 15000},
                                     {UNARY(cos(x), std::cos(x)), 0, 3e38},
                                     {UNARY(tanh(x), std::tanh(x)), -11, 11},
                                     {UNARY(sigmoid(x), 1 / (1 + std::exp(-x))), -80, 30},
                                     {UNARY(softplus(x), std::log1p(std::exp(x))), -80, 30},
                                     {UNARY(erf(x), std::erf(x)), -5, 5}};
  const RuntimeGuard guard;
  const auto sweep = [](double low, double high) {
    std::vector<float> points = uniform_data({20000}, 1, low, high).to_vector<float>();
    for (float tiny = 1e-30f; tiny < 0.9f; tiny *= 1.1f) points.insert(points.end(), {tiny, low < 0 ? -tiny : tiny});
    return tensor(points);
  };
  for (const UnaryCase& each : cases) {
    const Tensor x = sweep(each.low, each.high);
    const Tensor expected = map_in_double(converted(x, DType::float64), each.definition);
    for (const std::string& name : instruction_sets()) {
      CAPTURE(each.name, name);
      set_instruction_set(name);
      CHECK(describe_mismatch(converted(each.op(x), DType::float64), expected, 4e-7, 0).empty());
    }
  }

  const Tensor x = converted(sweep(-0.9999999, 0.9999999), DType::float64);
  const Tensor inverse = erfinv(x);
  CHECK_THAT(map_in_double(inverse, [](double y) { return std::erf(y); }), AllClose(x, 1e-15));
  CHECK(erfinv(scalar(1 - 0x1p-53)).item<double>() == Approx(5.863584748755168).epsilon(1e-12));
  for (const std::string& name : instruction_sets()) {
    set_instruction_set(name);
    CHECK(describe_mismatch(converted(erfinv(converted(x, DType::float32)), DType::float64), inverse, 4e-7, 0).empty());
    CHECK(erfinv(scalar(1 - 0x1p-24f)).item<double>() == Approx(3.8325068569007).epsilon(4e-7));
  }

  const Tensor wide = converted(sweep(-12, 12), DType::float64);
  const Tensor exact = map_in_double(wide, [](double v) { return v * std::erfc(-v / std::sqrt(2.0)) / 2; });
  for (const std::string& name : instruction_sets()) {
    set_instruction_set(name);
    const Tensor error = abs(gelu(converted(wide, DType::float32)) / exact - 1);
    CHECK(max(error / (square(wide) + 1)).item<double>() <= 6e-7);
  }
}

TEST_CASE("functions have the right limits and special values", "[ops][elementwise]") {
  constexpr double inf = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const Tensor x = tensor({-float_infinity, -1e30f, -1.0f, 0.0f, 1e30f, float_infinity});
  const Tensor odd = tensor({float_nan, 1.0f, float_infinity});
  on_every_kernel([&] {
    CHECK_THAT(exp(x), AllClose({6}, {0, 0, 0.36787944, 1, inf, inf}));
    CHECK_THAT(expm1(x), AllClose({6}, {-1, -1, -0.63212056, 0, inf, inf}));
    CHECK_THAT(log(x), AllClose({6}, {nan, nan, nan, -inf, 69.0775528, inf}));
    CHECK_THAT(log1p(x), AllClose({6}, {nan, nan, -inf, 0, 69.0775528, inf}));
    CHECK_THAT(tanh(x), AllClose({6}, {-1, -1, -0.76159416, 0, 1, 1}));
    CHECK_THAT(erf(x), AllClose({6}, {-1, -1, -0.84270079, 0, 1, 1}));
    CHECK_THAT(erfinv(x), AllClose({6}, {nan, nan, -inf, 0, nan, nan}));
    CHECK_THAT(sigmoid(x), AllClose({6}, {0, 0, 0.26894142, 0.5, 1, 1}));
    CHECK_THAT(softplus(x), AllClose({6}, {0, 0, 0.31326169, 0.69314718, 1e30, inf}));
    CHECK_THAT(logaddexp(x, x), AllClose({6}, {-inf, -1e30, -0.30685282, 0.69314718, 1e30, inf}));
    CHECK_THAT(round(tensor({-2.5f, -0.5f, 0.49999997f, 1.5f, 2.5f, 1e30f})), AllClose({6}, {-2, 0, 0, 2, 2, 1e30}));
    CHECK_THAT(hard_sigmoid(tensor({-3.0f, 3.0f})), AllClose({2}, {0, 1}, 0));
    CHECK_THAT(maximum(odd, 2), AllClose({3}, {nan, 2, inf}));
    CHECK_THAT(minimum(2, odd), AllClose({3}, {nan, 1, 2}));
    CHECK_THAT(odd == odd, AllClose({3}, {0, 1, 1}));
    CHECK_THAT(odd != odd, AllClose({3}, {1, 0, 0}));
    CHECK_THAT(isnan(odd), AllClose({3}, {1, 0, 0}));
    CHECK_THAT(isinf(-odd), AllClose({3}, {0, 0, 1}));
    CHECK_THAT(isfinite(odd), AllClose({3}, {0, 1, 0}));
    CHECK_THAT(isclose(odd, tensor({float_nan, 1.000001f, float_infinity})), AllClose({3}, {0, 1, 1}));
    CHECK_THAT(isclose(1, odd), AllClose({3}, {0, 1, 0}));
    CHECK_THAT(isclose(odd, float_nan, {.equal_nan = true}), AllClose({3}, {1, 0, 0}));
    CHECK_THAT(nan_to_num(odd, 5), AllClose({3}, {5, 1, 3.4028234e38}));
    CHECK_THAT(divide_no_nan(odd, 0), AllClose({3}, {0, 0, 0}));
    CHECK_THAT(cast(odd, DType::boolean), AllClose({3}, {1, 1, 1}));
    CHECK_THAT(cast(odd, DType::uint8), AllClose({3}, {0, 1, 255}));
  });
}

TEST_CASE("activations and their gradients are finite at extremes", "[ops][elementwise]") {
  const Tensor x = tensor({-1e30f, -1e4f, -100.0f, 100.0f, 1e4f, 1e30f});
  for (const UnaryCase& each : activation_cases()) {
    CAPTURE(each.name);
    CHECK(all(isfinite(each.op(x))).item<bool>());
    CHECK(all(abs(slopes_of(each.op, x)) < 1.1).item<bool>());
  }
  CHECK_THAT(slopes_of([](const Tensor& t) { return silu(t); }, x), AllClose({6}, {0, 0, 0, 1, 1, 1}));
  CHECK_THAT(squareplus(x), AllClose({6}, {0, 0, 0.009999, 100.009999, 1e4, 1e30}, 1e-3));
}

TEST_CASE("gradients at ties and kinks are TensorFlow's", "[ops][elementwise]") {
  const Tensor x = tensor({0.0f, 6.0f});
  const auto slopes = [&](const std::function<Tensor(const Tensor&)>& op) { return slopes_of(op, x); };
  CHECK_THAT(slopes([](const Tensor& t) { return relu(t); }), AllClose({2}, {0, 1}));
  CHECK_THAT(slopes([](const Tensor& t) { return relu6(t); }), AllClose({2}, {0, 0}));
  CHECK_THAT(slopes([](const Tensor& t) { return leaky_relu(t); }), AllClose({2}, {0.2, 1}));
  CHECK_THAT(slopes([](const Tensor& t) { return selu(t); }), AllClose({2}, {1.050701, 1.050701}));
  CHECK_THAT(slopes([](const Tensor& t) { return abs(t); }), AllClose({2}, {0, 1}));
  CHECK_THAT(slopes([](const Tensor& t) { return maximum(t, 6); }), AllClose({2}, {0, 1}));
  CHECK_THAT(slopes([](const Tensor& t) { return maximum(6, t); }), AllClose({2}, {0, 0}));
  CHECK_THAT(slopes([](const Tensor& t) { return clip(t, 0, 6); }), AllClose({2}, {1, 1}));
  CHECK_THAT(slopes([](const Tensor& t) { return logaddexp(t, 6); }), AllClose({2}, {0.00247262, 0.5}));
  CHECK_THAT(slopes([](const Tensor& t) { return power(t, 0); }), AllClose({2}, {0, 0}));
  CHECK_THAT(slopes([](const Tensor& t) { return divide_no_nan(1, t); }), AllClose({2}, {0, -1.0 / 36}));
  CHECK_THAT(slopes([](const Tensor& t) { return cast(t, DType::float64) * 2; }), AllClose(full({2}, 2)));
}

TEST_CASE("numbers are weak, and tensors promote in the order of DType", "[ops][elementwise]") {
  const Tensor flags = tensor({true, false});
  const Tensor bytes = tensor<std::uint8_t>({200, 3});
  const Tensor ints = tensor({7, -7});
  CHECK_THAT(tensor({1.0f}) * 0.5, AllClose(tensor({0.5f})));
  CHECK_THAT(tensor({1.0}) * 0.1, AllClose(tensor({0.1}), 0));
  CHECK_THAT(ints * 0.5, AllClose(tensor({3.5f, -3.5f})));
  CHECK_THAT(ints / 2, AllClose(tensor({3.5f, -3.5f})));
  CHECK_THAT(ints + std::size_t{1}, AllClose(tensor({8, -6})));
  CHECK_THAT(ints + ((std::int64_t{1} << 60) + 1),
             AllClose(tensor({(std::int64_t{1} << 60) + 8, (std::int64_t{1} << 60) - 6})));
  CHECK_THAT(100 + bytes, AllClose(tensor<std::uint8_t>({44, 103})));
  CHECK_THAT(bytes + 300, AllClose(tensor({500, 303})));
  CHECK_THAT(bytes > -1, AllClose(tensor({true, true})));
  CHECK_THAT(bytes + ints, AllClose(tensor({207, -4})));
  CHECK_THAT(1 - flags, AllClose(tensor({0, 1})));
  CHECK_THAT(flags + flags, AllClose(flags));
  CHECK_THAT(flags * !flags, AllClose(tensor({false, false})));
  CHECK_THAT(flags * tensor({2.0, 3.0}), AllClose(tensor({2.0, 0.0})));
  CHECK_THAT(where(flags, 1.5, 0), AllClose(tensor({1.5f, 0.0f})));
  CHECK_THAT(where(ints - 7, ints, 0), AllClose(tensor({0, -7})));
  CHECK_THAT(sqrt(tensor({4, 9})), AllClose(tensor({2.0f, 3.0f})));
  CHECK_THAT(relu(ints), AllClose(tensor({7, 0})));
}

TEST_CASE("a floored quotient has NumPy's value at infinities, and its sign at 0", "[ops][elementwise]") {
  const Tensor a = tensor<float>({-3, 3, 3, -1, -0.0F, 3});
  const Tensor b = tensor<float>({INFINITY, -INFINITY, INFINITY, -2, 2, 0});
  on_every_kernel([&] {
    const Tensor quotients = floor_divide(a, b);
    CHECK_THAT(quotients, AllClose(tensor<float>({-1, -1, 0, 0, 0, INFINITY})));
    CHECK_FALSE(std::signbit(quotients.at<float>({3})));
    CHECK(std::signbit(quotients.at<float>({4})));
  });
}

TEST_CASE("integer arithmetic is exact, wraps around, and never traps", "[ops][elementwise]") {
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  const Tensor a = tensor({7, -7, 7, -7, 5});
  const Tensor b = tensor({2, 2, -2, -2, 0});
  on_every_kernel([&] {
    CHECK_THAT(floor_divide(a, b), AllClose(tensor({3, -4, -4, 3, 0})));
    CHECK_THAT(a % b, AllClose(tensor({1, 1, -1, -1, 0})));
    CHECK_THAT(power(a, b), AllClose(tensor({49, 49, 0, 0, 1})));
    CHECK_THAT(scalar(2147483647) + 1, AllClose(scalar(std::numeric_limits<std::int32_t>::min())));
    CHECK_THAT(floor_divide(scalar(least), -1), AllClose(scalar(least)));
    CHECK_THAT(scalar(least) % -1, AllClose(scalar(std::int64_t{0})));
    CHECK_FALSE((scalar(least) == least + 1).item<bool>());
  });
  for (const DType dtype : {DType::boolean, DType::uint8, DType::int32, DType::int64, DType::float64}) {
    CAPTURE(dtype);
    const std::int64_t high = dtype == DType::boolean ? 2 : 90;
    const auto op = [](const Tensor& x, const Tensor& y) {
      return Tensors{x * y + x, where(x < y, x, y), abs(x - y), cast(x, DType::float32), cast(y, DType::boolean)};
    };
    check_op(op, {integer_data({30, 70}, 1, 0, high, dtype), integer_data({70}, 2, 0, high, dtype)},
             {.gradient = false});
  }
}

TEST_CASE("operators take variables, rebind handles, and leave other types alone", "[ops][elementwise]") {
  const Variable gain(tensor({2.0f, 4.0f}));
  Tensor x = -gain;
  const Tensor before = x;
  x += 1;
  x *= gain;
  x -= gain / gain;
  x /= 2;
  CHECK_THAT(x, AllClose({2}, {-1.5, -6.5}));
  CHECK_THAT(before, AllClose({2}, {-2, -4}));
  STATIC_REQUIRE(!Addable<DType, DType>);
  STATIC_REQUIRE(!Addable<Shape, int>);
  STATIC_REQUIRE(!Addable<Tensor, const char*>);
}

TEST_CASE("an operator's node has the caller's line, TensorFlow's name and a cost", "[ops][elementwise]") {
  TraceRecorder recorder;
  const int line = __LINE__ + 1;
  const Tensor y = zeros({3, 1}) - zeros({4});
  const Trace trace = recorder.finish();
  const NodeInfo& node = *trace.executions.back().node;
  CHECK(node.op_type == "Sub");
  CHECK(node.float_ops == 12);
  CHECK(node.frames.back().line == line);
  CHECK_THAT(node.frames.back().file, Catch::EndsWith("elementwise_test.cpp"));
}

TEST_CASE("glu and sparsemax work along an axis", "[ops][elementwise]") {
  CHECK_THAT(glu(tensor({3.0f, 4.0f, 0.0f, 100.0f})), AllClose({2}, {1.5, 4}));
  // The support is {1, 0.5}, whose running totals 1 and 1.5 give a threshold of 0.75.
  CHECK_THAT(sparsemax(tensor({0.5f, -2.0f, 1.0f}, {3, 1}), 0), AllClose({3, 1}, {0, 0, 0.25}));
  check_op([](const Tensor& x) { return Tensors{glu(x, 0), sparsemax(x)}; }, {distinct_data({4, 7})});
}

TEST_CASE("elementwise ops name what is wrong with their arguments", "[ops][elementwise]") {
  CHECK_ERROR(zeros({2, 3}) + zeros({4}), ShapeError, "Add", "[2, 3]", "[4]");
  CHECK_ERROR(where(zeros({2}), zeros({3}), 0), ShapeError, "[2]", "[3]");
  CHECK_ERROR(glu(zeros({2, 3})), ShapeError, "glu", "even", "[2, 3]");
  CHECK_ERROR(celu(zeros({2}), 0), ValueError, "celu", "alpha");
  CHECK_THROWS_AS(Tensor() + 1, StateError);
}

}  // namespace tinyml::testing
