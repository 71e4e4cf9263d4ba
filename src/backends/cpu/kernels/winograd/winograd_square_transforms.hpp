// The transforms of Winograd's F(4x4, 3x3), with the channels in the vector lanes. In the transformed domain a tile
// has 36 points, which lie `point_stride` floats apart and are padded with zeros to whole vectors.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/gemm/epilogue.hpp"

namespace tinyml::kernels {

inline constexpr int winograd_outputs = 4;  ///< Along each side of a tile.
inline constexpr int winograd_inputs = 6;
inline constexpr int winograd_points = winograd_inputs * winograd_inputs;

/// A square of pixels, some of which may lie outside the image.
struct ImageWindow {
  std::int64_t image = 0;  ///< The offset of the image's first element.
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;  ///< Of the image.
  std::int64_t width = 0;
  std::int64_t channels = 0;
};

/// `zeros` stands in for the pixels outside.
void transform_input(const float* x, const ImageWindow& window, const float* zeros, float* points,
                     std::int64_t point_stride);
void transform_output(const float* points, std::int64_t point_stride, const ImageWindow& window, float* y,
                      const Epilogue& epilogue);
/// In place, from the nine taps in the first nine points; `count` is in whole vectors.
void transform_filter(float* points, std::int64_t point_stride, std::int64_t count);

/// The transposes of the last two, for the filter's gradient.
void transform_output_gradient(const float* dy, const ImageWindow& window, const float* zeros, float* points,
                               std::int64_t point_stride);
void transform_filter_gradient(float* points, std::int64_t point_stride, std::int64_t count);

}  // namespace tinyml::kernels
