// The windows that are sums of cosines.
#include <array>
#include <cmath>
#include <numbers>

#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/signal.hpp"

namespace tinyml {
namespace {

Tensor cosine_window(std::string_view who, std::int64_t length, const WindowOptions& options,
                     const std::array<double, 3>& weights) {
  if (length < 0) throw ValueError("{}: expected a length of 0 or more, got {}", who, length);
  if (!is_floating(options.dtype)) throw TypeError("{}: expected a floating dtype, got {}", who, options.dtype);
  if (length <= 1) return ones({length}, options.dtype);
  const std::int64_t period = options.periodic ? length : length - 1;
  const double step = 2 * std::numbers::pi / static_cast<double>(period);
  TensorBuilder window({length}, DType::float64);
  double* const values = window.values<double>().data();
  for (std::int64_t i = 0; i <= period / 2; ++i) {
    const double cosine = std::cos(step * static_cast<double>(i));
    values[i] = weights[0] + weights[2] * (2 * cosine * cosine - 1) - weights[1] * cosine;
    if (period - i < length) values[period - i] = values[i];
  }
  return cast(std::move(window).build(), options.dtype);
}

}  // namespace

Tensor hann_window(std::int64_t length, const WindowOptions& options) {
  return cosine_window("hann_window", length, options, {0.5, 0.5, 0});
}

Tensor blackman_window(std::int64_t length, const WindowOptions& options) {
  return cosine_window("blackman_window", length, options, {0.42, 0.5, 0.08});
}

Tensor hamming_window(std::int64_t length, const WindowOptions& options, double alpha) {
  return cosine_window("hamming_window", length, options, {alpha, 1 - alpha, 0});
}

}  // namespace tinyml
