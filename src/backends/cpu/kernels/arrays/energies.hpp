// Sums of squares, by which a kernel learns whether its input has outliers. Such a sum is finite only if every term is,
// and the rounding of a sum of products grows with its root.
#pragma once
#include <cmath>
#include <cstdint>

#include "backends/cpu/kernels/conv/conv_shape.hpp"

namespace tinyml::kernels {

[[nodiscard]] float energy(const float* x, std::int64_t count);

/// It may also be false for values above 1e16 or so.
[[nodiscard]] inline bool surely_finite(const float* x, std::int64_t count) { return std::isfinite(energy(x, count)); }
[[nodiscard]] inline float finite_or_zero(float x) { return std::isfinite(x) ? x : 0; }

/// One image of a convolution over two axes, with no stride along the width.
struct EnergyMap {
  ConvAxis height{};
  ConvAxis width{};
  std::int64_t channels = 0;
  float* pixels = nullptr;  ///< The energy of each input pixel, with zeros for the padding of each line.

  /// A vector may be read from any pixel of a line.
  [[nodiscard]] std::int64_t pitch() const { return width.reach(width.output) + 16; }
};

/// Writes the given input lines of the map, but not their padding.
void measure_pixels(const EnergyMap& map, const float* image, IndexRange lines);

/// Writes the energy of each window of some output lines, which has room for one more vector. Returns whether all are
/// finite and within a factor of `spread` of one another.
[[nodiscard]] bool measure_windows(const EnergyMap& map, IndexRange lines, float spread, float* windows);

}  // namespace tinyml::kernels
