#include "backends/cpu/kernels/elementwise/typed_loops.hpp"

#include <array>
#include <utility>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise/typed_loops.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/elementwise/vector_forms.hpp"
#include "backends/cpu/kernels/simd/conversions.hpp"
#include "backends/cpu/kernels/simd/lane_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace simd {

using lane_loops::lanes_of;

template <F Function, typename T>
void map_typed(const void* a, const void* b, const void* c, void* result, std::int64_t count) {
  using D = hn::ScalableTag<T>;
  using First = std::conditional_t<Function == F::where, std::uint8_t, T>;
  using Result = std::conditional_t<std::is_same_v<FormOf<Function, D>, hn::Mask<D>>, std::uint8_t, T>;
  constexpr D d;
  for (std::int64_t i = 0; i < count; i += lanes_of<D>) {
    const auto values =
        evaluate<Function>(d, load_as(d, static_cast<const First*>(a) + i), load_as(d, static_cast<const T*>(b) + i),
                           load_as(d, static_cast<const T*>(c) + i));
    store_as(d, values, static_cast<Result*>(result) + i);
  }
}

template <F Function, typename T>
constexpr decltype(TypedLoop::run) loop_if_any() {
  if constexpr (Function == F::cast || std::is_void_v<FormOf<Function, hn::ScalableTag<T>>>) {
    return nullptr;
  } else {
    return map_typed<Function, T>;
  }
}

template <typename T, int... Functions>
TypedLoop function_loop(F function, std::integer_sequence<int, Functions...> /*all*/) {
  static constexpr std::array loops{loop_if_any<static_cast<F>(Functions), T>()...};
  return {loops[static_cast<std::size_t>(function)], lanes_of<hn::ScalableTag<T>>};
}

template <typename T>
using LaneOf = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <typename From, typename To>
TypedLoop cast_loop() {
  using D = hn::Rebind<From, hn::ScalableTag<std::conditional_t<(sizeof(From) > sizeof(To)), From, LaneOf<To>>>>;
  struct Loop {
    static void run(const void* a, const void* /*b*/, const void* /*c*/, void* result, std::int64_t count) {
      constexpr D d;
      for (std::int64_t i = 0; i < count; i += lanes_of<D>) {
        auto values = hn::LoadU(d, static_cast<const From*>(a) + i);
        if constexpr (std::is_same_v<To, bool>) values = hn::IfThenZeroElse(hn::Eq(values, hn::Zero(d)), hn::Set(d, 1));
        store_as(d, values, static_cast<LaneOf<To>*>(result) + i);
      }
    }
  };
  return {Loop::run, lanes_of<D>};
}

template <typename T>
TypedLoop loop_from(const detail::Elementwise& op) {
  if constexpr (is_modern_target) {
    if (op.function == F::cast) {
      switch (op.cast_to) {
        case DType::boolean: return cast_loop<T, bool>();
        case DType::uint8: return cast_loop<T, std::uint8_t>();
        case DType::int32: return cast_loop<T, std::int32_t>();
        case DType::float32: return cast_loop<T, float>();
        case DType::float64: return cast_loop<T, double>();
        default: return {};
      }
    }
    if constexpr (!std::is_same_v<T, float>)
      return function_loop<T>(op.function, std::make_integer_sequence<int, detail::element_function_count>());
  }
  return {};
}

}  // namespace simd

TypedLoop find_typed_loop(const detail::Elementwise& op, DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return simd::loop_from<std::uint8_t>(op);
    case DType::int32: return simd::loop_from<std::int32_t>(op);
    case DType::float32: return simd::loop_from<float>(op);
    case DType::float64: return simd::loop_from<double>(op);
    default: return {};
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(find_typed_loop);

TypedLoop typed_loop(const detail::Elementwise& op, DType dtype) { return TINYML_DISPATCH(find_typed_loop)(op, dtype); }

}  // namespace tinyml::kernels
#endif
