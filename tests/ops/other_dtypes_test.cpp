// The kernels for float64, int32, uint8 and bool, and the rarer float32 functions, against the references.
#include <cmath>
#include <limits>
#include <numbers>

#include "support/check_op.hpp"
#include "support/element_rows.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

/// On each instruction set, each element must be within `tolerance * (floor + its size)` of the reference's.
void check_against_reference(const std::function<Tensor()>& compute, double tolerance, double floor = 1) {
  const RuntimeGuard guard;
  set_kernels(Kernels::reference);
  const Tensor expected = compute();
  set_kernels(Kernels::tuned);
  for (const std::string& set : instruction_sets()) {
    set_instruction_set(set);
    CAPTURE(set);
    const std::string mismatch = describe_mismatch(compute(), expected, tolerance, floor);
    CAPTURE(mismatch);
    CHECK(mismatch.empty());
  }
}

/// Ordinary numbers, all sizes, the ends of each function's domain, and the roots of the sine and the cosine.
Tensor numbers_of_every_kind(DType dtype, std::uint64_t seed) {
  constexpr double inf = std::numeric_limits<double>::infinity();
  const auto spread = [&](double low, double high) { return uniform_data({200}, seed++, low, high, DType::float64); };
  const auto powers = [&](double low, double high) {
    return map_in_double(spread(low, high), [](double x) { return std::pow(10, x); });
  };
  const Tensor sizes =
      concatenate({tensor({0.0,     0.1,     0.5,          1.0,          2.0,   3.0,   6.0,   8.0,         31.0,
                           32.0,    88.0,    89.0,         255.0,        256.0, 709.0, 710.0, 1000.0,      32768.0,
                           33000.0, 65536.0, 2147483647.0, 2147483648.0, 3e38,  1e300, inf,   std::nan("")}),
                   spread(0, 1), spread(0, 8), floor(spread(0, 40)), powers(-18, 18), 1 - powers(-15, 0),
                   1 + powers(-15, 0), floor(spread(0, 300)) * (std::numbers::pi / 2)});
  const Tensor both = concatenate({sizes, -sizes});
  return cast(take(both, argsort(uniform_data(both.shape(), seed))), dtype);
}

TEST_CASE("each elementwise function gives its formula's value in each dtype", "[elementwise]") {
  using F = detail::ElementFunction;
  const DType dtype = GENERATE(DType::boolean, DType::uint8, DType::int32, DType::float32, DType::float64);
  const Tensor a = numbers_of_every_kind(dtype, 1);
  const Tensor b = numbers_of_every_kind(dtype, 20);
  const bool single = dtype == DType::float32;
  for (const detail::ElementRow* row : rows_that_take(dtype)) {
    CAPTURE(row->name, dtype);
    // These subtract nearly equal numbers, or are products that overflow float32 on the way.
    if (row->name.ends_with("Grad") || row->function == F::sigmoid_cross_entropy) continue;
    const bool has_absolute_error =
        row->function == F::gelu || row->function == F::hard_sigmoid || row->function == F::hard_silu;
    const Tensors operands = operands_for(*row, a, b);
    check_against_reference([&] { return detail::elementwise(row->function, operands); }, single ? 1e-6 : 2e-15,
                            has_absolute_error ? 1
                            : single           ? 1e-30
                                               : 1e-290);
  }
}

TEST_CASE("each cast gives the same on every instruction set", "[elementwise]") {
  const auto dtypes = {DType::boolean, DType::uint8, DType::int32, DType::int64, DType::float32, DType::float64};
  for (const DType from : dtypes) {
    const Tensor x = numbers_of_every_kind(from, 1);
    for (const DType to : dtypes) {
      CAPTURE(from, to);
      check_against_reference([&] { return cast(x, to); }, 0);
      check_against_reference([&] { return cast(slice(x, 0, {.step = -3}), to); }, 0);
    }
  }
}

