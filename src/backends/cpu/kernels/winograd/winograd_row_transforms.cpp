#include "backends/cpu/kernels/winograd/winograd_row_transforms.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/winograd/winograd_row_transforms.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::minus;
using partial::plus;
using partial::times;

// The points are 0, then these three with each sign, then infinity.
constexpr float roots[3] = {1, 2, 0.5f};
constexpr int most_pixels = row_points - 1;

/// The powers of the second root; those of the third are their reciprocals.
constexpr float power_of_two(int exponent) { return static_cast<float>(1 << exponent); }
constexpr float squared(float value) { return value * value; }

/// Stores a row's points in their order.
class PointWriter {
 public:
  PointWriter(float* first, std::int64_t step) : next_(first), step_(step) {}

  HWY_INLINE void operator()(Floats value) {
    partial::store(value, next_);
    next_ = partial::opaque(next_ + step_);
  }

 private:
  float* next_;
  std::int64_t step_;
};

/// Each point's Lagrange polynomial, applied to the pixels.
struct ToInputPoints {
  static constexpr int pixels = row_points;

  static HWY_INLINE void run(const Floats (&d)[pixels], Floats /*last*/, PointWriter out) {
    out(plus(hn::Sub(d[0], d[6]), 5.25f, hn::Sub(d[4], d[2])));
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      const float own = squared(roots[i]), second = squared(roots[(i + 1) % 3]), third = squared(roots[(i + 2) % 3]);
      const float weight = 1 / (2 * own * (own - second) * (own - third));
      const Floats even = times(weight, plus(minus(d[6], second + third, d[4]), second * third, d[2]));
      const Floats odd = plus(minus(d[5], second + third, d[3]), second * third, d[1]);
      out(plus(even, weight * roots[i], odd));
      out(minus(even, weight * roots[i], odd));
    }
    out(plus(hn::Sub(d[7], d[1]), 5.25f, hn::Sub(d[3], d[5])));
  }
};

/// The polynomial's values. That at infinity is its last coefficient.
struct ToValues {
  static constexpr int pixels = most_pixels;

  static HWY_INLINE void run(const Floats (&c)[pixels], Floats last, PointWriter out) {
    out(c[0]);
#pragma GCC unroll 3
    for (const float root : roots) {
      const float square = root * root;
      const Floats even = plus(c[0], square, plus(c[2], square, plus(c[4], square, c[6])));
      const Floats odd = plus(c[1], square, plus(c[3], square, c[5]));
      out(plus(even, root, odd));
      out(minus(even, root, odd));
    }
    out(last);
  }
};

template <typename Transform>
HWY_INLINE void to_points(const float* source, const PixelStrips& shared, const PointRows& target) {
  const PixelStrips all = shared;
  PointRows points = target;
  for (const PixelStrip strip : all.strips) {
    for (std::int64_t row = 0; row < all.rows; ++row, points.data += points.row_step) {
      const IndexRange present = row >= strip.rows.begin && row < strip.rows.end ? strip.pixels : IndexRange{};
      const std::int64_t start = strip.offset + row * all.row_step;
      partial::for_vectors(all.channels, [&](std::int64_t channel, const auto& some) HWY_ATTR {
        Floats pixels[Transform::pixels];
        Floats last = partial::splat(0);
        std::int64_t at = start + channel;
        if (present.size() == Transform::pixels) {
#pragma GCC unroll 8
          for (int i = 0; i < Transform::pixels; ++i, at = partial::opaque(at + all.pixel_step))
            last = pixels[i] = some.load(source + at);
        } else {
          if (present.end == all.pixels && present.size() > 0)
            last = some.load(source + (at + (all.pixels - 1) * all.pixel_step));
#pragma GCC unroll 8
          for (int i = 0; i < Transform::pixels; ++i, at = partial::opaque(at + all.pixel_step))
            pixels[i] = i < present.end && i >= present.begin ? some.load(source + at) : partial::splat(0);
        }
        Transform::run(pixels, last, {points.data + channel, points.point_step});
      });
    }
  }
}

