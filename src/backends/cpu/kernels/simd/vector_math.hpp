// Float32 functions on Highway vectors. Include it after <hwy/highway.h>; it is compiled once for each target.
//
// Each result is within 4e-7 of the true one, relatively, unless its comment says otherwise. Results smaller than the
// least normal number may be 0. NaN propagates. The polynomials are weighted minimax fits.
#if defined(TINYML_KERNELS_VECTOR_MATH_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_VECTOR_MATH_HPP
#undef TINYML_KERNELS_VECTOR_MATH_HPP
#else
#define TINYML_KERNELS_VECTOR_MATH_HPP
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::simd {

using partial::Floats, partial::FloatTag, partial::lanes, partial::load, partial::splat, partial::store;

using BitsTag = hn::RebindToUnsigned<FloatTag>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Bits = hn::Vec<BitsTag>;

inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Bits splat_bits(std::uint32_t value) { return hn::Set(BitsTag(), value); }

/// Reads only the first `count` lanes, from one to all or more; the others are `rest`.
HWY_INLINE Floats load_first(const float* source, std::int64_t count, float rest = 0) {
  if (count >= lanes) return load(source);
  const auto mask = hn::FirstN(FloatTag(), static_cast<std::size_t>(count));
  return hn::IfThenElse(mask, partial::FirstLanes(count).load(source), splat(rest));
}

/// Writes only the first `count` lanes, from one to all or more.
HWY_INLINE void store_first(Floats values, float* destination, std::int64_t count) {
  if (count >= lanes) return store(values, destination);
  partial::FirstLanes(count).store(values, destination);
}

/// The coefficients go from the highest power down.
template <typename... Rest>
HWY_INLINE Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

// Highway's Min and Max treat NaN differently on each target; these keep a NaN in `x`.
HWY_INLINE Floats at_most(Floats x, float limit) { return hn::IfThenElse(hn::Gt(x, splat(limit)), splat(limit), x); }
HWY_INLINE Floats at_least(Floats x, float limit) { return hn::IfThenElse(hn::Lt(x, splat(limit)), splat(limit), x); }
HWY_INLINE Floats relu(Floats x) { return hn::IfThenZeroElse(hn::Le(x, splat(0)), x); }

// ln 2 in two parts. The first has few bits, so its product with an exponent is exact.
inline constexpr float ln2_high = 0.693359375f;
inline constexpr float ln2_low = -2.12194440e-4f;

/// exp(r) - 1 for |r| <= ln(2) / 2.
HWY_INLINE Floats expm1_near_zero(Floats r) {
  const Floats tail = polynomial(r, 0.00139012851f, 0.00836316217f, 0.0416668542f, 0.166665778f, 0.5f);
  return hn::MulAdd(hn::Mul(r, r), tail, r);
}

HWY_INLINE Floats exp(Floats x) {
  // Adding this rounds to a whole number, and leaves that number in the low bits.
  constexpr float rounder = 12582912.0f;
  constexpr std::uint32_t rounder_bits = 0x4B400000;
  // Underflowing lanes compute exp(0) instead, because making a subnormal number is slow.
  const auto underflows = hn::Lt(x, splat(-87.3365f));
  x = hn::IfThenZeroElse(underflows, at_most(x, 89));
  const Floats shifted = hn::MulAdd(x, splat(1.44269504f), splat(rounder));
  const Floats n = hn::Sub(shifted, splat(rounder));
  const Floats r = hn::NegMulAdd(n, splat(ln2_low), hn::NegMulAdd(n, splat(ln2_high), x));
  // 2^128 is no float, so 2^n is applied as two factors.
  const Bits both = hn::Sub(hn::BitCast(BitsTag(), shifted), splat_bits(rounder_bits - 2 * 127));
  const Bits first = hn::ShiftRight<1>(both);
  const Floats first_factor = hn::BitCast(FloatTag(), hn::ShiftLeft<23>(first));
  const Floats second_factor = hn::BitCast(FloatTag(), hn::ShiftLeft<23>(hn::Sub(both, first)));
  const Floats half_scaled = hn::MulAdd(expm1_near_zero(r), first_factor, first_factor);
  return hn::IfThenZeroElse(underflows, hn::Mul(half_scaled, second_factor));
}

/// 2^x for x <= 0, within 2e-7 relatively. It is exactly 0 from -127 down, and keeps NaN.
HWY_INLINE Floats exp2_of_negative(Floats x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  x = hn::Max(splat(-127), x);
#else
  x = at_least(x, -127);
#endif
  // Adding this rounds to a whole number, and leaves that number with the exponent's bias in the low bits.
  constexpr float rounder = 12582912.0f + 127;
  const Floats shifted = hn::Add(x, splat(rounder));
  const Floats fraction = hn::Sub(x, hn::Sub(shifted, splat(rounder)));
  const Floats power = hn::BitCast(FloatTag(), hn::ShiftLeft<23>(hn::BitCast(BitsTag(), shifted)));
  return hn::Mul(power,
                 polynomial(fraction, 0.00132647461f, 0.0096715204f, 0.0555073377f, 0.24022242f, 0.693146978f, 1.0f));
}

HWY_INLINE Floats expm1(Floats x) {
  const Floats near_zero = hn::CopySign(expm1_near_zero(x), x);  // For -0.
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.3466f)), near_zero, hn::Sub(exp(x), splat(1)));
}

