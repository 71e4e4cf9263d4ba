// Projective warps. Their time goes into finding pixels of a few channels each, so the loops are scalar.
#include "backends/cpu/kernels/image/warp.hpp"

#include <algorithm>
#include <cmath>

namespace tinyml::kernels {
namespace {

constexpr double warp_pixel_nanoseconds = 12;

// Brings a position into [0, size - 1], unless the edge is constant. The periods are TensorFlow's.
float fold_position(float position, float size, WarpProblem::Edge edge) {
  if (edge == WarpProblem::Edge::constant || (position >= 0 && position <= size - 1)) return position;
  if (size <= 1) return 0;
  if (edge == WarpProblem::Edge::reflect) {
    const float period = 2 * size;
    position -= period * std::trunc(position / period);
    if (position < 0) {
      position = position < -size ? position + period : -position - 1;
    } else if (position >= size) {
      position = period - position - 1;
    }
  } else if (edge == WarpProblem::Edge::wrap) {
    position -= size * (std::trunc(position / (size - 1)) - (position < 0 ? 1.0F : 0.0F));
  }
  return std::clamp(position, 0.0F, size - 1);
}

}  // namespace

WarpSample warp_sample(const WarpProblem& problem, std::int64_t image, std::int64_t row, std::int64_t column) {
  const float* t = problem.transforms + image * problem.transform_stride;
  const float height = static_cast<float>(problem.height);
  const float width = static_cast<float>(problem.width);
  const float u = static_cast<float>(column);
  const float v = static_cast<float>(row);
  const float k = t[6] * u + t[7] * v + 1;
  const float x = fold_position((t[0] * u + t[1] * v + t[2]) / k, width, problem.edge);
  const float y = fold_position((t[3] * u + t[4] * v + t[5]) / k, height, problem.edge);
  const bool near_image = k != 0 && x > -1 && x < width && y > -1 && y < height;  // False for NaN.
  if (!near_image) return {.fill_weight = 1};

  WarpSample sample;
  const auto add = [&](std::int64_t from_row, std::int64_t from_column, float weight) {
    if (weight == 0) return;  // The pixel may be NaN.
    if (from_row < 0 || from_row >= problem.height || from_column < 0 || from_column >= problem.width) {
      sample.fill_weight += weight;
    } else {
      const std::size_t next = static_cast<std::size_t>(sample.count++);
      sample.pixels[next] = from_row * problem.width + from_column;
      sample.weights[next] = weight;
    }
  };
  if (!problem.bilinear) {
    add(std::llround(y), std::llround(x), 1);
    return sample;
  }
  const std::int64_t top = y < 0 ? -1 : static_cast<std::int64_t>(y);
  const std::int64_t left = x < 0 ? -1 : static_cast<std::int64_t>(x);
  const float down = y - static_cast<float>(top);
  const float right = x - static_cast<float>(left);
  add(top, left, (1 - down) * (1 - right));
  add(top, left + 1, (1 - down) * right);
  add(top + 1, left, down * (1 - right));
  add(top + 1, left + 1, down * right);
  return sample;
}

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
