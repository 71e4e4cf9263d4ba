#include "backends/cpu/kernels/arrays/energies.hpp"

#include <limits>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/arrays/energies.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::FloatTag;
using partial::lanes;

HWY_INLINE Floats add_square(Floats sum, Floats x) { return hn::MulAdd(x, x, sum); }
HWY_INLINE float total(Floats x) { return hn::GetLane(hn::SumOfLanes(FloatTag(), x)); }

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE void store_totals(const Floats (&sums)[4], float* totals) {
  for (int i = 0; i < 4; ++i) totals[i] = total(sums[i]);
}
#else
template <typename Tag>
HWY_INLINE void store_sum_of_quads(Tag tag, hn::Vec<Tag> quads, float* destination) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(quads, tag, destination);
  } else {
    const hn::Half<Tag> half;
    store_sum_of_quads(half, hn::Add(hn::LowerHalf(half, quads), hn::UpperHalf(half, quads)), destination);
  }
}

/// The total of each of four vectors, in little more time than that of one.
HWY_INLINE void store_totals(const Floats (&sums)[4], float* totals) {
  const auto merge = [](Floats a, Floats b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(FloatTag(), a, b), hn::InterleaveUpper(FloatTag(), a, b));
  };
  store_sum_of_quads(FloatTag(), merge(merge(sums[0], sums[2]), merge(sums[1], sums[3])), totals);
}
#endif

}  // namespace

HWY_FLATTEN float energy_loop(const float* x, std::int64_t count) {
  constexpr int chains = 8;
  Floats sums[chains];
#pragma GCC unroll 8
  for (Floats& sum : sums) sum = partial::splat(0);
  for (; count >= chains * lanes; count -= chains * lanes, x += chains * lanes) {
#pragma GCC unroll 8
    for (int i = 0; i < chains; ++i) sums[i] = add_square(sums[i], partial::load(x + i * lanes));
  }
  Floats rest = partial::splat(0);
  partial::for_vectors(count,
                       [&](std::int64_t i, const auto& some) HWY_ATTR { rest = add_square(rest, some.load(x + i)); });
#pragma GCC unroll 8
  for (const Floats& sum : sums) rest = hn::Add(rest, sum);
  return total(rest);
}

HWY_FLATTEN void measure_pixels_loop(const EnergyMap& map, const float* image, IndexRange lines) {
  const std::int64_t channels = map.channels;
  const std::int64_t width = map.width.input;
  for (std::int64_t line = lines.begin; line < lines.end; ++line) {
    const float* const x = image + line * width * channels;
    float* const energies = map.pixels + line * map.pitch() + map.width.pad_before;
    if (width < 4) {
      for (std::int64_t i = 0; i < width; ++i) energies[i] = energy_loop(x + i * channels, channels);
      continue;
    }
    // The last four pixels overlap those before them.
    for (std::int64_t next = 0; next < width; next += 4) {
      const std::int64_t first = std::min(next, width - 4);
      Floats sums[4] = {partial::splat(0), partial::splat(0), partial::splat(0), partial::splat(0)};
      partial::for_vectors(channels, [&](std::int64_t c, const auto& some) HWY_ATTR {
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) sums[i] = add_square(sums[i], some.load(x + (first + i) * channels + c));
      });
      store_totals(sums, energies + first);
    }
  }
}

HWY_FLATTEN bool measure_windows_loop(const EnergyMap& shared, IndexRange lines, float spread, float* windows) {
  const EnergyMap map = shared;
  Floats least = partial::splat(std::numeric_limits<float>::infinity());
  Floats most = partial::splat(0);
  Floats all = partial::splat(0);
  for (std::int64_t line = lines.begin; line < lines.end; ++line, windows += map.width.output) {
    const std::int64_t top = line * map.height.stride - map.height.pad_before;
    const IndexRange rows = steps_inside(top, map.height.dilation, map.height.window, map.height.input);
    for (std::int64_t column = 0; column < map.width.output; column += lanes) {
      Floats sum = partial::splat(0);
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        const float* const first = map.pixels + (top + row * map.height.dilation) * map.pitch() + column;
        Floats across = partial::load(first);
        for (std::int64_t tap = 1; tap < map.width.window; ++tap)
          across = hn::Add(across, partial::load(first + tap * map.width.dilation));
        sum = hn::Add(sum, across);
      }
      partial::store(sum, windows + column);
      const auto present = hn::FirstN(FloatTag(), static_cast<std::size_t>(std::min(lanes, map.width.output - column)));
      least = hn::Min(least, hn::IfThenElse(present, sum, least));
      most = hn::Max(most, sum);
      all = hn::Add(all, sum);
    }
  }
  return std::isfinite(total(all)) &&
         hn::GetLane(hn::MaxOfLanes(FloatTag(), most)) <= spread * hn::GetLane(hn::MinOfLanes(FloatTag(), least));
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(energy_loop);
HWY_EXPORT(measure_pixels_loop);
HWY_EXPORT(measure_windows_loop);

float energy(const float* x, std::int64_t count) { return TINYML_DISPATCH(energy_loop)(x, count); }

void measure_pixels(const EnergyMap& map, const float* image, IndexRange lines) {
  TINYML_DISPATCH(measure_pixels_loop)(map, image, lines);
}

bool measure_windows(const EnergyMap& map, IndexRange lines, float spread, float* windows) {
  return TINYML_DISPATCH(measure_windows_loop)(map, lines, spread, windows);
}

}  // namespace tinyml::kernels
#endif
