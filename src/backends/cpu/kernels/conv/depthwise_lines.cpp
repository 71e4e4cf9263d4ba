#include "backends/cpu/kernels/conv/depthwise_lines.hpp"

#include <algorithm>
#include <type_traits>

#include "backends/cpu/kernels/gemm/tile.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/conv/depthwise_lines.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::lanes;

/// The outputs for which a tap is not padding.
HWY_INLINE IndexRange outputs_of_tap(const ConvAxis& width, std::int64_t tap) {
  return steps_inside(tap * width.dilation - width.pad_before, width.stride, width.output, width.input);
}

/// One vector of channels, for neighbouring outputs.
template <int Pixels>
struct PixelSums {
  Floats pixels[Pixels];

  /// Calls `visit(index)` with constants, without which the sums would not stay in registers.
  template <int Pixel = 0, typename Visitor>
  static HWY_INLINE void for_pixels(const Visitor& visit) {
    visit(std::integral_constant<int, Pixel>());
    if constexpr (Pixel + 1 < Pixels) for_pixels<Pixel + 1>(visit);
  }

  template <typename Lanes>
  HWY_INLINE PixelSums(const Epilogue& epilogue, std::int64_t channel, const Lanes& some) {
    const Floats bias = epilogue.bias != nullptr ? some.load(epilogue.bias + channel) : partial::splat(0);
    for_pixels([&](auto p) HWY_ATTR { pixels[p] = bias; });
  }

  /// Adds one row of the window. Each input is loaded once, for all the outputs that share it.
  template <int Stride, int Input = 0, int Window, typename Lanes>
  HWY_INLINE void slide(const Floats (&weights)[Window], const float* x, std::int64_t at, std::int64_t step,
                        IndexRange present, const Lanes& some) {
    constexpr int inputs = (Pixels - 1) * Stride + Window;
    if ((Input >= Window / 2 || Input >= present.begin) && (Input < inputs - Window / 2 || Input < present.end))
      add_taps<Stride, Input>(weights, some.load(x + at));
    if constexpr (Input + 1 < inputs)
      slide<Stride, Input + 1>(weights, x, partial::opaque(at + step), step, present, some);
  }

  template <int Stride, int Input, int Tap = Input % Stride, int Window>
  HWY_INLINE void add_taps(const Floats (&weights)[Window], Floats value) {
    if constexpr (Tap < Window && Tap <= Input) {
      if constexpr ((Input - Tap) / Stride < Pixels)
        partial::add_product(pixels[(Input - Tap) / Stride], value, weights[Tap]);
      add_taps<Stride, Input, Tap + Stride>(weights, value);
    }
  }

  template <typename Lanes>
  HWY_INLINE void store(const Epilogue& epilogue, float* y, std::int64_t step, const Lanes& some) const {
    const Floats low = partial::splat(epilogue.low);
    const Floats high = partial::splat(epilogue.high);
    std::int64_t at = 0;
    for_pixels([&](auto p) HWY_ATTR {
      some.store(partial::clamp(pixels[p], low, high), y + at);
      at = partial::opaque(at + step);
    });
  }
};

/// Its loops work on a copy, since for all that the compiler knows, a store of a vector may change the original.
struct ForwardLine {
  DepthwiseLine line;
  const float* x;
  const float* filter;
  float* y;
  Epilogue epilogue;

  /// The given taps, for `Pixels` outputs from `first`.
  template <int Pixels>
  HWY_NOINLINE HWY_FLATTEN void run(std::int64_t first, IndexRange taps) const {
    const ForwardLine own = *this;
    const std::int64_t pixel_step = own.line.width.stride * own.line.channels;
    const std::int64_t tap_step = own.line.width.dilation * own.line.channels;
    const std::int64_t start = first * pixel_step - own.line.width.pad_before * own.line.channels;
    partial::for_vectors(own.line.channels, [=](std::int64_t channel, const auto& some) HWY_ATTR {
      PixelSums<Pixels> sums(own.epilogue, channel, some);
      for (const WindowRow& row : own.line.rows) {
        for (std::int64_t tap = taps.begin; tap < taps.end; ++tap) {
          const Floats weight = some.load(own.filter + row.filter + tap * own.line.channels + channel);
          const std::int64_t at = row.input + start + tap * tap_step + channel;
          PixelSums<Pixels>::for_pixels([&](auto p) HWY_ATTR {
            partial::add_product(sums.pixels[p], some.load(own.x + (at + p * pixel_step)), weight);
          });
        }
      }
      sums.store(own.epilogue, own.y + first * own.line.channels + channel, own.line.channels, some);
    });
  }

  /// The whole line, for an undilated window with at most half of itself as padding. The last tile overlaps the one
  /// before it.
  template <int Pixels, int Window, int Stride>
  HWY_NOINLINE HWY_FLATTEN void run_sliding() const {
    const ForwardLine own = *this;
    const std::int64_t channels = own.line.channels;
    for (std::int64_t next = 0; next < own.line.width.output; next += Pixels) {
      const std::int64_t first = std::min(next, own.line.width.output - Pixels);
      const std::int64_t left = first * Stride - own.line.width.pad_before;
      const IndexRange present{-left, own.line.width.input - left};
      partial::for_vectors(channels, [=](std::int64_t channel, const auto& some) HWY_ATTR {
        PixelSums<Pixels> sums(own.epilogue, channel, some);
        for (const WindowRow& row : own.line.rows) {
          Floats weights[Window];
#pragma GCC unroll 8
          for (int tap = 0; tap < Window; ++tap)
            weights[tap] = some.load(own.filter + row.filter + tap * channels + channel);
          sums.template slide<Stride>(weights, own.x, row.input + left * channels + channel, channels, present, some);
        }
        sums.store(own.epilogue, own.y + first * channels + channel, channels, some);
      });
    }
  }

  /// False if the line does not suit `run_sliding`.
  template <int Window>
  [[nodiscard]] bool slide() const {
    const ConvAxis& width = line.width;
    const std::int64_t pad_after = width.reach(width.output) - width.pad_before - width.input;
    if (width.window != Window || width.dilation != 1 || width.stride > 2 || width.output < 4 ||
        std::max(width.pad_before, pad_after) > Window / 2) {
      return false;
    }
    // A tile costs about two pixels more than it has.
    const bool wide = width.output >= 7 && divide_up(width.output, 7) * (7 + 2) <= divide_up(width.output, 4) * (4 + 2);
    if (width.stride == 1) {
      wide ? run_sliding<7, Window, 1>() : run_sliding<4, Window, 1>();
    } else {
      wide ? run_sliding<7, Window, 2>() : run_sliding<4, Window, 2>();
    }
    return true;
  }

  /// Outputs that read no padding, at least `Pixels` of them. The last tile overlaps the one before it.
  template <int Pixels>
  void run_interior(IndexRange outputs) const {
    for (std::int64_t next = outputs.begin; next < outputs.end; next += Pixels)
      run<Pixels>(std::min(next, outputs.end - Pixels), {0, line.width.window});
  }

  void run_singly(IndexRange outputs) const {
    const ConvAxis& width = line.width;
    for (std::int64_t pixel = outputs.begin; pixel < outputs.end; ++pixel) {
      run<1>(pixel, steps_inside(pixel * width.stride - width.pad_before, width.dilation, width.window, width.input));
    }
  }
};

}  // namespace

void depthwise_line_loop(const DepthwiseLine& line, const float* x, const float* filter, float* y_line,
                         const Epilogue& epilogue) {
  const ForwardLine forward{line, x, filter, y_line, epilogue};
  if (forward.slide<3>() || forward.slide<5>()) return;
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
