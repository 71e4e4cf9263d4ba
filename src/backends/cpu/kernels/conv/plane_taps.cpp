#include "backends/cpu/kernels/conv/plane_taps.hpp"

#include <algorithm>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/conv/plane_taps.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::lanes;

/// A column of vectors, `Lines` high. The last column overlaps the one before it, and so may the last lines.
template <int Lines>
HWY_INLINE void filter_columns(const PlaneLines& lines, const float* filter, float* y, const Epilogue& epilogue) {
  const Floats bias = partial::splat(epilogue.bias != nullptr ? *epilogue.bias : 0);
  const Floats low = partial::splat(epilogue.low);
  const Floats high = partial::splat(epilogue.high);
  for (std::size_t next = 0; next < lines.starts.size(); next += Lines) {
    const std::size_t first = std::min(next, lines.starts.size() - Lines);
    const float* x[Lines];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Lines; ++i) x[i] = lines.x + lines.starts[first + i];
    for (std::int64_t wanted = 0; wanted < lines.width; wanted += lanes) {
      const std::int64_t column = std::min(wanted, lines.width - lanes);
      Floats sums[Lines];
#pragma GCC unroll 8
      for (int i = 0; i < Lines; ++i) sums[i] = bias;
      for (std::size_t tap = 0; tap < lines.taps.size(); ++tap) {
        const Floats weight = partial::splat(filter[tap]);
        const std::int64_t at = lines.taps[tap] + column;
#pragma GCC unroll 8
        for (int i = 0; i < Lines; ++i) sums[i] = hn::MulAdd(weight, partial::load(x[i] + at), sums[i]);
      }
      std::int64_t at = static_cast<std::int64_t>(first) * lines.width + column;
#pragma GCC unroll 8
      for (int i = 0; i < Lines; ++i, at += lines.width) {
        const Floats sum = partial::clamp(sums[i], low, high);
        partial::store(epilogue.gate != nullptr ? partial::gated(sum, partial::load(epilogue.gate + at)) : sum, y + at);
      }
    }
  }
}

template <int Taps>
HWY_INLINE void correlate_taps(const PlaneLines& lines, std::size_t first, const float* dy, float* dfilter) {
  const std::int64_t width = lines.width;
  const std::int64_t last = width - lanes;
  const auto counted = hn::FirstN(partial::FloatTag(), static_cast<std::size_t>((lanes - width % lanes) % lanes));
  Floats sums[Taps];
  const float* x[Taps];
#pragma GCC unroll 9
  for (std::size_t i = 0; i < Taps; ++i) {
    sums[i] = partial::splat(0);
    x[i] = lines.x + lines.taps[first + i];
  }
  const auto add = [&](std::int64_t at, Floats gradient) HWY_ATTR {
#pragma GCC unroll 9
    for (int i = 0; i < Taps; ++i) sums[i] = hn::MulAdd(gradient, partial::load(x[i] + at), sums[i]);
  };
  for (const std::int64_t start : lines.starts) {
    for (std::int64_t column = 0; column < last; column += lanes) add(start + column, partial::load(dy + column));
    add(start + last, hn::IfThenZeroElse(counted, partial::load(dy + last)));
    dy += width;
  }
#pragma GCC unroll 9
  for (std::size_t i = 0; i < Taps; ++i)
    dfilter[first + i] += hn::GetLane(hn::SumOfLanes(partial::FloatTag(), sums[i]));
}

}  // namespace

HWY_FLATTEN void filter_plane_loop(const PlaneLines& lines, const float* filter, float* y, const Epilogue& epilogue) {
  constexpr int tall = 8;
  if (lines.starts.size() >= tall) return filter_columns<tall>(PlaneLines(lines), filter, y, Epilogue(epilogue));
  filter_columns<1>(lines, filter, y, epilogue);
}

HWY_FLATTEN void correlate_planes_loop(const PlaneLines& lines, const float* dy, float* dfilter) {
  std::size_t tap = 0;
  for (; tap + 9 <= lines.taps.size(); tap += 9) correlate_taps<9>(lines, tap, dy, dfilter);
  for (; tap + 3 <= lines.taps.size(); tap += 3) correlate_taps<3>(lines, tap, dy, dfilter);
  for (; tap < lines.taps.size(); ++tap) correlate_taps<1>(lines, tap, dy, dfilter);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(filter_plane_loop);
HWY_EXPORT(correlate_planes_loop);

void filter_plane(const PlaneLines& lines, const float* filter, float* y, const Epilogue& epilogue) {
  TINYML_DISPATCH(filter_plane_loop)(lines, filter, y, epilogue);
}

void correlate_planes(const PlaneLines& lines, const float* dy, float* dfilter) {
  TINYML_DISPATCH(correlate_planes_loop)(lines, dy, dfilter);
}

}  // namespace tinyml::kernels
#endif
