// The functions on Highway vectors that float32 and float64 share, and the float64 forms of those in vector_math.hpp.
// Include it after <hwy/highway.h>; it is compiled once for each target.
//
// Most are Highway's own, which are within 4 units in the last place for ordinary arguments. So each result comes with
// the lanes that it holds for, and the caller computes the others one at a time.
#if defined(TINYML_KERNELS_REAL_MATH_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_REAL_MATH_HPP
#undef TINYML_KERNELS_REAL_MATH_HPP
#else
#define TINYML_KERNELS_REAL_MATH_HPP
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>
#include <numbers>
#include <type_traits>

#include "backends/cpu/kernels/simd/vector_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::simd {

/// Only the targets with a fused multiply-add get these functions, and vector code for other dtypes than float32.
/// The others are too old to be worth the size.
inline constexpr bool is_modern_target = HWY_NATIVE_FMA && HWY_HAVE_FLOAT64;

template <typename D>
struct Partly {
  hn::Vec<D> value;
  hn::Mask<D> holds;
};

template <typename D>
struct RealMath {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;
  using Result = Partly<D>;
  static constexpr D d{};
  static constexpr bool single = std::is_same_v<T, float>;
  static constexpr double largest = std::numeric_limits<T>::max();
  static constexpr double largest_exponent = single ? 85 : 705;

  static HWY_INLINE V of(double value) { return hn::Set(d, static_cast<T>(value)); }
  static HWY_INLINE hn::Mask<D> up_to(V x, double size) { return hn::Le(hn::Abs(x), of(size)); }
  static HWY_INLINE hn::Mask<D> between(V x, double low, double high) {
    return hn::And(hn::Ge(x, of(low)), hn::Le(x, of(high)));
  }
  static HWY_INLINE Result everywhere(V value) { return {value, hn::Eq(of(0), of(0))}; }

  /// The coefficients go from the highest power down, and their count is even.
  template <std::size_t Count>
  static HWY_INLINE V series(V x, const double (&coefficients)[Count]) {
    // In two halves, since one long chain would leave the processor waiting.
    const V square = hn::Mul(x, x);
    V odd = of(coefficients[0]);
    V even = of(coefficients[1]);
#pragma GCC unroll 16
    for (std::size_t i = 2; i < Count; i += 2) {
      odd = hn::MulAdd(odd, square, of(coefficients[i]));
      even = hn::MulAdd(even, square, of(coefficients[i + 1]));
    }
    return hn::MulAdd(odd, x, even);
  }

  static HWY_INLINE Result exp(V x) {
    if constexpr (single) {
      return everywhere(simd::exp(x));
    } else {
      return {hn::CallExp(d, x), hn::Le(x, of(largest_exponent))};
    }
  }
  static HWY_INLINE Result expm1(V x) { return {hn::CopySign(hn::CallExpm1(d, x), x), up_to(x, largest_exponent)}; }
  static HWY_INLINE Result log(V x) {
    if constexpr (single) {
      return everywhere(simd::log(x));
    } else {
      return {hn::CallLog(d, x), between(x, std::numeric_limits<T>::min(), largest)};
    }
  }
  static HWY_INLINE Result log1p(V x) { return {hn::CallLog1p(d, x), between(x, -0.999999, largest / 1e4)}; }
  /// A power of the base must give a whole number, so a result near one does not hold.
  static HWY_INLINE Result logarithm(V x, double log_of_base) {
    const Result natural = log(x);
    const V y = hn::Mul(natural.value, of(1 / log_of_base));
    const auto near_whole = hn::Lt(hn::Abs(hn::Sub(y, hn::Round(y))), hn::Mul(hn::Abs(y), of(single ? 1e-6 : 1e-14)));
    return {y, hn::AndNot(near_whole, natural.holds)};
  }
  /// log(1 + exp(-|x|))
  static HWY_INLINE V softplus_excess(V x) { return hn::CallLog1p(d, exp(hn::Neg(hn::Abs(x))).value); }
  static HWY_INLINE Result times_sigmoid(V factor, V x) {
    const Result power = exp(hn::Neg(x));
    return {hn::Div(factor, hn::Add(of(1), power.value)), power.holds};
  }

