// Projective warps. Their time goes into finding pixels of a few channels each, so the loops are scalar.
#include "backends/cpu/kernels/image/warp.hpp"

#include <algorithm>

namespace tinyml::kernels {
namespace {

constexpr double warp_pixel_nanoseconds = 12;

/// The common case: a bilinear sample strictly between four pixels of the image. Returns false for any other.
template <typename T>
bool blend_inner_pixels(const WarpProblem& problem, std::array<float, 2> position, const T* image, T* y) {
  const auto [across, along] = position;
  if (!(problem.bilinear && across > 0 && along > 0 && across < static_cast<float>(problem.width - 1) &&
        along < static_cast<float>(problem.height - 1)))
    return false;
  const auto left = static_cast<std::int64_t>(across);
  const auto top = static_cast<std::int64_t>(along);
  const float right = across - static_cast<float>(left);
  const float down = along - static_cast<float>(top);
  if (right == 0 || down == 0) return false;
  const std::int64_t next = problem.channels;
  const T* upper = image + (top * problem.width + left) * problem.channels;
  const T* lower = upper + problem.width * problem.channels;
  for (std::int64_t c = 0; c < problem.channels; ++c) {
    y[c] = (1 - down) * (1 - right) * upper[c] + (1 - down) * right * upper[next + c] + down * (1 - right) * lower[c] +
           down * right * lower[next + c];
  }
  return true;
}

}  // namespace

template <typename T>
void warp(const WarpProblem& problem, const T* x, T* y, Workers workers) {
  const std::int64_t channels = problem.channels;
  const double row_nanoseconds = warp_pixel_nanoseconds * static_cast<double>(problem.width);
  workers.for_ranges(problem.batch * problem.height, row_nanoseconds, [&](IndexRange rows) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t image = row / problem.height;
      const T* source = x + image * problem.height * problem.width * channels;
      for (std::int64_t column = 0; column < problem.width; ++column) {
        T* const pixel = y + (row * problem.width + column) * channels;
        if (blend_inner_pixels(problem, warp_position(problem, image, row - image * problem.height, column), source,
                               pixel))
          continue;
        const WarpSample sample = warp_sample(problem, image, row - image * problem.height, column);
        const T fill = sample.fill_weight == 0 ? 0 : sample.fill_weight * static_cast<T>(problem.fill_value);
        for (std::int64_t c = 0; c < channels; ++c) {
          T total = fill;
          for (std::size_t i = 0; i < static_cast<std::size_t>(sample.count); ++i) {
            total += sample.weights[i] * source[sample.pixels[i] * channels + c];
          }
          pixel[c] = total;
        }
      }
    }
  });
}

template void warp(const WarpProblem&, const float*, float*, Workers);
template void warp(const WarpProblem&, const double*, double*, Workers);

void warp_gradient(const WarpProblem& problem, const float* dy, float* dx, Workers workers) {
  const std::int64_t channels = problem.channels;
  const std::int64_t pixels = problem.height * problem.width;
  workers.for_ranges(problem.batch, warp_pixel_nanoseconds * static_cast<double>(pixels), [&](IndexRange images) {
    for (std::int64_t image = images.begin; image < images.end; ++image) {
      float* target = dx + image * pixels * channels;
      std::fill_n(target, pixels * channels, 0.0F);
      for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
        const WarpSample sample = warp_sample(problem, image, pixel / problem.width, pixel % problem.width);
        const float* gradient = dy + (image * pixels + pixel) * channels;
        for (std::size_t i = 0; i < static_cast<std::size_t>(sample.count); ++i) {
          for (std::int64_t c = 0; c < channels; ++c) {
            target[sample.pixels[i] * channels + c] += sample.weights[i] * gradient[c];
          }
        }
      }
    }
  });
}

}  // namespace tinyml::kernels