TEST_CASE("operands of other dtypes broadcast and may have any strides and lengths", "[elementwise]") {
  const DType dtype = GENERATE(DType::uint8, DType::int32, DType::float64);
  const std::int64_t length = GENERATE(1, 3, 63, 64, 65, 512, 1500);
  const Tensor x = integer_data({5, length}, 1, 0, 99, dtype);
  for (const Shape& shape : {Shape{}, Shape{length}, Shape{5, 1}, Shape{2, 1, 1}, Shape{5, length}}) {
    CAPTURE(dtype, length, shape);
    const Tensor y = integer_data(shape, 2, 0, 99, dtype);
    check_against_reference([&] { return where(x < y, x - y, strided_copy(x) + y); }, 0);
  }
}

TEST_CASE("a power of the base has a whole logarithm, and a remainder of 0 has the divisor's sign", "[elementwise]") {
  const DType dtype = GENERATE(DType::float32, DType::float64);
  const Tensor exponents = arange(-30, 31, 1, dtype);
  CHECK_THAT(log2(power(2, exponents)), AllClose(exponents, 0));
  CHECK_THAT(log10(power(10, arange(0, 11, 1, dtype))), AllClose(arange(0, 11, 1, dtype), 0));
  const Tensor remainders = cast(tensor({-4.0, 4.0, 4.0}), dtype) % cast(tensor({2.0, 2.0, -2.0}), dtype);
  CHECK_THAT(sign(1 / remainders), AllClose({3}, {1, 1, -1}));
}

TEST_CASE("the odd functions keep the sign of zero", "[elementwise]") {
  const Tensor zero = full({9}, -0.0, GENERATE(DType::float32, DType::float64));
  using Function = Tensor (*)(const Tensor&, const CallSite&);
  for (const Function function : std::initializer_list<Function>{sin, tan, sinh, tanh, arcsin, arctan, arcsinh, arctanh,
                                                                 erf, erfinv, expm1, log1p})
    CHECK(all(1 / function(zero, {}) < 0).item<bool>());
}

TEST_CASE("a function of a few steps has their gradient, also through a variable that was read earlier",
          "[elementwise]") {
  const Variable weight(tensor({-2.0F, 0.25F, 2.0F}));
  CHECK_THAT(clip(weight, -1, 1), AllClose({3}, {-1, 0.25, 1}));
  CHECK_THAT(grad([](const Tensor& x) { return sum(clip(x, -1, 1) + soft_shrink(x)); })(weight.value()),
             AllClose({3}, {1, 1, 1}));
  CHECK(clip(tensor({1, 5}), 1.5, 4).dtype() == DType::float32);
}

TEST_CASE("reductions of each dtype agree with the reference along any axes", "[reductions]") {
  const DType dtype = GENERATE(DType::boolean, DType::uint8, DType::int32, DType::float32, DType::float64);
  const Shape shape = GENERATE(Shape{3, 5, 2}, Shape{2, 37, 19}, Shape{3, 1, 700}, Shape{600, 2, 1});
  Tensor x = is_floating(dtype) ? uniform_data(shape, 1, 0.9, 1.1, dtype) : integer_data(shape, 1, 1, 120, dtype);
  x = where(uniform_data(shape, 2, 0, 1) < 0.003, zeros({}, dtype), x);
  if (is_floating(dtype)) x = where(uniform_data(shape, 3, 0, 1) < 0.001, std::nan(""), x);
  const Tensor sparse = where(x == 0, ones({}, dtype), zeros({}, dtype));
  for (const Axes& axes : {Axes{}, Axes{0}, Axes{1}, Axes{2}, Axes{0, 1}, Axes{2, 1}, Axes{0, 2}}) {
    CAPTURE(dtype, shape, axes);
    for (const auto reduce : {sum, prod, mean, max, min, argmax, argmin, all})
      check_against_reference([&] { return reduce(x, axes, {}, {}); }, dtype == DType::float64 ? 1e-13 : 1e-5);
    check_against_reference([&] { return any(sparse, axes); }, 0);
  }
}

