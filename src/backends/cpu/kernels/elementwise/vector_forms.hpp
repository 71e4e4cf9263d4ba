// The elementwise functions on vectors of each dtype. Include it after <hwy/highway.h>; it is compiled once for each
// target.
//
// A form takes as many arguments as its function has, and gives a vector, a mask for truths, or a `Partly`. A function
// that is not listed for a dtype gives void, and then runs one element at a time.
#if defined(TINYML_KERNELS_VECTOR_FORMS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_VECTOR_FORMS_HPP
#undef TINYML_KERNELS_VECTOR_FORMS_HPP
#else
#define TINYML_KERNELS_VECTOR_FORMS_HPP
#endif

#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "backends/cpu/kernels/simd/real_math.hpp"
#include "ops/elementwise/elementwise_table.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::simd {

using F = detail::ElementFunction;

template <typename D>
HWY_INLINE hn::Mask<D> is_nan(D d, hn::Vec<D> x) {
  if constexpr (std::is_floating_point_v<hn::TFromD<D>>) {
    return hn::IsNaN(x);
  } else {
    return hn::FirstN(d, 0);
  }
}

// Highway's Min and Max treat NaN differently on each target; these pass it on.
template <typename D>
HWY_INLINE hn::Vec<D> larger(D d, hn::Vec<D> a, hn::Vec<D> b) {
  if constexpr (std::is_integral_v<hn::TFromD<D>>) return hn::Max(a, b);
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), is_nan(d, a)), a, b);
}
template <typename D>
HWY_INLINE hn::Vec<D> smaller(D d, hn::Vec<D> a, hn::Vec<D> b) {
  if constexpr (std::is_integral_v<hn::TFromD<D>>) return hn::Min(a, b);
  return hn::IfThenElse(hn::Or(hn::Lt(a, b), is_nan(d, a)), a, b);
}

/// For every dtype.
template <F Function, typename D, typename V>
HWY_INLINE auto common_form(D d, [[maybe_unused]] V a, [[maybe_unused]] V b, [[maybe_unused]] V c) {
  [[maybe_unused]] const V zero = hn::Zero(d);
  if constexpr (Function == F::where) return hn::IfThenElse(hn::Eq(a, zero), c, b);
  if constexpr (Function == F::add) return hn::Add(a, b);
  if constexpr (Function == F::subtract) return hn::Sub(a, b);
  if constexpr (Function == F::maximum) return larger(d, a, b);
  if constexpr (Function == F::minimum) return smaller(d, a, b);
  if constexpr (Function == F::clip) return smaller(d, larger(d, a, b), c);
  if constexpr (Function == F::isnan) return is_nan(d, a);
  if constexpr (Function == F::equal) return hn::Eq(a, b);
  if constexpr (Function == F::not_equal) return hn::Not(hn::Eq(a, b));  // Ne is false for NaN on some targets.
  if constexpr (Function == F::less) return hn::Lt(a, b);
  if constexpr (Function == F::greater) return hn::Gt(a, b);
  if constexpr (Function == F::logical_not) return hn::Eq(a, zero);
  if constexpr (Function == F::logical_and) return hn::Not(hn::Or(hn::Eq(a, zero), hn::Eq(b, zero)));
  if constexpr (Function == F::logical_or) return hn::Not(hn::And(hn::Eq(a, zero), hn::Eq(b, zero)));
}

template <typename D, typename V>
HWY_INLINE V whole_power(D d, V base, V exponent) {
  const V one = hn::Set(d, 1);
  // A negative power leaves nothing of any base but 1 and -1, where only its last bit counts.
  const auto is_negative = hn::Lt(exponent, hn::Zero(d));
  V result = hn::IfThenZeroElse(hn::AndNot(hn::Eq(hn::Abs(base), one), is_negative), one);
  V bits = hn::IfThenElse(is_negative, hn::And(exponent, one), exponent);
  for (; !hn::AllTrue(d, hn::Eq(bits, hn::Zero(d))); bits = hn::ShiftRight<1>(bits), base = hn::Mul(base, base))
    result = hn::IfThenElse(hn::TestBit(bits, one), hn::Mul(result, base), result);
  return result;
}

