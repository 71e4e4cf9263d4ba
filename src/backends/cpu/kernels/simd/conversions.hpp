// Loads and stores that convert between dtypes, as `cast` does. Include it after <hwy/highway.h>; it is compiled once
// for each target.
#if defined(TINYML_KERNELS_CONVERSIONS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_CONVERSIONS_HPP
#undef TINYML_KERNELS_CONVERSIONS_HPP
#else
#define TINYML_KERNELS_CONVERSIONS_HPP
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::simd {

/// Lane by lane, among uint8, int32, float and double.
template <typename D, typename V>
HWY_INLINE hn::Vec<D> converted(D d, V x) {
  using To = hn::TFromD<D>;
  using From = hn::TFromV<V>;
  [[maybe_unused]] const hn::Rebind<std::int32_t, D> words;
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_same_v<To, std::int32_t> && std::is_floating_point_v<From>) {
    const V number = hn::IfThenElseZero(hn::Eq(x, x), x);
    if constexpr (sizeof(From) == 4) {
      return hn::ConvertTo(d, number);
    } else {
      return hn::DemoteTo(d, number);
    }
  } else if constexpr (sizeof(To) == 1 && std::is_floating_point_v<From>) {
    // Highway 1.0's own saturation fails from 2^15 on.
    return hn::DemoteTo(d, hn::Min(converted(words, x), hn::Set(words, 0xFF)));
  } else if constexpr (sizeof(To) == 1) {
    return hn::DemoteTo(d, hn::And(x, hn::Set(words, 0xFF)));
  } else if constexpr (sizeof(From) == 1 && std::is_floating_point_v<To>) {
    return converted(d, hn::PromoteTo(words, x));
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return hn::PromoteTo(d, x);
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return hn::DemoteTo(d, x);
  } else {
    return hn::ConvertTo(d, x);
  }
}

template <typename D, typename From>
HWY_INLINE hn::Vec<D> load_as(D d, const From* source) {
  return converted(d, hn::LoadU(hn::Rebind<From, D>(), source));
}

template <typename D, typename To>
HWY_INLINE void store_as(D /*d*/, hn::Vec<D> values, To* destination) {
  const hn::Rebind<To, D> to;
  hn::StoreU(converted(to, values), to, destination);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE::simd
HWY_AFTER_NAMESPACE();

#endif