/// Stores `finish(sum, offset in the result, lanes)` for each pixel.
template <typename Finish>
HWY_INLINE void from_points(const PointRows& source, const PixelStrips& shared, const float* bias, float* result,
                            const Finish& finish) {
  const PixelStrips all = shared;
  PointRows points = source;
  for (const PixelStrip strip : all.strips) {
    for (std::int64_t row = strip.rows.begin; row < strip.rows.end; ++row) {
      partial::for_vectors(all.channels, [&](std::int64_t channel, const auto& some) HWY_ATTR {
        Floats m[row_points];
        std::int64_t at = row * points.row_step + channel;
#pragma GCC unroll 8
        for (int i = 0; i < row_points; ++i, at = partial::opaque(at + points.point_step))
          m[i] = partial::load(points.data + at);
        // The point 1 counts once in every pixel.
        if (bias != nullptr) m[1] = hn::Add(m[1], some.load(bias + channel));
        const Floats even[3] = {hn::Add(m[1], m[2]), hn::Add(m[3], m[4]), hn::Add(m[5], m[6])};
        const Floats odd[3] = {hn::Sub(m[1], m[2]), hn::Sub(m[3], m[4]), hn::Sub(m[5], m[6])};
        at = strip.offset + row * all.row_step + channel;
#pragma GCC unroll 8
        for (int i = 0; i < most_pixels; ++i, at = partial::opaque(at + all.pixel_step)) {
          if (i == strip.pixels.end) break;
          const Floats(&terms)[3] = i % 2 == 0 ? even : odd;
          Floats sum = plus(plus(terms[0], power_of_two(i), terms[1]), 1 / power_of_two(i), terms[2]);
          if (i == 0) sum = hn::Add(sum, m[0]);
          if (i + 1 == all.pixels) sum = hn::Add(sum, m[row_points - 1]);
          some.store(finish(sum, at, some), result + at);
        }
      });
    }
    points.data += all.rows * points.row_step;
  }
}

}  // namespace

HWY_FLATTEN void transform_strip_inputs_loop(const float* x, const PixelStrips& strips, const PointRows& points) {
  to_points<ToInputPoints>(x, strips, points);
}

HWY_FLATTEN void evaluate_strips_loop(const float* source, const PixelStrips& strips, const PointRows& points) {
  to_points<ToValues>(source, strips, points);
}

HWY_FLATTEN void combine_strips_loop(const PointRows& points, const PixelStrips& strips, float* result,
                                     const Epilogue& stages) {
  const Epilogue epilogue = stages;
  const Floats scale = partial::splat(epilogue.scale);
  const Floats low = partial::splat(epilogue.low);
  const Floats high = partial::splat(epilogue.high);
  if (epilogue.addend == nullptr && epilogue.gate == nullptr && epilogue.high == Epilogue::unbounded) {
    return from_points(points, strips, epilogue.bias, result,
                       [&](Floats sum, std::int64_t /*at*/, const auto& /*some*/)
                           HWY_ATTR { return partial::at_least(sum, low); });
  }
  from_points(points, strips, epilogue.bias, result, [&](Floats sum, std::int64_t at, const auto& some) HWY_ATTR {
    if (epilogue.addend != nullptr) sum = hn::MulAdd(sum, scale, some.load(epilogue.addend + at));
    sum = partial::clamp(sum, low, high);
    return epilogue.gate != nullptr ? partial::gated(sum, some.load(epilogue.gate + at)) : sum;
  });
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(transform_strip_inputs_loop);
HWY_EXPORT(evaluate_strips_loop);
HWY_EXPORT(combine_strips_loop);

void transform_strip_inputs(const float* x, const PixelStrips& strips, const PointRows& points) {
  TINYML_DISPATCH(transform_strip_inputs_loop)(x, strips, points);
}

void evaluate_strips(const float* source, const PixelStrips& strips, const PointRows& points) {
  TINYML_DISPATCH(evaluate_strips_loop)(source, strips, points);
}

void combine_strips(const PointRows& points, const PixelStrips& strips, float* result, const Epilogue& epilogue) {
  TINYML_DISPATCH(combine_strips_loop)(points, strips, result, epilogue);
}

}  // namespace tinyml::kernels
#endif
