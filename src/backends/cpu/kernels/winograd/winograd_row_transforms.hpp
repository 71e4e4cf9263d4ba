// The transforms of Winograd's F(9 - r, r), with the channels in the vector lanes. A few pixels of a row are taken as
// the coefficients of a polynomial, and its values at eight points stand for them.
#pragma once
#include <cstdint>
#include <span>

#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

inline constexpr int row_points = 8;

/// The same few pixels in each of several rows. Those outside the two ranges read as 0, and are not written.
struct PixelStrip {
  std::int64_t offset = 0;  ///< Of the first pixel in the first row, even if that is outside.
  IndexRange rows{};
  IndexRange pixels{};
};

struct PixelStrips {
  std::span<const PixelStrip> strips{};
  std::int64_t rows = 0;
  std::int64_t pixels = 0;  ///< Eight for inputs, and otherwise at most seven.
  std::int64_t channels = 0;
  std::int64_t row_step = 0;
  std::int64_t pixel_step = 0;
};

/// For each point, the rows of all strips one after another. Whole vectors are read and written, so the last row needs
/// room for that.
struct PointRows {
  float* data = nullptr;
  std::int64_t point_step = 0;
  std::int64_t row_step = 0;
};

/// For the inputs of a convolution.
void transform_strip_inputs(const float* x, const PixelStrips& strips, const PointRows& points);
/// For its filter, and for the gradient of its outputs. The points may take the place of the pixels.
void evaluate_strips(const float* source, const PixelStrips& strips, const PointRows& points);
/// The transpose of that: from sums of products to the outputs, or to the gradient of the filter.
void combine_strips(const PointRows& points, const PixelStrips& strips, float* result, const Epilogue& epilogue);

}  // namespace tinyml::kernels