HWY_INLINE Floats log(Floats x) {
  constexpr std::uint32_t root_half_bits = 0x3F3504F3;
  const auto subnormal = hn::Lt(x, splat(std::numeric_limits<float>::min()));
  const Floats normal = hn::IfThenElse(subnormal, hn::Mul(x, splat(0x1p23f)), x);
  // normal = 2^exponent * (1 + m), with 1 + m in [sqrt(1/2), sqrt(2)).
  const Bits offset = hn::Sub(hn::BitCast(BitsTag(), normal), splat_bits(root_half_bits));
  const Floats exponent = hn::Sub(hn::ConvertTo(FloatTag(), hn::ShiftRight<23>(hn::BitCast(IntTag(), offset))),
                                  hn::IfThenElseZero(subnormal, splat(23)));
  const Bits mantissa = hn::Add(hn::And(offset, splat_bits(0x7FFFFF)), splat_bits(root_half_bits));
  const Floats m = hn::Sub(hn::BitCast(FloatTag(), mantissa), splat(1));
  const Floats tail = polynomial(m, -0.0797548592f, 0.126572654f, -0.129895359f, 0.142097875f, -0.166415498f,
                                 0.200012043f, -0.25000304f, 0.333333313f, -0.5f);
  const Floats small = hn::MulAdd(hn::Mul(m, m), tail, hn::Mul(exponent, splat(ln2_low)));
  const Floats result = hn::MulAdd(exponent, splat(ln2_high), hn::Add(m, small));
  const Floats outside =
      hn::IfThenElse(hn::Eq(x, splat(0)), splat(-infinity), splat(std::numeric_limits<float>::quiet_NaN()));
  return hn::IfThenElse(hn::Gt(x, splat(0)), hn::IfThenElse(hn::Eq(x, splat(infinity)), x, result), outside);
}

HWY_INLINE Floats log1p(Floats x) {
  // The quotient undoes the rounding of 1 + x.
  const Floats sum = hn::Add(x, splat(1));
  const Floats result = hn::Mul(log(sum), hn::Div(x, hn::Sub(sum, splat(1))));
  return hn::IfThenElse(hn::Or(hn::Eq(sum, splat(1)), hn::Eq(x, splat(infinity))), x, result);
}

/// The sine of x + `quarter_turns` * pi / 2, for x >= 0.
HWY_INLINE Floats turned_sine(Floats x, std::uint32_t quarter_turns) {
  constexpr float rounder = 12582912.0f;  // As in `exp`.
  const Floats shifted = hn::MulAdd(x, splat(0.636619772f), splat(rounder));
  const Floats n = hn::Sub(shifted, splat(rounder));
  // pi / 2 in four parts. The first three have 11 bits, so their products with an n below 2^13 are exact.
  Floats r = x;
  for (const float part : {0x1.92p+0f, 0x1.fb4p-12f, 0x1.444p-24f, 0x1.68c234p-39f})
    r = hn::NegMulAdd(n, splat(part), r);
  const Floats square = hn::Mul(r, r);
  const Floats sine =
      hn::MulAdd(hn::Mul(r, square), polynomial(square, 1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6), r);
  const Floats cosine = polynomial(square, -1.0f / 3628800, 1.0f / 40320, -1.0f / 720, 1.0f / 24, -0.5f, 1.0f);
  const Bits quadrant = hn::Add(hn::BitCast(BitsTag(), shifted), splat_bits(quarter_turns));
  const Floats value = hn::IfThenElse(hn::RebindMask(FloatTag(), hn::TestBit(quadrant, splat_bits(1))), cosine, sine);
  const Floats near = hn::Xor(value, hn::BitCast(FloatTag(), hn::ShiftLeft<30>(hn::And(quadrant, splat_bits(2)))));

  const auto is_near = hn::Lt(x, splat(12800));
  if (hn::AllTrue(FloatTag(), is_near)) return near;
  float far[lanes];
  store(x, far);
  for (float& each : far)
    each = static_cast<float>(quarter_turns == 0 ? std::sin(double{each}) : std::cos(double{each}));
  return hn::IfThenElse(is_near, near, load(far));
}

