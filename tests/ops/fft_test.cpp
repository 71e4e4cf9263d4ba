// The Fourier transforms. Known values are NumPy's.
#include "tinyml/ops/fft.hpp"

#include <numbers>

#include "support/op_models.hpp"

namespace tinyml::testing {

TEST_CASE("the Fourier transforms give NumPy's numbers, also when they cut or pad", "[fft]") {
  const Tensor x = tensor({1.0F, 2.0F, -1.0F, 0.5F, 3.0F, -2.0F});
  const Tensor z = reshape(x, {3, 2});
  CHECK_THAT(fft(z), AllClose({3, 2}, {3, 0.5, 2.16506, 6.2141, -2.16506, -0.714102}));
  CHECK_THAT(ifft(z, 4), AllClose({4, 2}, {0.75, 0.125, -0.625, 0.75, 1.25, -0.125, -0.375, 1.25}));
  CHECK_THAT(rfft(x, 5), AllClose({3, 2}, {5.5, 0, 2.94959, 1.83273, -3.19959, -0.8388}));
  CHECK_THAT(irfft(z), AllClose({4}, {0.5, -0.75, 1.5, -0.25}));
  CHECK_THAT(irfft(z, 5), AllClose({5}, {1, -0.61441, 0.016025, 1.77283, -1.17444}));
  CHECK_THAT(irfft(z, 2), AllClose({2}, {0, 1}));
  CHECK_THAT(rfft(zeros({0}), 2), AllClose({2, 2}, {0, 0, 0, 0}));
}

TEST_CASE("the fast transform equals the plain sum for every radix, and for large primes", "[fft]") {
  const std::int64_t length = GENERATE(1, 2, 3, 4, 5, 7, 8, 11, 13, 17, 34, 60, 97, 143);
  const std::int64_t rows = GENERATE(1, 6);
  CAPTURE(length, rows);
  const Tensor z = normal_data({rows, length, 2}, 1, DType::float64);
  const Tensors fast{fft(z), ifft(z), fft(cast(z, DType::float32))};
  const RuntimeGuard guard;
  set_kernels(Kernels::reference);
  CHECK_THAT(fast[0], AllClose(fft(z), 1e-12));
  CHECK_THAT(fast[1], AllClose(ifft(z), 1e-12));
  CHECK_THAT(fast[2], AllClose(cast(fft(z), DType::float32), 2e-5));
}

TEST_CASE("a long transform of prime length finds a tone, and its inverse restores it", "[fft]") {
  constexpr std::int64_t length = 65537;  // The plain sum would have four billion terms.
  const Tensor tone = cos(arange(length, DType::float64) * (2 * std::numbers::pi * 1234 / length));
  const Tensor spectrum = rfft(tone);
  const Tensor peak = one_hot(scalar(2 * 1234), spectrum.size(), {.dtype = DType::float64});
  CHECK_THAT(flatten(spectrum) / (length / 2.0), AllClose(peak, 1e-10));
  CHECK_THAT(irfft(spectrum, length), AllClose(tone, 1e-10));
}

TEST_CASE("the Fourier transforms have gradients and axis rules, and run in a Runner", "[fft]") {
  const std::int64_t length = GENERATE(6, 17);
  const auto all_four = [&](const Tensor& z) { return rfft(irfft(ifft(square(fft(z, length)), 9), length), 12); };
  check_op(all_four, {uniform_data({2, 3, 7, 2})}, {.second_order = true});
  check_in_runner(all_four, {uniform_data({5, 7, 2})});
  check_op([&](const Tensor& x) { return rfft(x, 2 * length); }, {uniform_data({101, 12})}, {.gradient = false});
}

TEST_CASE("the Fourier transforms refuse what is no signal", "[fft]") {
  CHECK_ERROR(fft(zeros({4, 3})), ShapeError, "fft", "[..., n, 2]", "[4, 3]");
  CHECK_ERROR(rfft(zeros({4}, DType::int32)), TypeError, "rfft", "int32");
  CHECK_ERROR(irfft(zeros({1, 2})), ValueError, "irfft", "length", "got 0");
  CHECK_ERROR(rfft(Input({.shape = {open_dim}})), ValueError, "rfft", "open size");
}

}  // namespace tinyml::testing