TEST_CASE("a product of large and small factors that take turns does not overflow", "[reductions]") {
  CHECK_THAT(prod(tile(tensor({0x1p100F, 0x1p-100F}), {500})), AllClose({}, {1}));
  CHECK_THAT(sum(tile(tensor({1e308, -1e308}), {500})), AllClose({}, {0}));
}

TEST_CASE("softmax, the losses, the normalizations and the updates keep the digits of float64", "[normalization]") {
  const std::int64_t width = GENERATE(1, 3, 21, 70);
  const auto data = [](const Shape& shape, std::uint64_t seed) {
    return uniform_data(shape, seed, 0.5, 3, DType::float64);
  };
  const Tensor x = data({4, width, width}, 1);
  const Tensor hidden = where(arange(width) % 3 == 1, -std::numeric_limits<double>::infinity(), x);
  const Tensor row = data({width}, 2);
  const Tensor rate = scalar(0.1);
  const std::vector<std::function<Tensor()>> cases{
      [&] { return softmax(hidden); },
      [&] { return softmax(where(x > 2.9, std::nan(""), x), 1); },
      [&] { return log_softmax(hidden * 400, {1, 2}); },
      [&] { return softmax_cross_entropy(where(isinf(hidden), 0, x), hidden); },
      [&] { return sparse_softmax_cross_entropy(integer_data({4, width}, 3, 0, width), x); },
      [&] { return sigmoid_cross_entropy(x / 3, x * 4 - 7); },
      [&] { return layer_norm(x, row, -row); },
      [&] { return rms_norm(x, row); },
      [&] { return batch_norm(x, row, -row, row / 2, row * 2); },
      [&] { return batch_norm(x, row, -row, row / 2, row * 2, {.axis = 1}); },
      [&] { return batch_norm_training(x, row, -row).output; },
      [&] { return batch_norm_training(x, row, -row, {.axis = 1}).output; },
      [&] { return sgd_update(x, x * x, rate); },
      [&] { return momentum_update(x, x * x, -x, rate, {.nesterov = true}).weight; },
      [&] { return adam_update(x, x * x, -x, x / 2, rate).weight; }};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(width, i);
    check_against_reference(cases[i], 1e-13);
  }
}

TEST_CASE("products, windows and attention agree with the references in float64 and int32", "[matmul]") {
  const std::int64_t n = GENERATE(1, 3, 21, 70);
  CAPTURE(n);
  for (const DType dtype : {DType::int32, DType::float64}) {
    const auto data = [&](const Shape& shape) { return integer_data(shape, 1, -99, 99, dtype); };
    check_against_reference([&] { return matmul(data({2, 1, 3, n}), data({3, n, n + 1})); }, 0);
    check_against_reference([&] { return matmul(transpose(data({n, 9})), data({n})); }, 0);
    check_against_reference([&] { return max_pool(data({2, 5, 6, n}), {3, 2, Padding::same}); }, 0);
  }
  const auto data = [](const Shape& shape, std::uint64_t seed) { return normal_data(shape, seed, DType::float64); };
  const Tensor images = data({2, 7, 6, n}, 1);
  const Tensor mask = uniform_data({2, 1, 5, n}, 1) > 0;
  const auto attention = [&](const DotProductAttentionOptions& options) {
    return dot_product_attention(data({2, 5, 4, n}, 2), data({2, n, 2, n}, 3), data({2, n, 2, 7}, 4), options);
  };
  const std::vector<std::function<Tensor()>> cases{
      [&] { return average_pool(images, {3, 2, Padding::same}); },
      [&] { return max_pool(where(images > 2, std::nan(""), images)); },
      [&] { return depthwise_conv(images, data({3, 2, n, 1}, 2), {.padding = Padding::same, .dilation_rate = 2}); },
      [&] { return depthwise_conv(images, data({3, 3, n, 1}, 2), {.strides = 2}); },
      [&] { return attention({}); },
      [&] { return attention({.mask = mask, .unseeing = UnseeingQuery::zeros}); },
      [&] { return attention({.is_causal = true, .sliding_window = 3}); },
      [&] {
        return affine_transform(images, tensor({0.9F, 0.2F, 0.0F, -0.1F, 1.0F, 0.5F, 0.0F, 0.0F}), {.fill_value = 0.1});
      },
      [&] { return linalg::det(data({n, 2, 2}, 1)) + linalg::det(data({n, 3, 3}, 2)); }};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    CAPTURE(i);
    check_against_reference(cases[i], 1e-13);
  }
}

