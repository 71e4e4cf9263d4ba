#include "backends/cpu/kernels/winograd/winograd_square_transforms.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/winograd/winograd_square_transforms.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::lanes;
using partial::minus;
using partial::plus;
using partial::times;

// The polynomials are evaluated at 0, ±a, ±b and infinity. Points near each other's reciprocals round a few times less
// than the textbook's 1 and 2.
constexpr float a = 0.625f;
constexpr float b = 1.5f;
constexpr float aa = a * a;
constexpr float bb = b * b;
constexpr float weight_0 = 1 / (aa * bb);
constexpr float weight_a = 1 / (2 * aa * (aa - bb));
constexpr float weight_b = 1 / (2 * bb * (bb - aa));

// Each of these is a transform along one axis, from `in(i)` to `out(i, value)`.

struct InputTransform {
  static constexpr int from = 6;
  static constexpr int to = 6;
  template <typename In, typename Out>
  static HWY_INLINE void run(const In& in, const Out& out) {
    const Floats d1 = in(1), d2 = in(2), d3 = in(3), d4 = in(4);
    out(0, plus(minus(d4, aa + bb, d2), aa * bb, in(0)));
    out(1, plus(minus(d4, bb, d2), a, minus(d3, bb, d1)));
    out(2, minus(minus(d4, bb, d2), a, minus(d3, bb, d1)));
    out(3, plus(minus(d4, aa, d2), b, minus(d3, aa, d1)));
    out(4, minus(minus(d4, aa, d2), b, minus(d3, aa, d1)));
    out(5, plus(minus(in(5), aa + bb, d3), aa * bb, d1));
  }
};

struct OutputTransform {
  static constexpr int from = 6;
  static constexpr int to = 4;
  template <typename In, typename Out>
  static HWY_INLINE void run(const In& in, const Out& out) {
    const Floats m1 = in(1), m2 = in(2), m3 = in(3), m4 = in(4), m5 = in(5);
    const Floats even_a = hn::Add(m1, m2), odd_a = hn::Sub(m1, m2), even_b = hn::Add(m3, m4), odd_b = hn::Sub(m3, m4);
    out(0, hn::Add(hn::Add(even_a, even_b), in(0)));
    out(1, plus(times(a, odd_a), b, odd_b));
    out(2, plus(times(aa, even_a), bb, even_b));
    out(3, plus(plus(m5, a * aa, odd_a), b * bb, odd_b));
  }
};

struct OutputGradientTransform {
  static constexpr int from = 4;
  static constexpr int to = 6;
  template <typename In, typename Out>
  static HWY_INLINE void run(const In& in, const Out& out) {
    const Floats y0 = in(0), y1 = in(1), y2 = in(2), y3 = in(3);
    out(0, y0);
    out(1, plus(plus(y0, aa, y2), a, plus(y1, aa, y3)));
    out(2, minus(plus(y0, aa, y2), a, plus(y1, aa, y3)));
    out(3, plus(plus(y0, bb, y2), b, plus(y1, bb, y3)));
    out(4, minus(plus(y0, bb, y2), b, plus(y1, bb, y3)));
    out(5, y3);
  }
};

struct FilterTransform {
  static constexpr int from = 3;
  static constexpr int to = 6;
  template <typename In, typename Out>
  static HWY_INLINE void run(const In& in, const Out& out) {
    const Floats g0 = in(0), g1 = in(1), g2 = in(2);
    out(0, times(weight_0, g0));
    out(1, times(weight_a, plus(plus(g0, aa, g2), a, g1)));
    out(2, times(weight_a, minus(plus(g0, aa, g2), a, g1)));
    out(3, times(weight_b, plus(plus(g0, bb, g2), b, g1)));
    out(4, times(weight_b, minus(plus(g0, bb, g2), b, g1)));
    out(5, g2);
  }
};

struct FilterGradientTransform {
  static constexpr int from = 6;
  static constexpr int to = 3;
  template <typename In, typename Out>
  static HWY_INLINE void run(const In& in, const Out& out) {
    const Floats u1 = in(1), u2 = in(2), u3 = in(3), u4 = in(4), u5 = in(5);
    const Floats even_a = hn::Add(u1, u2), even_b = hn::Add(u3, u4);
    out(0, plus(plus(times(weight_0, in(0)), weight_a, even_a), weight_b, even_b));
    out(1, plus(times(a * weight_a, hn::Sub(u1, u2)), b * weight_b, hn::Sub(u3, u4)));
    out(2, plus(plus(u5, aa * weight_a, even_a), bb * weight_b, even_b));
  }
};

/// Along both axes, with row-major indices. All reads come before all writes.
template <typename Transform, typename In, typename Out>
HWY_INLINE void transform_square(const In& in, const Out& out) {
  constexpr int from = Transform::from;
  constexpr int to = Transform::to;
  Floats between[to][from];
#pragma GCC unroll 6
  for (int j = 0; j < from; ++j) {
    Transform::run([&](int i) HWY_ATTR { return in(i * from + j); },
                   [&](int i, Floats value) HWY_ATTR { between[i][j] = value; });
  }
#pragma GCC unroll 6
  for (int i = 0; i < to; ++i) {
    Transform::run([&](int j) HWY_ATTR { return between[i][j]; },
                   [&](int j, Floats value) HWY_ATTR { out(i * to + j, value); });
  }
}

