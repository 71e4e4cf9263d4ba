// One float32 loop for each elementwise function. Include it after <hwy/highway.h>; it is compiled once for each
// target.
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

#include "backends/cpu/kernels/elementwise/vector_forms.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::simd {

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
  if constexpr (std::is_void_v<FormOf<Function, FloatTag>>) {
    map_one_by_one(Function, a, b, c, result, count);
  } else {
    for (std::int64_t i = 0; i < count; i += lanes)
      store(evaluate<Function>(FloatTag(), load(a + i), load(b + i), load(c + i)), result + i);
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
