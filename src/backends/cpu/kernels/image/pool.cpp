// Channels are in the lanes, with the widest vector that they fill; the last vector of a pixel overlaps the one before
// it. When a single channel is halved, pixels are in the lanes instead.
#include "backends/cpu/kernels/image/pool.hpp"

#include <algorithm>
#include <limits>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/image/pool.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

template <std::size_t Lanes>
struct Pooler {
  using Tag = hn::CappedTag<float, Lanes>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag d{};
  static constexpr std::int64_t lanes = Lanes;

  /// A 2 x 2 window in row-major order. A pair counts as a square with the same row twice.
  struct Square {
    Vector a, b, c, e;
  };

  /// The two pixels at `x`; or with `Pixels`, the even and the odd ones of 2 * lanes.
  template <bool Pixels>
  static HWY_INLINE void load_pair(const float* x, std::int64_t channels, Vector& left, Vector& right) {
    if constexpr (Pixels) {
      hn::LoadInterleaved2(d, x, left, right);
    } else {
      left = hn::LoadU(d, x);
      right = hn::LoadU(d, x + channels);
    }
  }

  template <bool Pixels>
  static HWY_INLINE void store_pair(Vector left, Vector right, float* x, std::int64_t channels) {
    if constexpr (Pixels) {
      hn::StoreInterleaved2(left, right, d, x);
    } else {
      hn::StoreU(left, d, x);
      hn::StoreU(right, d, x + channels);
    }
  }

  template <bool Pixels>
  static HWY_INLINE Square load_square(const float* x, std::int64_t channels, std::int64_t below) {
    Square s{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    load_pair<Pixels>(x, channels, s.a, s.b);
    load_pair<Pixels>(x + below, channels, s.c, s.e);
    return s;
  }

  /// The upper row goes last, so that it stands when both are the same row.
  template <bool Pixels>
  static HWY_INLINE void store_square(const Square& s, float* x, std::int64_t channels, std::int64_t below) {
    store_pair<Pixels>(s.c, s.e, x + below, channels);
    store_pair<Pixels>(s.a, s.b, x, channels);
  }

  static HWY_INLINE Vector larger(Vector best, Vector next) {
    return hn::IfThenElse(hn::Or(hn::Gt(next, best), hn::IsNaN(next)), next, best);
  }

  static HWY_INLINE Vector largest(const Square& s) {
    // Max drops NaN on some processors. A sum of magnitudes is NaN exactly when an element is.
    const Vector probe = hn::Add(hn::Add(hn::Abs(s.a), hn::Abs(s.b)), hn::Add(hn::Abs(s.c), hn::Abs(s.e)));
    return hn::IfThenElse(hn::IsNaN(probe), probe, hn::Max(hn::Max(s.a, s.b), hn::Max(s.c, s.e)));
  }

  /// What is left of `gradient` in the lanes where `value` is the maximum, which then have none left.
  static HWY_INLINE Vector claim(Vector value, Vector maximum, Vector& gradient) {
    const auto hit = hn::Eq(value, maximum);
    const Vector claimed = hn::IfThenElseZero(hit, gradient);
    gradient = hn::IfThenZeroElse(hit, gradient);
    return claimed;
  }

  /// NaN, to which nothing compares as at most, unless only positive maxima have a gradient.
  static HWY_INLINE Vector cutoff_of(const PoolPass& pass) {
    return hn::Set(d, pass.positive_only ? 0 : std::numeric_limits<float>::quiet_NaN());
  }

  /// Output rows of a pass that halves. A span is what one run of vectors covers: a pixel, or with `Pixels` a row.
  template <bool Pixels, bool Average, bool Backward>
  static void halve(const PoolPass& pass, IndexRange rows) {
    const PoolGeometry& g = pass.geometry;
    const std::int64_t channels = g.channels;
    const std::int64_t input_row = g.width.input * channels;
    const std::int64_t output_row = g.width.output * channels;
    const std::int64_t below = (g.height.window - 1) * input_row;
    const std::int64_t span = Pixels ? output_row : channels;
    const std::int64_t last = span - lanes;
    constexpr std::int64_t spread = Pixels ? 2 : 1;
    const Vector cutoff = cutoff_of(pass);
    const Vector share = hn::Set(d, Backward && below == 0 ? 0.5f : 0.25f);
    const float* x = pass.x;
    const float* dy = pass.dy;
    float* result = pass.result;

    std::int64_t plane = rows.begin / g.height.output;
    std::int64_t h = rows.begin % g.height.output;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t top = (plane * g.height.input + h * g.height.window) * input_row;
      for (std::int64_t done = 0; done < output_row; done += span) {
        const std::int64_t in = top + 2 * done;
        const std::int64_t out = row * output_row + done;
        if constexpr (Backward) {
          // The last vector is read before any is written, since dx may be x.
          const Square tail = square_gradient<Pixels, Average>(x, in + spread * last, channels, below,
                                                               hn::LoadU(d, dy + out + last), share, cutoff);
          for (std::int64_t i = 0; i < last; i += lanes) {
            store_square<Pixels>(square_gradient<Pixels, Average>(x, in + spread * i, channels, below,
                                                                  hn::LoadU(d, dy + out + i), share, cutoff),
                                 result + in + spread * i, channels, below);
          }
          store_square<Pixels>(tail, result + in + spread * last, channels, below);
        } else {
          for (std::int64_t i = 0; i < last; i += lanes) {
            hn::StoreU(pooled<Pixels, Average>(x + in + spread * i, channels, below, share), d, result + out + i);
          }
          hn::StoreU(pooled<Pixels, Average>(x + in + spread * last, channels, below, share), d, result + out + last);
        }
      }
      const bool ends_plane = ++h == g.height.output;
      if constexpr (Backward) {
        // An odd size leaves a column or a row that no window covers.
        if (2 * output_row != input_row) {
          std::fill_n(result + top + 2 * output_row, channels, 0.0f);
          std::fill_n(result + top + below + 2 * output_row, channels, 0.0f);
        }
        if (ends_plane && h * g.height.window != g.height.input) {
          std::fill_n(result + top + 2 * input_row, input_row, 0.0f);
        }
      }
      if (ends_plane) {
        h = 0;
        ++plane;
      }
    }
  }