/// For int32.
template <F Function, typename D, typename V>
HWY_INLINE auto whole_form(D d, [[maybe_unused]] V a, [[maybe_unused]] V b, V /*c*/) {
  [[maybe_unused]] const V zero = hn::Zero(d);
  [[maybe_unused]] const V last_bit = hn::Set(d, 31);
  [[maybe_unused]] const auto shifts_within = hn::Eq(hn::And(b, last_bit), b);
  if constexpr (Function == F::negative) return hn::Neg(a);
  if constexpr (Function == F::abs) return hn::Abs(a);
  if constexpr (Function == F::sign) return hn::Clamp(a, hn::Set(d, -1), hn::Set(d, 1));
  if constexpr (Function == F::square) return hn::Mul(a, a);
  if constexpr (Function == F::multiply) return hn::Mul(a, b);
  if constexpr (Function == F::squared_difference) return hn::Mul(hn::Sub(a, b), hn::Sub(a, b));
  if constexpr (Function == F::power) return whole_power(d, a, b);
  if constexpr (Function == F::relu) return hn::Max(a, zero);
  if constexpr (Function == F::relu6) return hn::Clamp(a, zero, hn::Set(d, 6));
  if constexpr (Function == F::isinf) return is_nan(d, a);
  if constexpr (Function == F::isfinite) return hn::Not(is_nan(d, a));
  if constexpr (Function == F::less_equal) return hn::Not(hn::Gt(a, b));
  if constexpr (Function == F::greater_equal) return hn::Not(hn::Lt(a, b));
  if constexpr (Function == F::bitwise_and) return hn::And(a, b);
  if constexpr (Function == F::bitwise_or) return hn::Or(a, b);
  if constexpr (Function == F::bitwise_xor) return hn::Xor(a, b);
  if constexpr (Function == F::left_shift) return hn::IfThenElseZero(shifts_within, hn::Shl(a, hn::And(b, last_bit)));
  if constexpr (Function == F::right_shift) return hn::Shr(a, hn::IfThenElse(shifts_within, b, last_bit));
}

/// For float32 and float64, in a few steps.
template <F Function, typename D, typename V>
HWY_INLINE auto real_form(D d, [[maybe_unused]] V a, [[maybe_unused]] V b, [[maybe_unused]] V c) {
  using Math = RealMath<D>;
  [[maybe_unused]] const V zero = Math::of(0);
  [[maybe_unused]] const V one = Math::of(1);
  [[maybe_unused]] const V six = Math::of(6);
  [[maybe_unused]] const auto up_to_six = [&](V x) HWY_ATTR {
    return hn::IfThenZeroElse(hn::Le(x, zero), hn::IfThenElse(hn::Gt(x, six), six, x));
  };
  [[maybe_unused]] const V gate = hn::Mul(up_to_six(hn::Add(a, Math::of(3))), Math::of(1.0 / 6));
  // The portable targets emulate rounding, and not exactly.
  constexpr bool rounds = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;
  if constexpr (Function == F::cast) return a;
  if constexpr (Function == F::negative) return hn::Neg(a);
  if constexpr (Function == F::abs) return hn::Abs(a);
  if constexpr (Function == F::sign) return hn::IfThenElse(hn::Gt(hn::Abs(a), zero), hn::CopySign(one, a), a);
  if constexpr (Function == F::square) return hn::Mul(a, a);
  if constexpr (Function == F::floor && rounds) return hn::Floor(a);
  if constexpr (Function == F::ceil && rounds) return hn::Ceil(a);
  if constexpr (Function == F::trunc && rounds) return hn::Trunc(a);
  if constexpr (Function == F::round && rounds) return hn::Round(a);
  if constexpr (Function == F::sqrt) return hn::Sqrt(a);
  if constexpr (Function == F::rsqrt) return hn::Div(one, hn::Sqrt(a));
  if constexpr (Function == F::reciprocal) return hn::Div(one, a);
  if constexpr (Function == F::multiply) return hn::Mul(a, b);
  if constexpr (Function == F::divide) return hn::Div(a, b);
  if constexpr (Function == F::divide_no_nan) return hn::IfThenZeroElse(hn::Eq(b, zero), hn::Div(a, b));
  if constexpr (Function == F::squared_difference) return hn::Mul(hn::Sub(a, b), hn::Sub(a, b));
  if constexpr (Function == F::relu) return hn::IfThenZeroElse(hn::Le(a, zero), a);
  if constexpr (Function == F::relu6) return up_to_six(a);
  if constexpr (Function == F::leaky_relu) return hn::IfThenElse(hn::Gt(a, zero), a, hn::Mul(a, b));
  if constexpr (Function == F::hard_sigmoid) return gate;
  if constexpr (Function == F::hard_silu) return hn::Mul(a, gate);
  if constexpr (Function == F::sparse_sigmoid)
    return hn::Mul(smaller(d, larger(d, hn::Add(a, one), zero), Math::of(2)), Math::of(0.5));
  if constexpr (Function == F::hard_shrink) return hn::IfThenZeroElse(hn::Le(hn::Abs(a), b), a);
  if constexpr (Function == F::soft_shrink) return hn::Sub(a, smaller(d, larger(d, a, hn::Neg(b)), b));
  if constexpr (Function == F::threshold) return hn::IfThenElse(hn::Le(a, b), c, a);
  if constexpr (Function == F::nan_to_num)
    return hn::IfThenElse(hn::IsNaN(a), b, smaller(d, larger(d, a, hn::Neg(c)), c));
  if constexpr (Function == F::relu_grad) return hn::IfThenElseZero(hn::Gt(b, zero), a);
  if constexpr (Function == F::relu6_grad) return hn::IfThenElseZero(hn::And(hn::Gt(b, zero), hn::Lt(b, six)), a);
  if constexpr (Function == F::sigmoid_grad) return hn::Mul(hn::Mul(a, b), hn::Sub(one, b));
  if constexpr (Function == F::tanh_grad) return hn::Mul(a, hn::NegMulAdd(b, b, one));
  if constexpr (Function == F::isinf) return hn::Gt(hn::Abs(a), Math::of(Math::largest));
  if constexpr (Function == F::isfinite) return Math::up_to(a, Math::largest);
  if constexpr (Function == F::less_equal) return hn::Le(a, b);
  if constexpr (Function == F::greater_equal) return hn::Ge(a, b);
}

