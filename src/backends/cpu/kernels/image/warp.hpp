// Projective warps of contiguous images [batch, height, width, channels].
#pragma once
#include <array>
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

struct WarpProblem {
  enum class Edge : std::uint8_t { constant, reflect, wrap, nearest };

  std::int64_t batch = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  bool bilinear = true;
  Edge edge = Edge::constant;
  float fill_value = 0;
  const float* transforms = nullptr;  ///< Rows of 8.
  std::int64_t transform_stride = 8;  ///< 0 if all images share one.
};

/// The input pixels that make one output pixel.
struct WarpSample {
  int count = 0;
  std::array<std::int64_t, 4> pixels{};  ///< row * width + column.
  std::array<float, 4> weights{};
  float fill_weight = 0;  ///< The share that falls outside the image.
};

[[nodiscard]] WarpSample warp_sample(const WarpProblem& problem, std::int64_t image, std::int64_t row,
                                     std::int64_t column);

void warp(const WarpProblem& problem, const float* x, float* y, Workers workers);

/// The transpose of `warp` with a fill value of 0.
void warp_gradient(const WarpProblem& problem, const float* dy, float* dx, Workers workers);

}  // namespace tinyml::kernels