  /// Near a root, the error of reducing the angle would be large beside the result.
  static HWY_INLINE Result wave(V x, V value) {
    return {value, hn::And(up_to(x, 30000), hn::Ge(hn::Abs(value), hn::Mul(hn::Abs(x), of(1e-7))))};
  }
  static HWY_INLINE Result sin(V x) { return wave(x, hn::IfThenElse(hn::Eq(x, of(0)), x, hn::CallSin(d, x))); }
  static HWY_INLINE Result cos(V x) { return wave(x, hn::CallCos(d, x)); }
  static HWY_INLINE Result tan(V x) {
    if constexpr (single) {
      return everywhere(hn::Div(simd::sin(x), simd::cos(x)));
    } else {
      const Result sine = sin(x);
      const Result cosine = cos(x);
      return {hn::Div(sine.value, cosine.value), hn::And(sine.holds, cosine.holds)};
    }
  }
  static HWY_INLINE Result arctan2(V y, V x) {
    const V slope = hn::Div(y, x);
    const V half_turn = hn::IfThenElseZero(hn::Lt(x, of(0)), of(std::numbers::pi));
    return {hn::CopySign(hn::Sub(hn::CallAtan(d, hn::Abs(slope)), half_turn), y), up_to(slope, largest)};
  }
  static HWY_INLINE Result cosh(V x) {
    const V power = exp(hn::Abs(x)).value;
    return {hn::MulAdd(power, of(0.5), hn::Div(of(0.5), power)), up_to(x, largest_exponent)};
  }

  /// 1 - erf(z) for z >= 0, within (1 + z^2) * 1e-15 relatively.
  static HWY_NOINLINE V erfc_of_positive(V z) {
    // These interpolate (z + 4) * exp(z^2) * erfc(z) at Chebyshev's points of (z - 4) / (z + 4), for z up to 27.
    static constexpr double tail[] = {
        -3.3224535099516504e-09, -1.520699903686964e-08,  1.021007830343018e-08,  1.2802297060425068e-07,
        -8.61207549749801e-08,   -8.527306827574537e-07,  1.4307246175426368e-06, 4.699420157105295e-06,
        -1.8863257336011165e-05, -3.6373597999430827e-06, 0.00017681332864146685, -0.0004550521053500569,
        -0.0002809589270112512,  0.006112055563426062,    -0.026370053336886305,  0.076381514917744,
        -0.17401093723995348,    0.3308515878776192,      -0.5408538313132394,    0.7732087022652442,
        -0.976548729080882,      1.095995661000491};
    z = hn::Min(z, of(28));
    const V inverse = hn::Div(of(1), hn::Add(z, of(4)));
    const V scaled = hn::Mul(series(hn::NegMulAdd(inverse, of(8), of(1)), tail), inverse);
    return hn::Mul(scaled, hn::Exp(d, hn::Neg(hn::Mul(z, z))));
  }
  static HWY_INLINE Result erf(V x) {
    // Likewise erf(x) / x, as a function of x^2.
    static constexpr double middle[] = {-7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
                                        1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
                                        -0.0008548325975389692, 0.0052239776071164225,  -0.02686617064323777,
                                        0.11283791670945006,    -0.37612638903183543,   1.1283791670955126};
    const V inner = hn::Mul(x, series(hn::Mul(x, x), middle));
    const V outer = hn::CopySign(hn::Sub(of(1), erfc_of_positive(hn::Abs(x))), x);
    return {hn::IfThenElse(up_to(x, 1), inner, outer), up_to(x, largest)};
  }
  static HWY_INLINE Result gelu(V x) {
    const V tail = hn::Mul(erfc_of_positive(hn::Mul(hn::Abs(x), of(1 / std::numbers::sqrt2))), of(0.5));
    return {hn::Mul(x, hn::IfThenElse(hn::Lt(x, of(0)), tail, hn::Sub(of(1), tail))), up_to(x, largest)};
  }
  static HWY_INLINE Result erfinv(V x) {
    // Likewise erfinv(x) / x, as a function of -log(1 - x^2) - 3.125.
    static constexpr double ratio[] = {
        3.2407044593799005e-21, -1.1134837698327012e-21, -3.499604435475417e-19,  1.150022252066253e-18,
        1.557432024623325e-17,  -1.3016928016796445e-16, -4.028215432766172e-17,  6.596407712420834e-15,
        -4.001237735091896e-14, -8.118399443074353e-14,  2.6304834740560442e-12,  -1.2976885526532075e-11,
        -5.414287198084716e-11, 1.0512181539804126e-09,  -4.11266082002324e-09,   -2.9070382262927266e-08,
        4.234788173782339e-07,  -1.3654691850603575e-06, -1.3882523394405316e-05, 0.00018673420802464837,
        -0.000740702534154477,  -0.00603367087142785,    0.2401581824255883,      1.6536545626831027};
    const V w = hn::Sub(of(-3.125), hn::CallLog(d, hn::NegMulAdd(x, x, of(1))));
    return {hn::Mul(x, series(w, ratio)), up_to(x, 0.999)};
  }

