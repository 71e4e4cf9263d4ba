// Quantize and Dequantize.
#include <cmath>

#include "ops/quantization/quantization_ops.hpp"
#include "support/check_op.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

using detail::FixedPoint, detail::Quantization, detail::Rounding;

/// What a fixed-point kernel makes of a sum, for the factor `bits * 2^(-31 - shift)`.
std::int64_t scaled_in_integers(std::int64_t sum, std::int64_t bits, int shift) {
  const std::int64_t high = (sum * bits + (std::int64_t{1} << 30)) >> 31;
  const std::int64_t magnitude = (std::abs(high) + (std::int64_t{1} << (shift - 1))) >> shift;
  return high < 0 ? -magnitude : magnitude;
}

}  // namespace

TEST_CASE("quantize rounds halves as it is asked to, and saturates", "[ops]") {
  const Tensor x = tensor({-1.25F, -0.75F, -0.25F, 0.25F, 0.75F, 1.3F, 1e30F, -HUGE_VALF, NAN});
  const Quantization to{scalar(0.5F), scalar(10)};
  CHECK(detail::quantize(x, to).dtype() == DType::uint8);
  CHECK_THAT(detail::quantize(x, to), AllClose({9}, {8, 8, 10, 10, 12, 13, 255, 0, 0}));
  CHECK_THAT(detail::quantize(x, to, Rounding::half_away_from_zero), AllClose({9}, {7, 8, 9, 11, 12, 13, 255, 0, 0}));
  const Tensor wide = detail::quantize(x, {scalar(0.5F), scalar(0), -32768, 32767});
  CHECK(wide.dtype() == DType::int32);
  CHECK_THAT(wide, AllClose({9}, {-2, -2, 0, 0, 2, 3, 32767, -32768, -32768}));
}

TEST_CASE("each channel may have its own scale and zero point", "[ops]") {
  const Tensor integers = cast(reshape(arange(6), {2, 3}), DType::uint8);
  const Quantization rows{tensor({1.0F, 0.5F}, {2, 1}), tensor({1, 5}, {2, 1})};
  const Quantization columns{tensor({1.0F, 2.0F, 4.0F}), scalar(2)};
  CHECK_THAT(detail::dequantize(integers, rows), AllClose({2, 3}, {-1, 0, 1, -1, -0.5, 0}, 0));
  CHECK_THAT(detail::dequantize(integers, columns), AllClose({2, 3}, {-2, -2, 0, 1, 4, 12}, 0));
  for (const Quantization& each : {rows, columns})
    CHECK_THAT(detail::quantize(detail::dequantize(integers, each), each), AllClose(integers));

  CHECK_ERROR(detail::dequantize(integers, {ones({2}), scalar(0)}), ShapeError, "Dequantize", "[2]", "[2, 3]");
  CHECK_ERROR(detail::dequantize(integers, {rows.scale, tensor({1, 2, 3})}), ShapeError, "input 2");
  CHECK_ERROR(detail::dequantize(ones({2, 3}), rows), TypeError, "expected integers");
  CHECK_ERROR(detail::quantize(ones({2}), {scalar(1.0F), scalar(0.0F)}), TypeError, "must be int32");
}

TEST_CASE("fixed-point rounding equals that of integers, ties included", "[ops]") {
  const std::int64_t bits = GENERATE(std::int64_t{1} << 30, 1'518'500'250, 2'147'483'647);
  const int shift = GENERATE(1, 4);
  const float unit = 3.3e-4F;
  const double factor = std::ldexp(static_cast<double>(bits), -31 - shift);
  std::vector<std::int32_t> expected;
  for (int sum = -2000; sum <= 2000; ++sum)
    expected.push_back(static_cast<std::int32_t>(scaled_in_integers(sum, bits, shift)));
  const Quantization to{scalar(static_cast<float>(unit / factor)), scalar(0), -32768, 32767};
  const FixedPoint rounding{scalar(unit), scalar(factor), scalar(std::ldexp(0.5, -shift))};
  const Tensor x = arange(-2000.0, 2001.0) * unit;
  CHECK_THAT(detail::quantize(x, to, rounding), AllClose(tensor(expected)));
  const Tensors inputs{x, to.scale, to.zero_point, rounding.unit, rounding.multiplier, rounding.nudge};
  CHECK_THAT(detail::Quantize({to.low, to.high, Rounding::fixed_point}).decompose(inputs).at(0),
             AllClose(tensor(expected)));
}

TEST_CASE("the kernels and decompositions of Quantize and Dequantize follow their references", "[ops]") {
  const Shape each = GENERATE(Shape{}, Shape{37}, Shape{33, 1}, Shape{5, 1, 1}, Shape{5, 33, 1});
  const Rounding rounding = GENERATE(Rounding::half_to_even, Rounding::half_away_from_zero);
  const Tensors inputs{round(uniform_data({5, 33, 37}) * 300) / 4, ceil(abs(uniform_data(each, 2)) * 3 + 0.1) / 2,
                       cast(abs(uniform_data(each, 3)) * 200, DType::int32)};
  const auto both = [=](const Tensors& x) {
    const Tensor integers = detail::quantize(x[0], {x[1], x[2]}, rounding);
    return Tensors{integers, detail::dequantize(integers, {x[1], x[2]})};
  };
  check_op(both, inputs, {.tolerance = 0, .gradient = false});
  const Tensors results = both(inputs);
  CHECK_THAT(detail::Quantize({.rounding = rounding}).decompose(inputs).at(0), AllClose(results[0]));
  CHECK_THAT(detail::Dequantize::decompose(Tensors{results[0], inputs[1], inputs[2]}).at(0), AllClose(results[1], 0));
}

TEST_CASE("a gradient passes straight through rounding, within the range", "[ops]") {
  const Quantization to{scalar(0.5F), scalar(2), 0, 6};
  const auto total = [&](const Tensor& x) { return sum(square(detail::round_to_steps(x, to))); };
  const Tensor x = tensor({-1.2F, -0.9F, 0.6F, 1.9F, 2.1F});
  CHECK_THAT(grad(total)(x), AllClose({5}, {0, -2, 1, 4, 0}));
  CHECK_THAT(function([&](const Tensor& at) { return grad(total)(at); })(x), AllClose({5}, {0, -2, 1, 4, 0}));
  const auto of_scale = [](const Tensor& scale) { return sum(detail::dequantize(tensor({3, 7}), {scale, scalar(2)})); };
  CHECK_THAT(grad(of_scale)(scalar(0.5F)), AllClose({}, {6}));
}

}  // namespace tinyml::testing
