// Optimizer steps. Each loads all that it needs of an element before it stores anything.
#include "backends/cpu/kernels/elementwise/updates.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise/updates.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/vector_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace simd {

/// One vector's place in each array. Floats end with a partial vector, and doubles with single lanes.
template <typename D>
struct UpdateLanes {
  using T = hn::TFromD<D>;
  std::int64_t at;
  std::int64_t left;

  [[nodiscard]] HWY_INLINE hn::Vec<D> of(double value) const { return hn::Set(D(), static_cast<T>(value)); }
  [[nodiscard]] HWY_INLINE hn::Vec<D> read(const T* array) const {
    if constexpr (std::is_same_v<T, float>)
      return load_first(array + at, left);
    else
      return hn::LoadU(D(), array + at);
  }
  HWY_INLINE void write(hn::Vec<D> values, T* array) const {
    if constexpr (std::is_same_v<T, float>)
      store_first(values, array + at, left);
    else
      hn::StoreU(values, D(), array + at);
  }
};

template <typename T, typename Step>
HWY_INLINE void for_update_lanes(IndexRange range, const Step& step) {
  using D = hn::ScalableTag<T>;
  constexpr auto width = static_cast<std::int64_t>(hn::MaxLanes(D()));
  constexpr bool single = std::is_same_v<T, float>;
  std::int64_t i = range.begin;
  for (; i + (single ? 1 : width) <= range.end; i += width) step(UpdateLanes<D>{i, range.end - i});
  if constexpr (!single) {
    for (; i < range.end; ++i) step(UpdateLanes<hn::CappedTag<T, 1>>{i, 1});
  }
}

template <typename T>
void update_range(const UpdateRule rule, const UpdateArrays<T> arrays, IndexRange range) {
  if (arrays.velocity == nullptr) {
    for_update_lanes<T>(range, [=](auto v) HWY_ATTR {
      v.write(hn::NegMulAdd(v.of(arrays.rate), v.read(arrays.gradient), v.read(arrays.weight)), arrays.new_weight);
    });
  } else if (arrays.momentum == nullptr) {
    for_update_lanes<T>(range, [=](auto v) HWY_ATTR {
      const auto weight = v.read(arrays.weight);
      const auto descent = hn::Mul(v.of(arrays.rate), v.read(arrays.gradient));
      const auto velocity = hn::MulSub(v.of(rule.momentum), v.read(arrays.velocity), descent);
      const auto step = rule.nesterov ? hn::MulSub(v.of(rule.momentum), velocity, descent) : velocity;
      v.write(hn::Add(weight, step), arrays.new_weight);
      v.write(velocity, arrays.new_velocity);
    });
  } else {
    for_update_lanes<T>(range, [=](auto v) HWY_ATTR {
      const auto weight = v.read(arrays.weight);
      const auto gradient = v.read(arrays.gradient);
      auto momentum = v.read(arrays.momentum);
      auto velocity = v.read(arrays.velocity);
      momentum = hn::MulAdd(hn::Sub(gradient, momentum), v.of(1 - rule.beta_1), momentum);
      velocity = hn::MulAdd(hn::MulSub(gradient, gradient, velocity), v.of(1 - rule.beta_2), velocity);
      const auto direction = hn::Div(momentum, hn::Add(hn::Sqrt(velocity), v.of(rule.epsilon)));
      v.write(hn::NegMulAdd(v.of(arrays.rate), direction, weight), arrays.new_weight);
      v.write(momentum, arrays.new_momentum);
      v.write(velocity, arrays.new_velocity);
    });
  }
}

}  // namespace simd

void update_floats(const UpdateRule& rule, const UpdateArrays<float>& arrays, IndexRange range) {
  simd::update_range(rule, arrays, range);
}

void update_doubles(const UpdateRule& rule, const UpdateArrays<double>& arrays, IndexRange range) {
  simd::update_range(rule, arrays, range);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(update_floats);
HWY_EXPORT(update_doubles);

void update(const UpdateRule& rule, const UpdateArrays<float>& arrays, Workers workers) {
  const double nanoseconds = arrays.momentum != nullptr ? 0.7 : arrays.velocity != nullptr ? 0.3 : 0.2;
  workers.for_ranges(
      arrays.count, nanoseconds, [&](IndexRange range) { TINYML_DISPATCH(update_floats)(rule, arrays, range); }, 16);
}

void update(const UpdateRule& rule, const UpdateArrays<double>& arrays, Workers workers) {
  workers.for_ranges(
      arrays.count, 1, [&](IndexRange range) { TINYML_DISPATCH(update_doubles)(rule, arrays, range); }, 16);
}

}  // namespace tinyml::kernels
#endif