TEST_CASE("with a bias and an offset, a query that sees no key gives the mean of all values", "[attention]") {
  const Tensor values = tensor({1.0F, 2.0F, 6.0F}, {1, 3, 1, 1});
  const Tensor output = dot_product_attention(
      ones({1, 1, 1, 1}), values, values,
      {.bias = zeros({3}), .mask = zeros({3}, DType::boolean), .is_causal = true, .query_offset = scalar(0)});
  CHECK_THAT(output, AllClose({1, 1, 1, 1}, {3}));
}

TEST_CASE("real and complex transforms agree with the plain sum, for any rows, lengths and padding", "[fft]") {
  const DType dtype = GENERATE(DType::float32, DType::float64);
  const std::int64_t length = GENERATE(1, 2, 6, 14, 15, 16, 34, 52, 80);
  for (const std::int64_t rows : {1, 3, 8, 11}) {
    CAPTURE(dtype, length, rows);
    const Tensor z = normal_data({rows, 12, 2}, 1, dtype);
    for (const auto transform : {fft, ifft, irfft})
      check_against_reference([&] { return transform(z, length, {}); }, dtype == DType::float32 ? 1e-5 : 1e-13);
    const auto slopes = grad([&](const Tensor& x) { return sum(square(rfft(x, length) + 1)); });
    check_against_reference([&] { return slopes(flatten(z, 1)) / length; }, dtype == DType::float32 ? 1e-5 : 1e-13);
  }
}

TEST_CASE("long sorts are stable, and draws in float64 are those of the reference", "[indexing]") {
  const DType dtype = GENERATE(DType::uint8, DType::int32, DType::int64, DType::float32, DType::float64);
  const Tensor x = numbers_of_every_kind(dtype, 1);
  check_against_reference([&] { return argsort(x); }, 0);
  check_against_reference([&] { return top_k(x, 300).indices; }, 0);
  check_against_reference([&] { return argsort(zeros({200}, dtype)); }, 0);
  check_against_reference([] { return random::uniform({131}, {.minval = -2, .dtype = DType::float64, .seed = 1}); }, 0);
}

TEST_CASE("a random integer is the remainder of its draw, for any range", "[random]") {
  const std::int64_t low = std::numeric_limits<std::int64_t>::min();
  const auto draws = [&](std::int64_t minval, std::int64_t maxval) {
    return random::integers({131}, minval, maxval, {.dtype = DType::int64, .seed = 5}).to_vector<std::int64_t>();
  };
  const std::vector<std::int64_t> whole = draws(low, std::numeric_limits<std::int64_t>::max());
  for (const std::int64_t range : {std::int64_t{1}, std::int64_t{2}, std::int64_t{100}, (std::int64_t{1} << 62) + 1}) {
    std::vector<std::int64_t> expected;
    for (const std::int64_t draw : whole) {
      const std::uint64_t bits = static_cast<std::uint64_t>(draw) - static_cast<std::uint64_t>(low);
      expected.push_back(static_cast<std::int64_t>(bits % static_cast<std::uint64_t>(range)));
    }
    CHECK(draws(0, range) == expected);
  }
}

}  // namespace
}  // namespace tinyml::testing
