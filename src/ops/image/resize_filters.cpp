// Positions are computed in float, as TensorFlow computes them: in a large image, their rounding shows in the result.
#include "ops/image/resize_filters.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace tinyml::detail {
namespace {

double filter_radius(Interpolation interpolation) {
  switch (interpolation) {
    case Interpolation::bicubic:
    case Interpolation::mitchellcubic: return 2;
    case Interpolation::lanczos3: return 3;
    case Interpolation::lanczos5: return 5;
    case Interpolation::gaussian: return 1.5;
    default: return 1;
  }
}

// The unnormalized weight of a pixel at distance `x`.
double filter_weight(Interpolation interpolation, double x) {
  const double radius = filter_radius(interpolation);
  if (x >= radius) return 0;
  switch (interpolation) {
    case Interpolation::bicubic:  // Keys's, with a = -0.5.
      return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2;
    case Interpolation::mitchellcubic:
      return x < 1 ? (7.0 / 6 * x - 2) * x * x + 8.0 / 9 : ((-7.0 / 18 * x + 2) * x - 10.0 / 3) * x + 16.0 / 9;
    case Interpolation::lanczos3:
    case Interpolation::lanczos5: {
      const double angle = std::numbers::pi * x;
      return x <= 1e-3 ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
    }
    case Interpolation::gaussian: return std::exp(-2 * x * x);
    default: return 1 - x;
  }
}

// Appends the unnormalized taps of one output.
void add_resize_taps(ResizeFilter& filter, std::int64_t output, float scale, const ResizeOptions& options) {
  const auto add = [&](double low, double high, const auto& weight_of) {
    const std::int64_t last = std::min(static_cast<std::int64_t>(high), filter.inputs - 1);
    for (std::int64_t i = std::clamp<std::int64_t>(static_cast<std::int64_t>(low), 0, last); i <= last; ++i) {
      const double weight = weight_of(static_cast<double>(i));
      if (weight != 0) filter.taps.push_back({i, weight});
    }
  };
  const float centre = (static_cast<float>(output) + 0.5F) * scale;

  if (options.interpolation == Interpolation::nearest) {
    add(centre, centre, [](double) { return 1.0; });
  } else if (options.interpolation == Interpolation::area) {
    const double low = static_cast<float>(output) * scale;
    const double high = static_cast<float>(output + 1) * scale;
    add(low, std::ceil(high) - 1, [&](double i) { return std::min(i + 1, high) - std::max(i, low); });
  } else {
    double position = centre - 0.5;
    if (options.interpolation == Interpolation::bicubic && !options.antialias) {
      constexpr double table_steps = 1024;  // TensorFlow looks these weights up in a table.
      position = std::nearbyint(position * table_steps) / table_steps;
    }
    const double stretch = options.antialias ? std::max(scale, 1.0F) : 1.0;
    const double reach = filter_radius(options.interpolation) * stretch;
    add(std::ceil(position - reach), std::floor(position + reach),
        [&](double i) { return filter_weight(options.interpolation, std::abs(i - position) / stretch); });
  }
}

}  // namespace

ResizeFilter resize_filter(std::int64_t inputs, std::int64_t outputs, const ResizeOptions& options) {
  ResizeFilter filter{.inputs = inputs};
  const float scale = static_cast<float>(inputs) / static_cast<float>(outputs);
  for (std::int64_t output = 0; output < outputs; ++output) {
    add_resize_taps(filter, output, scale, options);
    const std::span row(filter.taps.begin() + filter.starts.back(), filter.taps.end());
    double total = 0;
    for (const ResampleTap& tap : row) total += tap.weight;
    for (ResampleTap& tap : row) tap.weight /= total;
    filter.starts.push_back(static_cast<std::int64_t>(filter.taps.size()));
  }
  return filter;
}

ResizeFilter ResizeFilter::transposed() const {
  const auto at = [](std::int64_t index) { return static_cast<std::size_t>(index); };
  ResizeFilter result{outputs(), std::vector<std::int64_t>(at(inputs + 1)), taps};
  for (const ResampleTap& tap : taps) ++result.starts[at(tap.index + 1)];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());

  std::vector<std::int64_t> next = result.starts;
  for (std::int64_t output = 0; output < outputs(); ++output) {
    for (std::int64_t i = starts[at(output)]; i < starts[at(output + 1)]; ++i) {
      result.taps[at(next[at(taps[at(i)].index)]++)] = {output, taps[at(i)].weight};
    }
  }
  return result;
}

}  // namespace tinyml::detail
