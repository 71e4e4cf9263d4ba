// The transforms, as calls of one op along one axis after another.
#include "tinyml/ops/fft.hpp"

#include <algorithm>
#include <cmath>

#include "ops/axis_rules.hpp"
#include "ops/signal/fourier_op.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

/// The size of the axis that is transformed.
std::int64_t signal_entries(std::string_view who, const Tensor& x, bool is_complex) {
  if (!is_floating(x.dtype())) throw TypeError("{}: expected a floating dtype, got {}", who, x.dtype());
  if (is_complex ? x.rank() < 2 || x.dim(-1) != 2 : x.rank() < 1)
    throw ShapeError("{}: expected {}, got {}", who,
                     is_complex ? "complex numbers [..., n, 2], as to_complex gives" : "[..., n]", x.shape());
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

/// Along the last axis of the numbers. It leaves the scale to its caller.
Tensor unscaled_transform(const Tensor& x, std::int64_t n, bool inverse, const CallSite& site) {
  return apply(detail::Fourier{n, n, 2, inverse}, first_entries(x, n, site), site);
}

std::int64_t real_signal_length(std::string_view who, const Tensor& x, std::optional<std::int64_t> length) {
  const std::int64_t entries = signal_entries(who, x, true);
  if (entries == open_dim) throw ShapeError("{}: the number of frequencies must not be open, got {}", who, x.shape());
  return transform_length(who, length, 2 * (entries - 1));
}

Tensor real_signal(const Tensor& x, std::int64_t n, double divisor, const CallSite& site) {
  const CallSite step = site.unnamed();
  const Tensor half = first_entries(x, n / 2 + 1, site);
  // A frequency counts for its negative too, unless it is its own.
  TensorBuilder weights({half.dim(-2), 2}, DType::float64);
  const std::span<double> values = weights.values<double>();
  std::ranges::fill(values, 2 / divisor);
  for (const std::int64_t own : {std::int64_t{0}, n % 2 == 0 ? n / 2 : 0}) {
    if (own < half.dim(-2)) std::fill_n(values.begin() + 2 * own, 2, 1 / divisor);
  }
  const Tensor weighted = multiply(half, cast(std::move(weights).build(), x.dtype(), step), step);
  return squeeze(apply(detail::Fourier{n, n, 1, true}, weighted, site), -1, step);
}

struct FftKind {
  std::string_view who;
  bool real = false;
  bool inverse = false;
  int usual_axes = 0;  ///< 0 for all.
};

/// The axes of a transform, none negative, and its length along each.
struct FftAxes {
  FftAxes(const FftKind& kind, const Tensor& x, const FftOptions& options) {
    const bool is_complex = !kind.real || kind.inverse;
    static_cast<void>(signal_entries(kind.who, x, is_complex));
    const int rank = x.rank() - (is_complex ? 1 : 0);
    const int count =
        !options.lengths.empty() ? options.lengths.rank() : (kind.usual_axes != 0 ? kind.usual_axes : rank);
    axes = detail::normalize_axes(kind.who, options.axes.empty() ? detail::axis_range(-count, 0) : options.axes, rank);
    if (!options.lengths.empty() && options.lengths.rank() != axes.rank())
      throw ShapeError("{}: expected a length for each of the axes {}, got {}", kind.who, axes, Axes(options.lengths));
    for (int i = 0; i < axes.rank(); ++i) {
      const std::int64_t size = x.dim(static_cast<int>(axes[i]));
      const bool is_halved = kind.real && kind.inverse && i == axes.rank() - 1 && size != open_dim;
      lengths.push_back(options.lengths.empty() ? transform_length(kind.who, {}, is_halved ? 2 * (size - 1) : size)
                                                : transform_length(kind.who, options.lengths[i], size));
    }
  }

  Axes axes;
  Shape lengths;
};

Tensor transform_axes(const FftKind& kind, Tensor x, const FftOptions& options, const CallSite& site) {
  const auto [axes, lengths] = FftAxes(kind, x, options);
  const CallSite step = site.unnamed();
  double divisor = 1;
  for (const std::int64_t length : lengths) divisor *= static_cast<double>(length);
  if (options.norm == FftNorm::ortho) {
    divisor = std::sqrt(divisor);
  } else if ((options.norm == FftNorm::backward) != kind.inverse) {
    divisor = 1;
  }

  // It comes first, while the elements are still in order.
  if (divisor != 1 && (!kind.real || !kind.inverse)) x = divide(x, divisor, step);
  const int last = x.rank() - (kind.real && !kind.inverse ? 1 : 2);
  const auto exchanged = [&](const Tensor& y, std::int64_t axis) {
    return axis == last ? y : swapaxes(y, static_cast<int>(axis), last, step);
  };
  if (kind.real && !kind.inverse) x = exchanged(rfft(exchanged(x, axes.back()), lengths.back(), site), axes.back());
  for (int i = axes.rank() - (kind.real ? 2 : 1); i >= 0; --i)
    x = exchanged(unscaled_transform(exchanged(x, axes[i]), lengths[i], kind.inverse, i == 0 ? site : step), axes[i]);
  if (!kind.real || !kind.inverse) return x;
  x = exchanged(x, axes.back());
  return exchanged(real_signal(x, real_signal_length(kind.who, x, lengths.back()), divisor, site), axes.back());
}

Tensor frequencies_of(std::string_view who, std::int64_t length, double spacing, DType dtype, bool halved) {
  const std::int64_t n = transform_length(who, length, 0);
  if (!is_floating(dtype)) throw TypeError("{}: expected a floating dtype, got {}", who, dtype);
  if (spacing == 0 || !std::isfinite(spacing))
    throw ValueError("{}: expected a finite spacing other than 0, got {}", who, spacing);
  const Tensor k = arange(halved ? n / 2 + 1 : n, DType::float64);
  return cast((halved ? k : where(k < (n + 1) / 2, k, k - n)) / (static_cast<double>(n) * spacing), dtype);
}

Tensor rolled_by_half(std::string_view who, Tensor x, const Axes& axes, int direction, const CallSite& site) {
  if (axes.empty()) throw ShapeError("{}: expected the axes of the frequencies, got none", who);
  for (const std::int64_t axis : detail::normalize_axes(who, axes, x.rank())) {
    const std::int64_t size = x.dim(static_cast<int>(axis));
    if (size == open_dim) throw ShapeError("{}: the size of axis {} must not be open, got {}", who, axis, x.shape());
    x = roll(x, direction * (size / 2), static_cast<int>(axis), site);
  }
  return x;
}

}  // namespace