/// Calls `visit(index in the window, offset in the images, whether it is inside)`.
template <int Side, typename Visitor>
HWY_INLINE void for_window(const ImageWindow& window, const Visitor& visit) {
  const bool inside =
      window.top >= 0 && window.left >= 0 && window.top + Side <= window.height && window.left + Side <= window.width;
  for (int i = 0; i < Side; ++i) {
    const std::int64_t row = window.top + i;
    const std::int64_t start = window.image + (row * window.width + window.left) * window.channels;
    if (inside) {
#pragma GCC unroll 6
      for (int j = 0; j < Side; ++j) visit(i * Side + j, start + j * window.channels, true);
      continue;
    }
#pragma GCC unroll 6
    for (int j = 0; j < Side; ++j) {
      const bool present = row >= 0 && row < window.height && window.left + j >= 0 && window.left + j < window.width;
      visit(i * Side + j, start + j * window.channels, present);
    }
  }
}

template <typename Transform>
HWY_INLINE void transform_pixels(const float* images, const ImageWindow& window, const float* zeros, float* points,
                                 std::int64_t point_stride) {
  const float* pixels[Transform::from * Transform::from];
  for_window<Transform::from>(
      window, [&](int i, std::int64_t offset, bool present) { pixels[i] = present ? images + offset : zeros; });
  partial::for_vectors(window.channels, [&](std::int64_t c, const auto& some) HWY_ATTR {
    float* next = points + c;
    transform_square<Transform>([&](int i) HWY_ATTR { return some.load(pixels[i] + c); },
                                [&](int /*point*/, Floats value) HWY_ATTR {
                                  partial::store(value, next);
                                  next += point_stride;
                                });
  });
}

template <typename Transform>
HWY_INLINE void transform_in_place(float* points, std::int64_t point_stride, std::int64_t count) {
  for (float* first = points; first < points + count; first += lanes) {
    transform_square<Transform>([&](int i) HWY_ATTR { return partial::load(first + i * point_stride); },
                                [&](int i, Floats value) HWY_ATTR { partial::store(value, first + i * point_stride); });
  }
}

}  // namespace

HWY_FLATTEN void transform_input_loop(const float* x, const ImageWindow& window, const float* zeros, float* points,
                                      std::int64_t point_stride) {
  transform_pixels<InputTransform>(x, window, zeros, points, point_stride);
}

HWY_FLATTEN void transform_output_gradient_loop(const float* dy, const ImageWindow& window, const float* zeros,
                                                float* points, std::int64_t point_stride) {
  transform_pixels<OutputGradientTransform>(dy, window, zeros, points, point_stride);
}

HWY_FLATTEN void transform_output_loop(const float* points, std::int64_t point_stride, const ImageWindow& window,
                                       float* y, const Epilogue& stages) {
  const Epilogue epilogue = stages;
  const Floats scale = partial::splat(epilogue.scale);
  const Floats low = partial::splat(epilogue.low);
  const Floats high = partial::splat(epilogue.high);
  std::int64_t pixels[winograd_outputs * winograd_outputs];
  for_window<winograd_outputs>(window,
                               [&](int i, std::int64_t offset, bool present) { pixels[i] = present ? offset : -1; });
  partial::for_vectors(window.channels, [&](std::int64_t c, const auto& some) HWY_ATTR {
    const Floats bias = epilogue.bias != nullptr ? some.load(epilogue.bias + c) : partial::splat(0);
    transform_square<OutputTransform>([&](int i) HWY_ATTR { return partial::load(points + c + i * point_stride); },
                                      [&](int i, Floats sum) HWY_ATTR {
                                        if (pixels[i] < 0) return;
                                        const std::int64_t at = pixels[i] + c;
                                        sum = hn::Add(sum, bias);
                                        if (epilogue.addend != nullptr)
                                          sum = hn::MulAdd(sum, scale, some.load(epilogue.addend + at));
                                        sum = partial::clamp(sum, low, high);
                                        if (epilogue.gate != nullptr)
                                          sum = partial::gated(sum, some.load(epilogue.gate + at));
                                        some.store(sum, y + at);
                                      });
  });
}

HWY_FLATTEN void transform_filter_loop(float* points, std::int64_t point_stride, std::int64_t count) {
  transform_in_place<FilterTransform>(points, point_stride, count);
}

HWY_FLATTEN void transform_filter_gradient_loop(float* points, std::int64_t point_stride, std::int64_t count) {
  transform_in_place<FilterGradientTransform>(points, point_stride, count);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(transform_input_loop);
HWY_EXPORT(transform_output_loop);
HWY_EXPORT(transform_filter_loop);
HWY_EXPORT(transform_output_gradient_loop);
HWY_EXPORT(transform_filter_gradient_loop);

void transform_input(const float* x, const ImageWindow& window, const float* zeros, float* points,
                     std::int64_t point_stride) {
  TINYML_DISPATCH(transform_input_loop)(x, window, zeros, points, point_stride);
}

void transform_output(const float* points, std::int64_t point_stride, const ImageWindow& window, float* y,
                      const Epilogue& epilogue) {
  TINYML_DISPATCH(transform_output_loop)(points, point_stride, window, y, epilogue);
}

void transform_filter(float* points, std::int64_t point_stride, std::int64_t count) {
  TINYML_DISPATCH(transform_filter_loop)(points, point_stride, count);
}

void transform_output_gradient(const float* dy, const ImageWindow& window, const float* zeros, float* points,
                               std::int64_t point_stride) {
  TINYML_DISPATCH(transform_output_gradient_loop)(dy, window, zeros, points, point_stride);
}

void transform_filter_gradient(float* points, std::int64_t point_stride, std::int64_t count) {
  TINYML_DISPATCH(transform_filter_gradient_loop)(points, point_stride, count);
}

}  // namespace tinyml::kernels
#endif
