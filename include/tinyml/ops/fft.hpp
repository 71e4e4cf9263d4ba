// Discrete Fourier transforms, with NumPy's signs and scales. They take O(n log n) time for any length.
//
// There is no complex dtype: a complex tensor has a last axis of size 2, for the real and the imaginary part. The
// transforms run along the last axis of the numbers, and take floating tensors; any other throws TypeError.
//
// A `length` cuts the input or pads it with zeros. It is needed if that axis has an open size. One below 1 throws
// ValueError.
#pragma once
#include <cstdint>
#include <optional>

#include "tinyml/ops/operand.hpp"

namespace tinyml {

/// Complex [..., n, 2] -> [..., length, 2]. The length is n by default.
[[nodiscard]] Tensor fft(const Tensor& x, std::optional<std::int64_t> length = {}, const CallSite& site = {});
/// The inverse of `fft`, which divides by the length.
[[nodiscard]] Tensor ifft(const Tensor& x, std::optional<std::int64_t> length = {}, const CallSite& site = {});

/// Real [..., n] -> [..., length / 2 + 1, 2]: the frequencies that are not negative.
[[nodiscard]] Tensor rfft(const Tensor& x, std::optional<std::int64_t> length = {}, const CallSite& site = {});
/// The inverse of `rfft`: [..., n, 2] -> real [..., length]. The length is 2 * (n - 1) by default.
[[nodiscard]] Tensor irfft(const Tensor& x, std::optional<std::int64_t> length = {}, const CallSite& site = {});

/// Which direction divides by the number of entries. With `ortho`, both divide by its root.
enum class FftNorm : std::uint8_t { backward, ortho, forward };

struct FftOptions {
  /// One for each of `axes`. By default they are as for one axis.
  Shape lengths{};
  /// Axes of the numbers, so -1 is the one before the two parts. By default, the last as many as there are `lengths`.
  Axes axes{};
  FftNorm norm = FftNorm::backward;
};

/// The same along any axes, by default all: `fftn(z, {.axes = 0})`. Only the last of the axes is real, and halved.
[[nodiscard]] Tensor fftn(const Tensor& x, const FftOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor ifftn(const Tensor& x, const FftOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor rfftn(const Tensor& x, const FftOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor irfftn(const Tensor& x, const FftOptions& options = {}, const CallSite& site = {});

/// The same, by default along the last two axes.
[[nodiscard]] Tensor fft2(const Tensor& x, const FftOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor ifft2(const Tensor& x, const FftOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor rfft2(const Tensor& x, const FftOptions& options = {}, const CallSite& site = {});
[[nodiscard]] Tensor irfft2(const Tensor& x, const FftOptions& options = {}, const CallSite& site = {});

/// Complex numbers from their parts, which broadcast: [...] -> [..., 2]. Integers give float32.
[[nodiscard]] Tensor to_complex(const Operand& real, const Operand& imaginary = 0, const CallSite& site = {});

/// The frequency of each entry of an `fft` or an `rfft`, for samples that are `spacing` apart.
[[nodiscard]] Tensor fftfreq(std::int64_t length, double spacing = 1, DType dtype = DType::float32);
[[nodiscard]] Tensor rfftfreq(std::int64_t length, double spacing = 1, DType dtype = DType::float32);

/// Moves the frequency 0 to the middle of `axes`, and back. It takes any tensor, so in a complex one the last axis of
/// the numbers is -2. Throws ShapeError if there are no axes, or one has an open size.
[[nodiscard]] Tensor fftshift(const Tensor& x, const Axes& axes, const CallSite& site = {});
[[nodiscard]] Tensor ifftshift(const Tensor& x, const Axes& axes, const CallSite& site = {});

}  // namespace tinyml