Tensor fft(const Tensor& x, std::optional<std::int64_t> length, const CallSite& site) {
  return unscaled_transform(x, transform_length("fft", length, signal_entries("fft", x, true)), false, site);
}

Tensor ifft(const Tensor& x, std::optional<std::int64_t> length, const CallSite& site) {
  const std::int64_t n = transform_length("ifft", length, signal_entries("ifft", x, true));
  return divide(unscaled_transform(x, n, true, site), n, site.unnamed());
}

Tensor rfft(const Tensor& x, std::optional<std::int64_t> length, const CallSite& site) {
  const std::int64_t n = transform_length("rfft", length, signal_entries("rfft", x, false));
  return apply(detail::Fourier{n, n / 2 + 1}, first_entries(expand_dims(x, -1, site.unnamed()), n, site), site);
}

Tensor irfft(const Tensor& x, std::optional<std::int64_t> length, const CallSite& site) {
  const std::int64_t n = real_signal_length("irfft", x, length);
  return real_signal(x, n, static_cast<double>(n), site);
}

Tensor fftn(const Tensor& x, const FftOptions& options, const CallSite& site) {
  return transform_axes({.who = "fftn"}, x, options, site);
}

Tensor ifftn(const Tensor& x, const FftOptions& options, const CallSite& site) {
  return transform_axes({.who = "ifftn", .inverse = true}, x, options, site);
}

Tensor rfftn(const Tensor& x, const FftOptions& options, const CallSite& site) {
  return transform_axes({.who = "rfftn", .real = true}, x, options, site);
}

Tensor irfftn(const Tensor& x, const FftOptions& options, const CallSite& site) {
  return transform_axes({.who = "irfftn", .real = true, .inverse = true}, x, options, site);
}

Tensor fft2(const Tensor& x, const FftOptions& options, const CallSite& site) {
  return transform_axes({.who = "fft2", .usual_axes = 2}, x, options, site);
}

Tensor ifft2(const Tensor& x, const FftOptions& options, const CallSite& site) {
  return transform_axes({.who = "ifft2", .inverse = true, .usual_axes = 2}, x, options, site);
}

Tensor rfft2(const Tensor& x, const FftOptions& options, const CallSite& site) {
  return transform_axes({.who = "rfft2", .real = true, .usual_axes = 2}, x, options, site);
}

Tensor irfft2(const Tensor& x, const FftOptions& options, const CallSite& site) {
  return transform_axes({.who = "irfft2", .real = true, .inverse = true, .usual_axes = 2}, x, options, site);
}

Tensor fftfreq(std::int64_t length, double spacing, DType dtype) {
  return frequencies_of("fftfreq", length, spacing, dtype, false);
}

Tensor rfftfreq(std::int64_t length, double spacing, DType dtype) {
  return frequencies_of("rfftfreq", length, spacing, dtype, true);
}

Tensor fftshift(const Tensor& x, const Axes& axes, const CallSite& site) {
  return rolled_by_half("fftshift", x, axes, 1, site);
}

Tensor ifftshift(const Tensor& x, const Axes& axes, const CallSite& site) {
  return rolled_by_half("ifftshift", x, axes, -1, site);
}

}  // namespace tinyml
