#include "backends/cpu/kernels/arrays/typed_folds.hpp"

#include <algorithm>
#include <cmath>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/arrays/typed_folds.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/elementwise/vector_forms.hpp"
#include "backends/cpu/kernels/simd/conversions.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

using FoldKind = detail::ReduceOp::Kind;

/// Reads `From`, and computes in `T`.
template <FoldKind Kind, typename From, typename T = From>
struct TypedFolder {
  using Many = hn::ScalableTag<T>;
  using One = hn::CappedTag<T, 1>;
  static constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(Many()));

  template <typename D>
  static HWY_INLINE hn::Vec<D> read(D d, const From* x) {
    return simd::load_as(d, x);
  }

  template <typename D, typename V>
  static HWY_INLINE V combine(D d, V a, V b) {
    if constexpr (Kind == FoldKind::sum) return hn::Add(a, b);
    if constexpr (Kind == FoldKind::prod) return hn::Mul(a, b);
    if constexpr (Kind == FoldKind::max) return simd::larger(d, a, b);
    if constexpr (Kind == FoldKind::min) return simd::smaller(d, a, b);
    if constexpr (Kind == FoldKind::any) return hn::IfThenElse(hn::Eq(b, hn::Zero(d)), a, b);
    if constexpr (Kind == FoldKind::all) return hn::IfThenZeroElse(hn::Eq(b, hn::Zero(d)), a);
  }

  static T in_order(T first, const From* x, std::int64_t count) {
    auto total = hn::Set(One(), first);
    for (std::int64_t i = 0; i < count; ++i) total = combine(One(), total, hn::Set(One(), static_cast<T>(x[i])));
    return hn::GetLane(total);
  }

  static T row(const From* x, std::int64_t length) {
    constexpr Many d;
    constexpr std::int64_t chains = 4;
    if (length < chains * lanes) return in_order(x[0], x + 1, length - 1);
    hn::Vec<Many> parts[chains];
#pragma GCC unroll 4
    for (std::int64_t k = 0; k < chains; ++k) parts[k] = read(d, x + k * lanes);
    std::int64_t i = chains * lanes;
    for (; i + chains * lanes <= length; i += chains * lanes) {
#pragma GCC unroll 4
      for (std::int64_t k = 0; k < chains; ++k) parts[k] = combine(d, parts[k], read(d, x + i + k * lanes));
    }
    T each[lanes];
    hn::StoreU(combine(d, combine(d, parts[0], parts[1]), combine(d, parts[2], parts[3])), d, each);
    auto total = hn::Set(One(), each[0]);
    for (std::int64_t lane = 1; lane < lanes; ++lane) total = combine(One(), total, hn::Set(One(), each[lane]));
    const T result = in_order(hn::GetLane(total), x + i, length - i);
    // Large and small terms that take turns overflow in a lane, and not in order.
    if constexpr (std::is_floating_point_v<T> && (Kind == FoldKind::prod || Kind == FoldKind::sum)) {
      if (!std::isfinite(result) || (Kind == FoldKind::prod && result == 0)) return in_order(x[0], x + 1, length - 1);
    }
    return result;
  }

  static void run(const void* values, std::int64_t step, std::int64_t length, std::int64_t stride, void* results,
                  std::int64_t count) {
    const auto* x = static_cast<const From*>(values);
    T* const y = static_cast<T*>(results);
    if (stride == 1) {
      for (std::int64_t i = 0; i < count; ++i) y[i] = row(x + i * step, length);
      return;
    }
    std::copy_n(x, count, y);
    constexpr Many d;
    for (std::int64_t line = 1; line < length; ++line) {
      x += stride;
      std::int64_t i = 0;
      for (; i + lanes <= count; i += lanes) hn::StoreU(combine(d, hn::LoadU(d, y + i), read(d, x + i)), d, y + i);
      for (; i < count; ++i) y[i] = in_order(y[i], x + i, 1);
    }
  }

  static constexpr TypedFold fold{run, dtype_of<T>};
};

template <typename T>
TypedFold fold_of(FoldKind kind) {
  if constexpr (simd::is_modern_target) {
    constexpr bool is_float = std::is_same_v<T, float>;
    if (kind == FoldKind::any) return TypedFolder<FoldKind::any, T>::fold;
    if (kind == FoldKind::all) return TypedFolder<FoldKind::all, T>::fold;
    if constexpr (!is_float) {
      if (kind == FoldKind::max) return TypedFolder<FoldKind::max, T>::fold;
      if (kind == FoldKind::min) return TypedFolder<FoldKind::min, T>::fold;
      if (kind == FoldKind::sum || (kind == FoldKind::mean && std::is_same_v<T, double>))
        return TypedFolder<FoldKind::sum, T, std::conditional_t<sizeof(T) == 1, std::int32_t, T>>::fold;
    }
    if constexpr (sizeof(T) > 1) {
      if (kind == FoldKind::prod) return TypedFolder<FoldKind::prod, T, std::conditional_t<is_float, double, T>>::fold;
    }
  }
  return {};
}

TypedFold find_typed_fold(FoldKind kind, DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return fold_of<std::uint8_t>(kind);
    case DType::int32: return fold_of<std::int32_t>(kind);
    case DType::float32: return fold_of<float>(kind);
    case DType::float64: return fold_of<double>(kind);
    default: return {};
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(find_typed_fold);

TypedFold typed_fold(detail::ReduceOp::Kind kind, DType dtype) { return TINYML_DISPATCH(find_typed_fold)(kind, dtype); }

}  // namespace tinyml::kernels
#endif
