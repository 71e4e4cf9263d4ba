// One vector loop for each elementwise function. Include it after <hwy/highway.h>; it is compiled once for each target.
#if defined(TINYML_KERNELS_ELEMENTWISE_LOOPS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_ELEMENTWISE_LOOPS_HPP
#undef TINYML_KERNELS_ELEMENTWISE_LOOPS_HPP
#else
#define TINYML_KERNELS_ELEMENTWISE_LOOPS_HPP
#endif

#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "backends/cpu/kernels/simd/vector_math.hpp"
#include "ops/elementwise/elementwise_table.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::simd {

HWY_INLINE Floats truth(hn::Mask<FloatTag> mask) { return hn::IfThenElseZero(mask, splat(1)); }
HWY_INLINE Floats falsity(hn::Mask<FloatTag> mask) { return hn::IfThenZeroElse(mask, splat(1)); }

/// The vector forms, on as many arguments as a function has. One that is not listed returns void, and then runs one
/// element at a time.
template <ElementFunction Function>
HWY_INLINE auto vector_form([[maybe_unused]] Floats a, [[maybe_unused]] Floats b, [[maybe_unused]] Floats c) {
  using F = ElementFunction;
  [[maybe_unused]] const Floats zero = splat(0);
  // The portable targets emulate rounding, and not exactly.
  constexpr bool rounds = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;
  if constexpr (Function == F::where) return hn::IfThenElse(hn::Eq(a, zero), c, b);
  if constexpr (Function == F::cast) return a;
  if constexpr (Function == F::negative) return hn::Neg(a);
  if constexpr (Function == F::abs) return hn::Abs(a);
  if constexpr (Function == F::sign) return hn::IfThenElse(hn::Gt(hn::Abs(a), splat(0)), hn::CopySign(splat(1), a), a);
  if constexpr (Function == F::square) return hn::Mul(a, a);
  if constexpr (Function == F::floor && rounds) return hn::Floor(a);
  if constexpr (Function == F::ceil && rounds) return hn::Ceil(a);
  if constexpr (Function == F::trunc && rounds) return hn::Trunc(a);
  if constexpr (Function == F::round && rounds) return hn::Round(a);
  if constexpr (Function == F::sqrt) return hn::Sqrt(a);
  if constexpr (Function == F::rsqrt) return hn::Div(splat(1), hn::Sqrt(a));
  if constexpr (Function == F::reciprocal) return hn::Div(splat(1), a);
  if constexpr (Function == F::exp) return exp(a);
  if constexpr (Function == F::expm1) return expm1(a);
  if constexpr (Function == F::log) return log(a);
  if constexpr (Function == F::log1p) return log1p(a);
  if constexpr (Function == F::sin) return sin(a);
  if constexpr (Function == F::cos) return cos(a);
  if constexpr (Function == F::tanh) return tanh(a);
  if constexpr (Function == F::erf) return erf(a);
  if constexpr (Function == F::erfinv) return erfinv(a);
  if constexpr (Function == F::relu) return relu(a);
  if constexpr (Function == F::relu6) return at_most(relu(a), 6);
  if constexpr (Function == F::sigmoid) return sigmoid(a);
  if constexpr (Function == F::softplus) return softplus(a);
  if constexpr (Function == F::silu) return hn::Div(a, hn::Add(splat(1), exp(hn::Neg(a))));
  if constexpr (Function == F::gelu) return gelu(a);
  if constexpr (Function == F::isnan) return truth(hn::IsNaN(a));
  if constexpr (Function == F::isinf) return truth(hn::Eq(hn::Abs(a), splat(infinity)));
  if constexpr (Function == F::isfinite) return truth(hn::Lt(hn::Abs(a), splat(infinity)));
  if constexpr (Function == F::logical_not) return truth(hn::Eq(a, splat(0)));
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

inline void map_one_by_one(ElementFunction function, const float* a, const float* b, const float* c, float* result,
                           std::int64_t count) {
  const auto formula = detail::row_of(function).formula.real;
  for (std::int64_t i = 0; i < count; ++i) {
    const double x = a[i];
    // Squares and cubes are most of the uses of `power`.
    if (function == ElementFunction::power && (b[i] == 2 || b[i] == 3)) {
      result[i] = static_cast<float>(b[i] == 2 ? x * x : x * x * x);
    } else {
      result[i] = static_cast<float>(formula(x, double{b[i]}, double{c[i]}));
    }
  }
}

/// `count` is a multiple of `lanes`, and `result` may be one of the arguments.
template <ElementFunction Function>
void map_block(const float* a, const float* b, const float* c, float* result, std::int64_t count) {
  if constexpr (std::is_void_v<decltype(vector_form<Function>(load(a), load(b), load(c)))>) {
    map_one_by_one(Function, a, b, c, result, count);
  } else {
    for (std::int64_t i = 0; i < count; i += lanes)
      store(vector_form<Function>(load(a + i), load(b + i), load(c + i)), result + i);
  }
}

inline void map_hard_gate(const float* a, const float* b, const float* c, float* result, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += lanes) {
    const Floats x = load(a + i);
    store(hn::Mul(x, hn::Mul(at_most(relu(hn::Add(x, load(b + i))), 6), load(c + i))), result + i);
  }
}

template <int... Functions>
constexpr auto make_block_loops(std::integer_sequence<int, Functions...> /*all*/) {
  return std::array{&map_block<static_cast<ElementFunction>(Functions)>..., &map_hard_gate};
}

/// Indexed by function, with `hard_gate` last.
inline constexpr auto block_loops = make_block_loops(std::make_integer_sequence<int, detail::element_function_count>());

}  // namespace tinyml::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
