// The vector loops of a convolution with one channel and one filter, with neighbouring pixels in the lanes.
#pragma once
#include <cstdint>
#include <span>

#include "backends/cpu/kernels/gemm/epilogue.hpp"

namespace tinyml::kernels {

/// Lines of output pixels that follow one another in memory. Each is at least one vector long.
struct PlaneLines {
  const float* x = nullptr;
  std::span<const std::int64_t> starts{};  ///< In `x`, of each line's first patch.
  std::span<const std::int64_t> taps{};    ///< From the start of a patch.
  std::int64_t width = 0;
};

/// Takes no addend.
void filter_plane(const PlaneLines& lines, const float* filter, float* y, const Epilogue& epilogue);
/// Adds to `dfilter`.
void correlate_planes(const PlaneLines& lines, const float* dy, float* dfilter);

}  // namespace tinyml::kernels
