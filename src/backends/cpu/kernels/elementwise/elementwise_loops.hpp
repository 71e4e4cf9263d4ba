// One vector loop for each elementwise function. Include it after <hwy/highway.h>; it is compiled once for each target.
#if defined(TINYML_KERNELS_ELEMENTWISE_LOOPS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_ELEMENTWISE_LOOPS_HPP
#undef TINYML_KERNELS_ELEMENTWISE_LOOPS_HPP
#else
#define TINYML_KERNELS_ELEMENTWISE_LOOPS_HPP
#endif

#include <array>
#include <cstdint>
#include <utility>

#include "backends/cpu/kernels/simd/vector_math.hpp"
#include "ops/elementwise/elementwise_function.hpp"
#include "ops/elementwise/scalar_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::simd {

HWY_INLINE Floats truth(hn::Mask<FloatTag> mask) { return hn::IfThenElseZero(mask, splat(1)); }
HWY_INLINE Floats falsity(hn::Mask<FloatTag> mask) { return hn::IfThenZeroElse(mask, splat(1)); }

template <ElementFunction Function>
HWY_INLINE Floats unary(Floats x) {
  using F = ElementFunction;
  if constexpr (Function == F::cast) return x;
  if constexpr (Function == F::negative) return hn::Neg(x);
  if constexpr (Function == F::abs) return hn::Abs(x);
  if constexpr (Function == F::sign) return hn::IfThenElse(hn::Gt(hn::Abs(x), splat(0)), hn::CopySign(splat(1), x), x);
  if constexpr (Function == F::square) return hn::Mul(x, x);
  if constexpr (Function == F::floor) return hn::Floor(x);
  if constexpr (Function == F::ceil) return hn::Ceil(x);
  if constexpr (Function == F::trunc) return hn::Trunc(x);
  if constexpr (Function == F::round) return hn::Round(x);
  if constexpr (Function == F::sqrt) return hn::Sqrt(x);
  if constexpr (Function == F::rsqrt) return hn::Div(splat(1), hn::Sqrt(x));
  if constexpr (Function == F::reciprocal) return hn::Div(splat(1), x);
  if constexpr (Function == F::exp) return exp(x);
  if constexpr (Function == F::expm1) return expm1(x);
  if constexpr (Function == F::log) return log(x);
  if constexpr (Function == F::log1p) return log1p(x);
  if constexpr (Function == F::tanh) return tanh(x);
  if constexpr (Function == F::erf) return erf(x);
  if constexpr (Function == F::erfinv) return erfinv(x);
  if constexpr (Function == F::relu) return relu(x);
  if constexpr (Function == F::relu6) return at_most(relu(x), 6);
  if constexpr (Function == F::sigmoid) return sigmoid(x);
  if constexpr (Function == F::softplus) return softplus(x);
  if constexpr (Function == F::silu) return hn::Div(x, hn::Add(splat(1), exp(hn::Neg(x))));
  if constexpr (Function == F::gelu) return gelu(x);
  if constexpr (Function == F::isnan) return truth(hn::IsNaN(x));
  if constexpr (Function == F::isinf) return truth(hn::Eq(hn::Abs(x), splat(infinity)));
  if constexpr (Function == F::isfinite) return truth(hn::Lt(hn::Abs(x), splat(infinity)));
  if constexpr (Function == F::logical_not) return truth(hn::Eq(x, splat(0)));
}

