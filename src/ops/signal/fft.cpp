// The four transforms, as calls of one op.
#include "tinyml/ops/fft.hpp"

#include "ops/signal/fourier_op.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

/// The size of the axis that is transformed.
std::int64_t signal_entries(std::string_view who, const Tensor& x, bool is_complex) {
  if (!is_floating(x.dtype())) throw TypeError("{}: expected a floating dtype, got {}", who, x.dtype());
  if (is_complex ? x.rank() < 2 || x.dim(-1) != 2 : x.rank() < 1)
    throw ShapeError("{}: expected {}, got {}", who, is_complex ? "complex numbers [..., n, 2]" : "[..., n]",
                     x.shape());
  return x.dim(is_complex ? -2 : -1);
}

std::int64_t transform_length(std::string_view who, std::optional<std::int64_t> given, std::int64_t otherwise) {
  if (!given && otherwise == open_dim) throw ValueError("{}: an axis of open size needs a length", who);
  const std::int64_t length = given.value_or(otherwise);
  if (length < 1 || length > detail::Fourier::longest)
    throw ValueError("{}: expected a length from 1 to 2^30, got {}", who, length);
  return length;
}

Tensor first_entries(const Tensor& x, std::int64_t most, const CallSite& site) {
  return x.dim(-2) != open_dim && x.dim(-2) <= most ? x : slice(x, -2, {0, most}, site.unnamed());
}

}  // namespace

Tensor fft(const Tensor& x, std::optional<std::int64_t> length, const CallSite& site) {
  const std::int64_t n = transform_length("fft", length, signal_entries("fft", x, true));
  return apply(detail::Fourier{n, n}, first_entries(x, n, site), site);
}

Tensor ifft(const Tensor& x, std::optional<std::int64_t> length, const CallSite& site) {
  const std::int64_t n = transform_length("ifft", length, signal_entries("ifft", x, true));
  return divide(apply(detail::Fourier{n, n, 2, true}, first_entries(x, n, site), site), n, site.unnamed());
}

Tensor rfft(const Tensor& x, std::optional<std::int64_t> length, const CallSite& site) {
  const std::int64_t n = transform_length("rfft", length, signal_entries("rfft", x, false));
  return apply(detail::Fourier{n, n / 2 + 1}, first_entries(expand_dims(x, -1, site.unnamed()), n, site), site);
}

Tensor irfft(const Tensor& x, std::optional<std::int64_t> length, const CallSite& site) {
  const std::int64_t entries = signal_entries("irfft", x, true);
  if (entries == open_dim) throw ShapeError("irfft: the number of frequencies must not be open, got {}", x.shape());
  const std::int64_t n = transform_length("irfft", length, 2 * (entries - 1));
  const CallSite step = site.unnamed();
  const Tensor half = first_entries(x, n / 2 + 1, site);
  // A frequency counts for its negative too, unless it is its own.
  TensorBuilder weights({half.dim(-2), 1}, DType::float64);
  for (std::int64_t k = 0; double& weight : weights.values<double>())
    weight = (2 * k++ % n == 0 ? 1 : 2) / static_cast<double>(n);
  const Tensor weighted = multiply(half, cast(std::move(weights).build(), x.dtype(), step), step);
  return squeeze(apply(detail::Fourier{n, n, 1, true}, weighted, site), -1, step);
}

}  // namespace tinyml
