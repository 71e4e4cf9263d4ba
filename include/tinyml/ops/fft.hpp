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

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

/// Complex [..., n, 2] -> [..., length, 2]. The length is n by default.
[[nodiscard]] Tensor fft(const Tensor& x, std::optional<std::int64_t> length = {}, const CallSite& site = {});
/// The inverse of `fft`, which divides by the length.
[[nodiscard]] Tensor ifft(const Tensor& x, std::optional<std::int64_t> length = {}, const CallSite& site = {});

/// Real [..., n] -> [..., length / 2 + 1, 2]: the frequencies that are not negative.
[[nodiscard]] Tensor rfft(const Tensor& x, std::optional<std::int64_t> length = {}, const CallSite& site = {});
/// The inverse of `rfft`: [..., n, 2] -> real [..., length]. The length is 2 * (n - 1) by default.
[[nodiscard]] Tensor irfft(const Tensor& x, std::optional<std::int64_t> length = {}, const CallSite& site = {});

}  // namespace tinyml
