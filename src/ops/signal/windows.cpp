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
  const double step = 2 * std::numbers::pi / static_cast<double>(options.periodic ? length : length - 1);
  TensorBuilder window({length}, DType::float64);
  for (double i = 0; double& value : window.values<double>()) {
    const double angle = step * i++;
    value = weights[0] + weights[2] * std::cos(2 * angle) - weights[1] * std::cos(angle);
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