  template <bool Pixels, bool Average>
  static HWY_INLINE Vector pooled(const float* x, std::int64_t channels, std::int64_t below, Vector share) {
    const Square s = load_square<Pixels>(x, channels, below);
    return Average ? hn::Mul(hn::Add(hn::Add(s.a, s.b), hn::Add(s.c, s.e)), share) : largest(s);
  }

  template <bool Pixels, bool Average>
  static HWY_INLINE Square square_gradient(const float* x, std::int64_t at, std::int64_t channels, std::int64_t below,
                                           Vector dy, Vector share, Vector cutoff) {
    if constexpr (Average) {
      const Vector each = hn::Mul(dy, share);
      return {each, each, each, each};
    } else {
      const Square s = load_square<Pixels>(x + at, channels, below);
      const Vector maximum = largest(s);
      Vector left = hn::IfThenZeroElse(hn::Le(maximum, cutoff), dy);
      return {claim(s.a, maximum, left), claim(s.b, maximum, left), claim(s.c, maximum, left),
              claim(s.e, maximum, left)};
    }
  }

  template <bool Pixels>
  static void halve(const PoolPass& pass, IndexRange rows) {
    if (pass.dy == nullptr) {
      pass.average ? halve<Pixels, true, false>(pass, rows) : halve<Pixels, false, false>(pass, rows);
    } else {
      pass.average ? halve<Pixels, true, true>(pass, rows) : halve<Pixels, false, true>(pass, rows);
    }
  }

  /// Any window, as offsets into x.
  struct Window {
    std::int64_t first;
    std::int64_t planes, plane_stride;
    std::int64_t rows, row_stride;
    std::int64_t row_length, channels;

    [[nodiscard]] float share() const {
      return static_cast<float>(channels) / static_cast<float>(planes * rows * row_length);
    }
  };

  static HWY_INLINE Window window_at(const PoolGeometry& g, std::int64_t image, IndexRange depth, IndexRange height,
                                     IndexRange width) {
    const std::int64_t row_stride = g.width.input * g.channels;
    const std::int64_t row = (image * g.depth.input + depth.begin) * g.height.input + height.begin;
    return {row * row_stride + width.begin * g.channels,
            depth.size(),
            g.height.input * row_stride,
            height.size(),
            row_stride,
            width.size() * g.channels,
            g.channels};
  }

  /// The sum or the maximum of a window; `x` points to the first channel of the vector.
  template <bool Average>
  static HWY_INLINE Vector fold_window(const float* x, const Window& w) {
    Vector folded = hn::Set(d, Average ? 0 : -std::numeric_limits<float>::infinity());
    for (std::int64_t p = 0; p < w.planes; ++p) {
      for (std::int64_t r = 0; r < w.rows; ++r) {
        const float* row = x + w.first + p * w.plane_stride + r * w.row_stride;
        for (std::int64_t i = 0; i < w.row_length; i += w.channels) {
          folded = Average ? hn::Add(folded, hn::LoadU(d, row + i)) : larger(folded, hn::LoadU(d, row + i));
        }
      }
    }
    return folded;
  }