/// For float32, on every target.
template <F Function>
HWY_INLINE auto float_form([[maybe_unused]] Floats a, [[maybe_unused]] Floats b) {
  [[maybe_unused]] const Floats zero = splat(0);
  if constexpr (Function == F::exp) return exp(a);
  if constexpr (Function == F::expm1) return expm1(a);
  if constexpr (Function == F::log) return log(a);
  if constexpr (Function == F::log1p) return log1p(a);
  if constexpr (Function == F::sin) return sin(a);
  if constexpr (Function == F::cos) return cos(a);
  if constexpr (Function == F::tanh) return tanh(a);
  if constexpr (Function == F::erf) return erf(a);
  if constexpr (Function == F::erfinv) return erfinv(a);
  if constexpr (Function == F::sigmoid) return sigmoid(a);
  if constexpr (Function == F::softplus) return softplus(a);
  if constexpr (Function == F::silu) return hn::Div(a, hn::Add(splat(1), exp(hn::Neg(a))));
  if constexpr (Function == F::gelu) return gelu(a);
  if constexpr (Function == F::gelu_grad) return hn::Mul(a, gelu_slope(b));
  if constexpr (Function == F::elu) return hn::IfThenElse(hn::Gt(a, zero), a, hn::Mul(b, expm1(a)));
  if constexpr (Function == F::sigmoid_cross_entropy) {
    const Floats step = hn::IfThenElseZero(hn::Gt(b, zero), splat(1));
    return hn::MulAdd(hn::Sub(step, a), b, log1p(exp(hn::Neg(hn::Abs(b)))));
  }
}

