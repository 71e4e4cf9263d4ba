#include "backends/cpu/kernels/elementwise/dropout.hpp"

#include <algorithm>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise/dropout.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/elementwise/dropout_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

/// The elements must not cross a multiple of 2^32.
void drop_elements(const Dropout& draws, std::int64_t first, const float* x, float* result, std::int64_t count) {
  const simd::Bits outer_key = simd::splat_bits(draws.outer_key(first));
  const simd::Floats scale = simd::splat(static_cast<float>(draws.scale()));
  const std::uint32_t threshold = draws.threshold();
  simd::Bits counters =
      hn::Add(simd::splat_bits(draws.key[0] + static_cast<std::uint32_t>(first)), hn::Iota(simd::BitsTag(), 0));
  for (std::int64_t i = 0; i < count; i += simd::lanes) {
    const auto kept = simd::keeps_draws(simd::scramble(hn::Xor(simd::scramble(counters), outer_key)), threshold);
    simd::store_first(hn::IfThenElseZero(kept, hn::Mul(simd::load_first(x + i, count - i), scale)), result + i,
                      count - i);
    counters = hn::Add(counters, simd::splat_bits(simd::lanes));
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(drop_elements);

void dropout(const Dropout& draws, std::int64_t first, const float* x, float* result, std::int64_t count,
             Workers workers) {
  const auto drop = [&](IndexRange range) {
    for (std::int64_t i = range.begin, end = 0; i < range.end; i = end) {
      end = std::min(range.end, ((first + i) | 0xFFFFFFFF) + 1 - first);
      TINYML_DISPATCH(drop_elements)(draws, first + i, x + i, result + i, end - i);
    }
  };
  workers.for_ranges(count, 0.2, drop, 16);
}

}  // namespace tinyml::kernels
#endif
