// Threefry, with one counter in each vector lane.
#include "backends/cpu/kernels/elementwise/random.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise/random.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/vector_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace simd {

template <int... Rotations>
HWY_INLINE void threefry_rounds(Bits& a, Bits& b, std::uint32_t key_a, std::uint32_t key_b) {
  ((a = hn::Add(a, b), b = hn::Xor(hn::RotateRight<32 - Rotations>(b), a)), ...);
  a = hn::Add(a, splat_bits(key_a));
  b = hn::Add(b, splat_bits(key_b));
}

/// Replaces the counters in `a` and `b` by their random words.
HWY_INLINE void threefry_lanes(RandomWords key, Bits& a, Bits& b) {
  const std::uint32_t parity = key[0] ^ key[1] ^ 0x1BD11BDA;
  a = hn::Add(a, splat_bits(key[0]));
  b = hn::Add(b, splat_bits(key[1]));
  threefry_rounds<13, 15, 26, 6>(a, b, key[1], parity + 1);
  threefry_rounds<17, 29, 16, 24>(a, b, parity, key[0] + 2);
  threefry_rounds<13, 15, 26, 6>(a, b, key[0], key[1] + 3);
  threefry_rounds<17, 29, 16, 24>(a, b, key[1], parity + 4);
  threefry_rounds<13, 15, 26, 6>(a, b, parity, key[0] + 5);
}

/// Writes the fractions from `at` on, as far as one vector and `end` allow.
HWY_INLINE void write_draws(Bits words, float* result, std::int64_t at, std::int64_t end) {
  if (at >= end) return;
  store_first(hn::Mul(hn::ConvertTo(FloatTag(), hn::BitCast(IntTag(), hn::ShiftRight<8>(words))), splat(0x1p-24f)),
              result + at, end - at);
}

}  // namespace simd

/// The range begins at a multiple of 32.
void draw_range(RandomWords key, float* result, IndexRange range) {
  const simd::Bits lane_numbers = hn::Iota(simd::BitsTag(), 0);
  for (std::int64_t group = range.begin; group < range.end; group += 32) {
    for (std::int64_t lane = 0; lane < 16; lane += simd::lanes) {
      const std::int64_t counter = group / 2 + lane;
      simd::Bits a = hn::Add(simd::splat_bits(static_cast<std::uint32_t>(counter)), lane_numbers);
      simd::Bits b = simd::splat_bits(static_cast<std::uint32_t>(counter >> 32));
      simd::threefry_lanes(key, a, b);
      simd::write_draws(a, result, group + lane, range.end);
      simd::write_draws(b, result, group + 16 + lane, range.end);
    }
  }
}

void draw_wide(RandomWords key, std::int64_t first, detail::WideDraws& draws) {
  const simd::Bits first_low = simd::splat_bits(static_cast<std::uint32_t>(first));
  const auto first_high = static_cast<std::uint32_t>(first >> 32);
  std::array<std::uint32_t, std::tuple_size_v<detail::WideDraws>> low;  // NOLINT(*-member-init)
  decltype(low) high;                                                   // NOLINT(*-member-init)
  for (std::uint32_t i = 0; i < draws.size(); i += simd::lanes) {
    simd::Bits a = hn::Add(first_low, hn::Iota(simd::BitsTag(), i));
    simd::Bits b = hn::IfThenElse(hn::Lt(a, first_low), simd::splat_bits(first_high + 1), simd::splat_bits(first_high));
    simd::threefry_lanes(key, a, b);
    hn::StoreU(a, simd::BitsTag(), &low[i]);
    hn::StoreU(b, simd::BitsTag(), &high[i]);
  }
  for (std::size_t i = 0; i < draws.size(); ++i) draws[i] = std::uint64_t{high[i]} << 32 | low[i];
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(draw_range);
HWY_EXPORT(draw_wide);

void random_uniform(RandomWords key, float* result, std::int64_t count, Workers workers) {
  workers.for_ranges(count, 0.5, [&](IndexRange range) { TINYML_DISPATCH(draw_range)(key, result, range); }, 32);
}

}  // namespace tinyml::kernels

void tinyml::detail::wide_draws(RandomWords key, std::int64_t first, WideDraws& draws) {
  using namespace kernels;
  TINYML_DISPATCH(draw_wide)(key, first, draws);
}
#endif
