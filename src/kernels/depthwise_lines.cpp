#include "kernels/depthwise_lines.hpp"

#include <algorithm>

#include "kernels/targets.hpp"
#include "kernels/tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_lines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using partial::Floats;
using partial::lanes;

/// The i in [0, count) for which start + i * step is in [0, limit).
HWY_INLINE IndexRange steps_inside(std::int64_t start, std::int64_t step, std::int64_t count, std::int64_t limit) {
  const std::int64_t begin = start >= 0 ? 0 : std::min(divide_up(-start, step), count);
  const std::int64_t end =
      start + (count - 1) * step < limit ? count : divide_up(std::max<std::int64_t>(limit - start, 0), step);
  return {begin, std::max(begin, end)};
}

/// The outputs for which a tap is not padding.
HWY_INLINE IndexRange outputs_of_tap(const ConvAxis& width, std::int64_t tap) {
  return steps_inside(tap * width.dilation - width.pad_before, width.stride, width.output, width.input);
}

struct ForwardLine {
  const DepthwiseLine& line;
  const float* x;
  const float* filter;
  float* y;
  const Epilogue& epilogue;

  /// The given taps, for `Pixels` outputs from `first`. With a `Stride`, the window is three undilated taps, and each
  /// input is loaded once for all the outputs that share it.
  template <int Pixels, int Stride>
  HWY_NOINLINE void run(std::int64_t first, IndexRange taps) const {
    const std::int64_t channels = line.channels;
    const std::int64_t pixel_step = line.width.stride * channels;
    const std::int64_t tap_step = line.width.dilation * channels;
    const std::int64_t start = first * pixel_step - line.width.pad_before * channels;
    const std::span<const WindowRow> rows = line.rows;
    const float* const input = x;
    const float* const weights = filter;
    const float* const bias = epilogue.bias;
    float* const output = y + first * channels;
    const Floats low = partial::splat(epilogue.low);
    const Floats high = partial::splat(epilogue.high);

    partial::for_vectors(channels, [&](std::int64_t channel, const auto& some) HWY_ATTR {
      Floats sums[Pixels];
      sums[0] = bias != nullptr ? some.load(bias + channel) : partial::splat(0);
#pragma GCC unroll 8
      for (int p = 1; p < Pixels; ++p) sums[p] = sums[0];
      for (const WindowRow& row : rows) {
        const std::int64_t at = row.input + start + channel;
        const float* const row_weights = weights + row.filter + channel;
        if constexpr (Stride == 0) {
          for (std::int64_t tap = taps.begin; tap < taps.end; ++tap) {
            const Floats weight = some.load(row_weights + tap * channels);
#pragma GCC unroll 8
            for (int p = 0; p < Pixels; ++p) {
              sums[p] = hn::MulAdd(some.load(input + (at + tap * tap_step + p * pixel_step)), weight, sums[p]);
            }
          }
        } else {
          const Floats weight[3] = {some.load(row_weights), some.load(row_weights + channels),
                                    some.load(row_weights + 2 * channels)};
#pragma GCC unroll 20
          for (int i = 0; i < (Pixels - 1) * Stride + 3; ++i) {
            const Floats value = some.load(input + at + i * channels);
#pragma GCC unroll 3
            for (int tap = 0; tap < 3; ++tap) {
              if (i >= tap && (i - tap) % Stride == 0 && (i - tap) / Stride < Pixels) {
                sums[(i - tap) / Stride] = hn::MulAdd(value, weight[tap], sums[(i - tap) / Stride]);
              }
            }
          }
        }
      }
#pragma GCC unroll 8
      for (int p = 0; p < Pixels; ++p) some.store(partial::clamp(sums[p], low, high), output + p * channels + channel);
    });
  }

  /// Outputs that read no padding, at least `Pixels` of them. The last tile overlaps the one before it.
  template <int Pixels>
  void run_interior(IndexRange outputs) const {
    const ConvAxis& width = line.width;
    const std::int64_t shared_stride = width.window == 3 && width.dilation == 1 ? width.stride : 0;
    for (std::int64_t next = outputs.begin; next < outputs.end; next += Pixels) {
      const std::int64_t first = std::min(next, outputs.end - Pixels);
      if (shared_stride == 1) {
        run<Pixels, 1>(first, {});
      } else if (shared_stride == 2) {
        run<Pixels, 2>(first, {});
      } else {
        run<Pixels, 0>(first, {0, width.window});
      }
    }
  }