/// For float64, and for float32 where there is no `float_form`.
template <F Function, typename D, typename V>
HWY_INLINE auto partial_form([[maybe_unused]] D d, [[maybe_unused]] V a, [[maybe_unused]] V b) {
  using Math = RealMath<D>;
  using Result = Partly<D>;
  [[maybe_unused]] const auto finite = Math::up_to(a, Math::largest);
  [[maybe_unused]] const V zero = Math::of(0);
  if constexpr (Function == F::exp) return Math::exp(a);
  if constexpr (Function == F::expm1) return Math::expm1(a);
  if constexpr (Function == F::log) return Math::log(a);
  if constexpr (Function == F::log1p) return Math::log1p(a);
  if constexpr (Function == F::log2) return Math::logarithm(a, std::numbers::ln2);
  if constexpr (Function == F::log10) return Math::logarithm(a, std::numbers::ln10);
  if constexpr (Function == F::sin) return Math::sin(a);
  if constexpr (Function == F::cos) return Math::cos(a);
  if constexpr (Function == F::tan) return Math::tan(a);
  if constexpr (Function == F::arcsin) return Result{hn::Asin(d, a), Math::up_to(a, 1)};
  if constexpr (Function == F::arccos) return Result{hn::Acos(d, a), Math::up_to(a, 1)};
  if constexpr (Function == F::arctan) return Result{hn::CallAtan(d, a), finite};
  if constexpr (Function == F::arctan2) return Math::arctan2(a, b);
  if constexpr (Function == F::sinh) return Result{hn::Sinh(d, a), Math::up_to(a, Math::largest_exponent)};
  if constexpr (Function == F::cosh) return Math::cosh(a);
  if constexpr (Function == F::tanh) return Result{hn::Tanh(d, a), finite};
  if constexpr (Function == F::arcsinh) return Result{hn::Asinh(d, a), finite};
  if constexpr (Function == F::arccosh) return Result{hn::Acosh(d, a), Math::between(a, 1, Math::largest)};
  if constexpr (Function == F::arctanh) return Result{hn::Atanh(d, a), hn::Lt(hn::Abs(a), Math::of(1))};
  if constexpr (Function == F::erf) return Math::erf(a);
  if constexpr (Function == F::erfinv) return Math::erfinv(a);
  if constexpr (Function == F::power) return power(d, a, b);
  if constexpr (Function == F::sigmoid) return Math::times_sigmoid(Math::of(1), a);
  if constexpr (Function == F::silu) return Math::times_sigmoid(a, a);
  if constexpr (Function == F::gelu) return Math::gelu(a);
  if constexpr (Function == F::softplus) return Result{hn::Add(hn::Max(a, zero), Math::softplus_excess(a)), finite};
  if constexpr (Function == F::elu) {
    return Result{hn::IfThenElse(hn::Gt(a, zero), a, hn::Mul(b, Math::expm1(a).value)), Math::expm1(a).holds};
  }
  if constexpr (Function == F::sigmoid_cross_entropy) {
    const V step = hn::IfThenElseZero(hn::Gt(b, zero), Math::of(1));
    return Result{hn::MulAdd(hn::Sub(step, a), b, Math::softplus_excess(b)), Math::up_to(b, Math::largest)};
  }
  if constexpr (Function == F::mod || Function == F::floor_divide) {
    const auto [quotient, remainder, holds] = Math::floored_division(a, b);
    return Result{Function == F::mod ? remainder : quotient, holds};
  }
}

template <F Function, typename D, typename V>
HWY_INLINE auto vector_form(D d, V a, V b, V c) {
  using T = hn::TFromD<D>;
  if constexpr (!std::is_void_v<decltype(common_form<Function>(d, a, b, c))>) {
    return common_form<Function>(d, a, b, c);
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return whole_form<Function>(d, a, b, c);
  } else if constexpr (std::is_integral_v<T>) {
    return;
  } else if constexpr (!std::is_void_v<decltype(real_form<Function>(d, a, b, c))>) {
    return real_form<Function>(d, a, b, c);
  } else if constexpr (std::is_same_v<T, float> &&
                       !std::is_void_v<decltype(float_form<Function>(Floats(), Floats()))>) {
    return float_form<Function>(a, b);
  } else if constexpr (is_modern_target) {
    return partial_form<Function>(d, a, b);
  }
}

template <F Function, typename D>
using FormOf = decltype(vector_form<Function>(D(), hn::Vec<D>(), hn::Vec<D>(), hn::Vec<D>()));

/// The form's value, and the row's formula for the lanes in which that does not hold.
template <typename D>
HWY_NOINLINE hn::Vec<D> completed(F function, Partly<D> result, hn::Vec<D> a, hn::Vec<D> b) {
  using T = hn::TFromD<D>;
  constexpr D d;
  T first[hn::MaxLanes(d)];
  T second[hn::MaxLanes(d)];
  T holds[hn::MaxLanes(d)];
  hn::StoreU(a, d, first);
  hn::StoreU(b, d, second);
  hn::StoreU(hn::IfThenElseZero(result.holds, hn::Set(d, 1)), d, holds);
  const auto formula = detail::row_of(function).formula.real;
  for (std::size_t i = 0; i < hn::MaxLanes(d); ++i) {
    if (holds[i] == 0) first[i] = static_cast<T>(formula(first[i], second[i], 0));
  }
  return hn::IfThenElse(result.holds, result.value, hn::LoadU(d, first));
}

/// The function's value in each lane. Truth is 1 or 0.
template <F Function, typename D, typename V>
HWY_INLINE V evaluate(D d, V a, V b, V c) {
  const auto result = vector_form<Function>(d, a, b, c);
  if constexpr (std::is_same_v<FormOf<Function, D>, Partly<D>>) {
    return HWY_LIKELY(hn::AllTrue(d, result.holds)) ? result.value : completed(Function, result, a, b);
  } else if constexpr (std::is_same_v<FormOf<Function, D>, V>) {
    return result;
  } else {
    return hn::IfThenElseZero(result, hn::Set(d, 1));
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