HWY_INLINE Floats sin(Floats x) { return hn::Xor(turned_sine(hn::Abs(x), 0), hn::And(x, splat(-0.0f))); }
HWY_INLINE Floats cos(Floats x) { return turned_sine(hn::Abs(x), 1); }

HWY_INLINE Floats tanh(Floats x) {
  const Floats size = at_most(hn::Abs(x), 10);
  const Floats square = hn::Mul(size, size);
  const Floats tail = polynomial(square, -0.00604538294f, 0.0209615026f, -0.0538433082f, 0.133327186f, -0.333333284f);
  const Floats small = hn::MulAdd(hn::Mul(size, square), tail, size);
  const Floats large = hn::Sub(splat(1), hn::Div(splat(2), hn::Add(exp(hn::Add(size, size)), splat(1))));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.625f)), small, large), x);
}

HWY_INLINE Floats sigmoid(Floats x) { return hn::Div(splat(1), hn::Add(splat(1), exp(hn::Neg(x)))); }

HWY_INLINE Floats softplus(Floats x) { return hn::Add(relu(x), log1p(exp(hn::Neg(hn::Abs(x))))); }

inline constexpr float log2_e = 1.44269504f;

/// 1 - erf(z) for z >= 0, within (1 + z^2) * 6e-7 relatively.
HWY_INLINE Floats erfc_of_positive(Floats z) {
  const Floats t = hn::Div(splat(2), hn::Add(z, splat(2)));
  // In two halves, since one long chain would leave the processor waiting.
  const Floats u = hn::Sub(t, splat(0.5f));
  const Floats upper = polynomial(u, 0.0742737129f, -0.238361374f, 0.0834205225f, 0.278604299f, -0.155694947f);
  const Floats lower = hn::NegMulAdd(z, z, polynomial(u, -0.375081927f, 0.189316481f, 1.34528589f, -0.671793878f));
  const Floats square = hn::Mul(u, u);
  return hn::Mul(t, exp2_of_negative(hn::Mul(hn::MulAdd(upper, hn::Mul(square, square), lower), splat(log2_e))));
}

HWY_INLINE Floats erf(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats small = hn::Mul(size, polynomial(hn::Mul(x, x), 7.85385346e-05f, -0.000801019138f, 0.00518832728f,
                                                -0.026853811f, 0.112835854f, -0.37612626f, 1.12837911f));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(1)), small, hn::Sub(splat(1), erfc_of_positive(size))), x);
}

/// The share of a standard normal distribution that is below x, within (1 + x^2) * 6e-7 relatively.
HWY_INLINE Floats normal_share(Floats x) {
  const Floats tail = hn::Mul(splat(0.5f), erfc_of_positive(hn::Mul(hn::Abs(x), splat(0.707106781f))));
  return hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail));
}

HWY_INLINE Floats gelu(Floats x) { return hn::Mul(x, normal_share(x)); }

/// Within 1e-6 absolutely.
HWY_INLINE Floats gelu_slope(Floats x) {
  const Floats bell = exp2_of_negative(hn::Mul(hn::Mul(x, splat(-log2_e / 2)), x));
  return hn::MulAdd(hn::Mul(x, splat(0.398942280f)), bell, normal_share(x));
}

HWY_INLINE Floats erfinv(Floats x) {
  const Floats w = hn::Neg(log(hn::Mul(hn::Sub(splat(1), x), hn::Add(splat(1), x))));
  const Floats middle =
      polynomial(hn::Sub(w, splat(2.5f)), 2.85344548e-08f, 3.43726612e-07f, -3.52885559e-06f, -4.3967766e-06f,
                 0.000218602174f, -0.00125370757f, -0.00417770771f, 0.246640727f, 1.50140941f);
  const Floats ends =
      polynomial(hn::Sub(hn::Sqrt(hn::Abs(w)), splat(3)), -0.000195348781f, 0.000100949881f, 0.00134244619f,
                 -0.0036741402f, 0.00574244652f, -0.00762197562f, 0.00943851005f, 1.00167406f, 2.83297682f);
  const Floats ratio = hn::IfThenElse(hn::Lt(w, splat(5)), middle, ends);
  return hn::Mul(x, hn::IfThenElse(hn::Eq(w, splat(infinity)), w, ratio));
}

}  // namespace tinyml::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