  struct Division {
    V quotient;
    V remainder;
    hn::Mask<D> holds;
  };
  /// The fused product makes the remainder exact. It shows where the quotient was rounded up to a whole number.
  static HWY_INLINE Division floored_division(V a, V b) {
    const V guess = hn::Floor(hn::Div(a, b));
    const V rest = hn::NegMulAdd(guess, b, a);
    const auto too_high = hn::Lt(hn::Xor(rest, hn::And(b, of(-0.0))), of(0));
    const V quotient = hn::IfThenElse(too_high, hn::Sub(guess, of(1)), guess);
    return {quotient, hn::CopySign(hn::NegMulAdd(quotient, b, a), b),
            hn::And(up_to(guess, 0.25 / std::numeric_limits<T>::epsilon()), up_to(b, largest))};
  }
};

#if HWY_NATIVE_FMA && HWY_HAVE_FLOAT64
/// Squares, cubes and roots are most of its uses. Other powers of floats go through float64, and so round well.
template <typename D>
HWY_INLINE Partly<D> power(D d, hn::Vec<D> a, hn::Vec<D> b) {
  using Math = RealMath<D>;
  const auto squares = hn::Eq(b, Math::of(2));
  if (hn::AllTrue(d, squares)) return {hn::Mul(a, a), squares};
  const auto cubes = hn::Eq(b, Math::of(3));
  const auto roots = hn::And(hn::Eq(b, Math::of(0.5)), hn::Ge(a, Math::of(0)));
  const auto is_simple = hn::Or(hn::Or(squares, cubes), roots);
  const auto simple =
      hn::IfThenElse(roots, hn::Sqrt(hn::Abs(a)), hn::Mul(hn::Mul(a, a), hn::IfThenElse(cubes, a, Math::of(1))));
  if constexpr (Math::single) {
    if (hn::AllTrue(d, is_simple)) return {simple, is_simple};
    const hn::Half<D> half;
    const hn::Rebind<double, decltype(half)> wide;
    const auto size = hn::Abs(a);
    const auto raise = [&](auto base, auto exponent) HWY_ATTR {
      const auto product = hn::Mul(hn::Log(wide, hn::PromoteTo(wide, base)), hn::PromoteTo(wide, exponent));
      return hn::DemoteTo(half, hn::Exp(wide, hn::Min(product, hn::Set(wide, 100))));
    };
    const auto positive = hn::Combine(d, raise(hn::UpperHalf(half, size), hn::UpperHalf(half, b)),
                                      raise(hn::LowerHalf(half, size), hn::LowerHalf(half, b)));
    const auto halved = hn::Mul(b, Math::of(0.5));
    const auto general = hn::IfThenElse(hn::Eq(halved, hn::Floor(halved)), positive, hn::CopySign(positive, a));
    const auto is_ordinary =
        hn::And(Math::between(size, std::numeric_limits<float>::min(), Math::largest), Math::up_to(b, Math::largest));
    const auto is_real = hn::Or(hn::Gt(a, Math::of(0)), hn::Eq(b, hn::Floor(b)));
    return {hn::IfThenElse(is_simple, simple, general), hn::Or(is_simple, hn::And(is_ordinary, is_real))};
  } else {
    return {simple, is_simple};
  }
}
#endif

}  // namespace tinyml::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