  void run_singly(IndexRange outputs) const {
    const ConvAxis& width = line.width;
    for (std::int64_t pixel = outputs.begin; pixel < outputs.end; ++pixel) {
      run<1, 0>(pixel,
                steps_inside(pixel * width.stride - width.pad_before, width.dilation, width.window, width.input));
    }
  }
};

}  // namespace

void depthwise_line_loop(const DepthwiseLine& line, const float* x, const float* filter, float* y_line,
                         const Epilogue& epilogue) {
  const ForwardLine forward{line, x, filter, y_line, epilogue};
  const IndexRange interior{outputs_of_tap(line.width, 0).begin, outputs_of_tap(line.width, line.width.window - 1).end};
  constexpr int tile = 6;
  constexpr int small_tile = 3;
  if (interior.size() < small_tile) return forward.run_singly({0, line.width.output});
  forward.run_singly({0, interior.begin});
  if (interior.size() >= tile) {
    forward.run_interior<tile>(interior);
  } else {
    forward.run_interior<small_tile>(interior);
  }
  forward.run_singly({interior.end, line.width.output});
}

void depthwise_line_to_input_loop(const DepthwiseLine& line, const float* dy_line, const float* filter, float* dx) {
  const std::int64_t channels = line.channels;
  for (std::int64_t tap = 0; tap < line.width.window; ++tap) {
    const IndexRange outputs = outputs_of_tap(line.width, tap);
    const std::int64_t shift = tap * line.width.dilation - line.width.pad_before;
    for (const WindowRow& row : line.rows) {
      const float* const weights = filter + row.filter + tap * channels;
      for (std::int64_t pixel = outputs.begin; pixel < outputs.end; ++pixel) {
        const float* const gradient = dy_line + pixel * channels;
        float* const target = dx + row.input + (pixel * line.width.stride + shift) * channels;
        partial::for_vectors(channels, [&](std::int64_t c, const auto& some) HWY_ATTR {
          some.store(hn::MulAdd(some.load(gradient + c), some.load(weights + c), some.load(target + c)), target + c);
        });
      }
    }
  }
}

void depthwise_line_to_filter_loop(const DepthwiseLine& line, const float* x, const float* dy_line, float* dfilter) {
  const std::int64_t channels = line.channels;
  const std::int64_t pixel_step = line.width.stride * channels;
  for (std::int64_t tap = 0; tap < line.width.window; ++tap) {
    const IndexRange outputs = outputs_of_tap(line.width, tap);
    for (const WindowRow& row : line.rows) {
      const std::int64_t start = row.input + (tap * line.width.dilation - line.width.pad_before) * channels;
      float* const target = dfilter + row.filter + tap * channels;
      partial::for_vectors(channels, [&](std::int64_t c, const auto& some) HWY_ATTR {
        Floats sum = partial::splat(0);
        for (std::int64_t pixel = outputs.begin; pixel < outputs.end; ++pixel) {
          sum = hn::MulAdd(some.load(x + (start + pixel * pixel_step + c)), some.load(dy_line + pixel * channels + c),
                           sum);
        }
        some.store(hn::Add(sum, some.load(target + c)), target + c);
      });
    }
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(depthwise_line_loop);
HWY_EXPORT(depthwise_line_to_input_loop);
HWY_EXPORT(depthwise_line_to_filter_loop);

void depthwise_line(const DepthwiseLine& line, const float* x, const float* filter, float* y_line,
                    const Epilogue& epilogue) {
  TINYML_DISPATCH(depthwise_line_loop)(line, x, filter, y_line, epilogue);
}

void depthwise_line_to_input(const DepthwiseLine& line, const float* dy_line, const float* filter, float* dx) {
  TINYML_DISPATCH(depthwise_line_to_input_loop)(line, dy_line, filter, dx);
}

void depthwise_line_to_filter(const DepthwiseLine& line, const float* x, const float* dy_line, float* dfilter) {
  TINYML_DISPATCH(depthwise_line_to_filter_loop)(line, x, dy_line, dfilter);
}

}  // namespace tinyml::kernels
#endif
