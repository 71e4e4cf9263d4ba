// Projective warps. Their time goes into finding pixels of a few channels each, so the loops are scalar.
#include "backends/cpu/kernels/image/warp.hpp"

#include <algorithm>

namespace tinyml::kernels {
namespace {

constexpr double warp_pixel_nanoseconds = 12;

}  // namespace

void warp(const WarpProblem& problem, const float* x, float* y, Workers workers) {
  const std::int64_t channels = problem.channels;
  const double row_nanoseconds = warp_pixel_nanoseconds * static_cast<double>(problem.width);
  workers.for_ranges(problem.batch * problem.height, row_nanoseconds, [&](IndexRange rows) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t image = row / problem.height;
      const float* source = x + image * problem.height * problem.width * channels;
      for (std::int64_t column = 0; column < problem.width; ++column) {
        const WarpSample sample = warp_sample(problem, image, row - image * problem.height, column);
        const float fill = sample.fill_weight == 0 ? 0 : sample.fill_weight * problem.fill_value;
        for (std::int64_t c = 0; c < channels; ++c) {
          float total = fill;
          for (std::size_t i = 0; i < static_cast<std::size_t>(sample.count); ++i) {
            total += sample.weights[i] * source[sample.pixels[i] * channels + c];
          }
          y[(row * problem.width + column) * channels + c] = total;
        }
      }
    }
  });
}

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