  /// Output rows of any forward pass.
  template <bool Average>
  static void forward(const PoolPass& pass, IndexRange rows) {
    const PoolGeometry g = pass.geometry;
    float* y = pass.result + rows.begin * g.width.output * g.channels;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t plane = row / g.height.output;
      const std::int64_t image = plane / g.depth.output;
      const IndexRange depth = g.depth.covered(plane % g.depth.output);
      const IndexRange height = g.height.covered(row % g.height.output);
      for (std::int64_t column = 0; column < g.width.output; ++column, y += g.channels) {
        const Window window = window_at(g, image, depth, height, g.width.covered(column));
        const Vector share = hn::Set(d, Average ? window.share() : 1);
        for (std::int64_t c = 0; c < g.channels; c += lanes) {
          const std::int64_t at = std::min(c, g.channels - lanes);
          const Vector folded = fold_window<Average>(pass.x + at, window);
          hn::StoreU(Average ? hn::Mul(folded, share) : folded, d, y + at);
        }
      }
    }
  }

  /// Adds the gradient of one output pixel to its window.
  template <bool Average>
  static HWY_INLINE void spread_window(const PoolPass& pass, const Window& w, const float* dy) {
    for (std::int64_t c = 0; c < w.channels; c += lanes) {
      const std::int64_t at = std::min(c, w.channels - lanes);
      Vector left = hn::IfThenZeroElse(hn::FirstN(d, static_cast<std::size_t>(c - at)), hn::LoadU(d, dy + at));
      Vector maximum = hn::Zero(d);
      if constexpr (Average) {
        left = hn::Mul(left, hn::Set(d, w.share()));
      } else {
        maximum = fold_window<false>(pass.x + at, w);
        left = hn::IfThenZeroElse(hn::Le(maximum, cutoff_of(pass)), left);
      }
      const float* x = pass.x;
      float* dx = pass.result;
      for (std::int64_t p = 0; p < w.planes; ++p) {
        for (std::int64_t r = 0; r < w.rows; ++r) {
          const std::int64_t row = w.first + p * w.plane_stride + r * w.row_stride + at;
          for (std::int64_t i = row; i < row + w.row_length; i += w.channels) {
            const Vector added = Average ? left : claim(hn::LoadU(d, x + i), maximum, left);
            hn::StoreU(hn::Add(hn::LoadU(d, dx + i), added), d, dx + i);
          }
        }
      }
    }
  }

  /// Images of any backward pass. Rows of dx are zeroed just before their first use, so each goes to memory once.
  template <bool Average>
  static void backward(const PoolPass& pass, IndexRange images) {
    const PoolGeometry g = pass.geometry;
    const std::int64_t input_row = g.width.input * g.channels;
    const std::int64_t image_size = g.depth.input * g.height.input * input_row;
    const float* dy = pass.dy + images.begin * g.depth.output * g.height.output * g.width.output * g.channels;
    float* zeroed = pass.result + images.begin * image_size;
    for (std::int64_t image = images.begin; image < images.end; ++image) {
      for (std::int64_t plane = 0; plane < g.depth.output; ++plane) {
        const IndexRange depth = g.depth.covered(plane);
        for (std::int64_t row = 0; row < g.height.output; ++row) {
          const IndexRange height = g.height.covered(row);
          float* end = pass.result + image * image_size + ((depth.end - 1) * g.height.input + height.end) * input_row;
          if (end > zeroed) zeroed = std::fill_n(zeroed, end - zeroed, 0.0f);
          for (std::int64_t column = 0; column < g.width.output; ++column, dy += g.channels) {
            spread_window<Average>(pass, window_at(g, image, depth, height, g.width.covered(column)), dy);
          }
        }
      }
    }
    std::fill(zeroed, pass.result + images.end * image_size, 0.0f);
  }

  static void run(const PoolPass& pass, IndexRange part) {
    const PoolGeometry& g = pass.geometry;
    const bool pixels = g.halves() && g.channels == 1;
    if constexpr (Lanes > 1) {
      if ((pixels ? g.width.output : g.channels) < lanes) return Pooler<Lanes / 2>::run(pass, part);
    }
    if (g.halves()) {
      pixels ? halve<true>(pass, part) : halve<false>(pass, part);
    } else if (pass.dy == nullptr) {
      pass.average ? forward<true>(pass, part) : forward<false>(pass, part);
    } else {
      pass.average ? backward<true>(pass, part) : backward<false>(pass, part);
    }
  }
};

/// `part` counts output rows; or images, for a backward pass that does not halve.
void pool_part(const PoolPass& pass, IndexRange part) {
  Pooler<hn::MaxLanes(hn::ScalableTag<float>())>::run(pass, part);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {
HWY_EXPORT(pool_part);

void pool(const PoolPass& pass, Workers workers) {
  const PoolGeometry& g = pass.geometry;
  const std::int64_t image_rows = g.depth.output * g.height.output;
  const std::int64_t item_rows = pass.dy != nullptr && !g.halves() ? image_rows : 1;
  const double reads = static_cast<double>(item_rows * g.width.output) * static_cast<double>(g.depth.window) *
                       static_cast<double>(g.height.window) * static_cast<double>(g.width.window);
  const double nanoseconds = reads * ((g.halves() ? 0.1 : 1) + 0.1 * static_cast<double>(g.channels));
  const auto part = TINYML_DISPATCH(pool_part);
  workers.for_ranges(g.batch * image_rows / item_rows, nanoseconds, [&](IndexRange range) { part(pass, range); });
}

}  // namespace tinyml::kernels
#endif
