// Optimizer steps. Each loads all that it needs of an element before it stores anything.
#include "backends/cpu/kernels/elementwise/updates.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise/updates.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/vector_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace simd {

HWY_INLINE void sgd_vectors(const UpdateArrays arrays, IndexRange range) {
  for (std::int64_t i = range.begin; i < range.end; i += lanes) {
    const std::int64_t left = range.end - i;
    const Floats gradient = load_first(arrays.gradient + i, left);
    const Floats weight = load_first(arrays.weight + i, left);
    store_first(hn::NegMulAdd(splat(arrays.rate), gradient, weight), arrays.new_weight + i, left);
  }
}

HWY_INLINE void momentum_vectors(const UpdateArrays arrays, float momentum, bool nesterov, IndexRange range) {
  for (std::int64_t i = range.begin; i < range.end; i += lanes) {
    const std::int64_t left = range.end - i;
    const Floats weight = load_first(arrays.weight + i, left);
    const Floats descent = hn::Mul(splat(arrays.rate), load_first(arrays.gradient + i, left));
    const Floats velocity = hn::MulSub(splat(momentum), load_first(arrays.velocity + i, left), descent);
    const Floats step = nesterov ? hn::MulSub(splat(momentum), velocity, descent) : velocity;
    store_first(hn::Add(weight, step), arrays.new_weight + i, left);
    store_first(velocity, arrays.new_velocity + i, left);
  }
}

HWY_INLINE void adam_vectors(const UpdateArrays arrays, float share_1, float share_2, float epsilon, IndexRange range) {
  for (std::int64_t i = range.begin; i < range.end; i += lanes) {
    const std::int64_t left = range.end - i;
    const Floats weight = load_first(arrays.weight + i, left);
    const Floats gradient = load_first(arrays.gradient + i, left);
    Floats momentum = load_first(arrays.momentum + i, left);
    Floats velocity = load_first(arrays.velocity + i, left);
    momentum = hn::MulAdd(hn::Sub(gradient, momentum), splat(share_1), momentum);
    velocity = hn::MulAdd(hn::MulSub(gradient, gradient, velocity), splat(share_2), velocity);
    const Floats direction = hn::Div(momentum, hn::Add(hn::Sqrt(velocity), splat(epsilon)));
    store_first(hn::NegMulAdd(splat(arrays.rate), direction, weight), arrays.new_weight + i, left);
    store_first(momentum, arrays.new_momentum + i, left);
    store_first(velocity, arrays.new_velocity + i, left);
  }
}

}  // namespace simd

void sgd_range(const UpdateArrays& arrays, IndexRange range) { simd::sgd_vectors(arrays, range); }

void momentum_range(const UpdateArrays& arrays, float momentum, bool nesterov, IndexRange range) {
  simd::momentum_vectors(arrays, momentum, nesterov, range);
}

void adam_range(const UpdateArrays& arrays, float share_1, float share_2, float epsilon, IndexRange range) {
  simd::adam_vectors(arrays, share_1, share_2, epsilon, range);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(sgd_range);
HWY_EXPORT(momentum_range);
HWY_EXPORT(adam_range);

void sgd_update(const UpdateArrays& arrays, Workers workers) {
  workers.for_ranges(arrays.count, 0.2, [&](IndexRange range) { TINYML_DISPATCH(sgd_range)(arrays, range); }, 16);
}

void momentum_update(const UpdateArrays& arrays, double momentum, bool nesterov, Workers workers) {
  const auto task = [&](IndexRange range) {
    TINYML_DISPATCH(momentum_range)(arrays, static_cast<float>(momentum), nesterov, range);
  };
  workers.for_ranges(arrays.count, 0.3, task, 16);
}

void adam_update(const UpdateArrays& arrays, double beta_1, double beta_2, double epsilon, Workers workers) {
  const auto share_1 = static_cast<float>(1 - beta_1);
  const auto share_2 = static_cast<float>(1 - beta_2);
  const auto task = [&](IndexRange range) {
    TINYML_DISPATCH(adam_range)(arrays, share_1, share_2, static_cast<float>(epsilon), range);
  };
  workers.for_ranges(arrays.count, 0.7, task, 16);
}

}  // namespace tinyml::kernels
#endif
