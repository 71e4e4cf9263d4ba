// The hash of `Dropout` on vectors. Include it after <hwy/highway.h>; it is compiled once for each instruction set.
#if defined(TINYML_KERNELS_DROPOUT_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_DROPOUT_LANES
#undef TINYML_KERNELS_DROPOUT_LANES
#else
#define TINYML_KERNELS_DROPOUT_LANES
#endif

#include "backends/cpu/kernels/elementwise/dropout.hpp"
#include "backends/cpu/kernels/simd/vector_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::simd {

HWY_INLINE Bits scramble(Bits x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), splat_bits(Dropout::first_multiplier));
  return hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), splat_bits(Dropout::second_multiplier));
}

HWY_INLINE hn::Mask<FloatTag> keeps_draws(Bits draws, std::uint32_t threshold) {
  const auto dropped = hn::Set(IntTag(), static_cast<std::int32_t>(threshold) - 1);
  return hn::RebindMask(FloatTag(), hn::Gt(hn::BitCast(IntTag(), hn::ShiftRight<8>(draws)), dropped));
}

}  // namespace tinyml::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