template <ElementFunction Function>
HWY_INLINE Floats binary(Floats a, Floats b) {
  using F = ElementFunction;
  [[maybe_unused]] const Floats zero = splat(0);
  if constexpr (Function == F::add) return hn::Add(a, b);
  if constexpr (Function == F::subtract) return hn::Sub(a, b);
  if constexpr (Function == F::multiply) return hn::Mul(a, b);
  if constexpr (Function == F::divide) return hn::Div(a, b);
  if constexpr (Function == F::divide_no_nan) return hn::IfThenZeroElse(hn::Eq(b, zero), hn::Div(a, b));
  if constexpr (Function == F::squared_difference) return hn::Mul(hn::Sub(a, b), hn::Sub(a, b));
  if constexpr (Function == F::maximum) return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
  if constexpr (Function == F::minimum) return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
  if constexpr (Function == F::leaky_relu) return hn::IfThenElse(hn::Gt(a, zero), a, hn::Mul(a, b));
  if constexpr (Function == F::elu) return hn::IfThenElse(hn::Gt(a, zero), a, hn::Mul(b, expm1(a)));
  if constexpr (Function == F::sigmoid_cross_entropy) {
    return hn::MulAdd(hn::Sub(truth(hn::Gt(b, zero)), a), b, log1p(exp(hn::Neg(hn::Abs(b)))));
  }
  if constexpr (Function == F::relu_grad) return hn::IfThenElseZero(hn::Gt(b, zero), a);
  if constexpr (Function == F::relu6_grad) return hn::IfThenElseZero(hn::And(hn::Gt(b, zero), hn::Lt(b, splat(6))), a);
  if constexpr (Function == F::sigmoid_grad) return hn::Mul(hn::Mul(a, b), hn::Sub(splat(1), b));
  if constexpr (Function == F::tanh_grad) return hn::Mul(a, hn::NegMulAdd(b, b, splat(1)));
  if constexpr (Function == F::gelu_grad) return hn::Mul(a, gelu_slope(b));
  if constexpr (Function == F::equal) return truth(hn::Eq(a, b));
  if constexpr (Function == F::not_equal) return falsity(hn::Eq(a, b));  // Ne is false for NaN on some targets.
  if constexpr (Function == F::less) return truth(hn::Lt(a, b));
  if constexpr (Function == F::less_equal) return truth(hn::Le(a, b));
  if constexpr (Function == F::greater) return truth(hn::Gt(a, b));
  if constexpr (Function == F::greater_equal) return truth(hn::Ge(a, b));
  if constexpr (Function == F::logical_and) return falsity(hn::Or(hn::Eq(a, zero), hn::Eq(b, zero)));
  if constexpr (Function == F::logical_or) return falsity(hn::And(hn::Eq(a, zero), hn::Eq(b, zero)));
}

inline void map_one_by_one(ElementFunction function, const float* a, const float* b, float* result,
                           std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const double x = a[i];
    // Squares and cubes are most of the uses of `power`.
    if (function == ElementFunction::power && (b[i] == 2 || b[i] == 3)) {
      result[i] = static_cast<float>(b[i] == 2 ? x * x : x * x * x);
    } else {
      result[i] = static_cast<float>(evaluate(function, x, double{b[i]}, 0.0));
    }
  }
}

/// `count` is a multiple of `lanes`, and `result` may be one of the arguments.
template <ElementFunction Function>
void map_block(const float* a, [[maybe_unused]] const float* b, [[maybe_unused]] const float* c, float* result,
               std::int64_t count) {
  // The portable targets emulate rounding, and not exactly.
  constexpr bool emulated = (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128) &&
                            Function >= ElementFunction::floor && Function <= ElementFunction::round;
  if constexpr (emulated || !has_vector_form(Function)) {
    map_one_by_one(Function, a, b, result, count);
  } else {
    for (std::int64_t i = 0; i < count; i += lanes) {
      if constexpr (arity(Function) == 1) {
        store(unary<Function>(load(a + i)), result + i);
      } else if constexpr (arity(Function) == 2) {
        store(binary<Function>(load(a + i), load(b + i)), result + i);
      } else {
        store(hn::IfThenElse(hn::Eq(load(a + i), splat(0)), load(c + i), load(b + i)), result + i);
      }
    }
  }
}

template <int... Functions>
constexpr auto make_block_loops(std::integer_sequence<int, Functions...> /*all*/) {
  return std::array{&map_block<static_cast<ElementFunction>(Functions)>...};
}

/// Indexed by function.
inline constexpr auto block_loops = make_block_loops(std::make_integer_sequence<int, element_function_count>());

}  // namespace tinyml::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
