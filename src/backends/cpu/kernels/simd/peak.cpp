#include "backends/cpu/kernels/simd/peak.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/simd/peak.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

// Volatile values at both ends keep the compiler from doing the work, or dropping it.

std::int64_t multiply_add_loop(std::int64_t rounds) {
  // Enough independent sums to hide the latency on two pipes, and few enough for 16 registers.
  constexpr int chains = 12;
  const hn::ScalableTag<float> tag;
  const volatile float half = 0.5f;
  const auto factor = hn::Set(tag, half);
  hn::Vec<decltype(tag)> sums[chains];
#pragma GCC unroll 12
  for (auto& sum : sums) sum = hn::Set(tag, half);
  for (std::int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  auto total = hn::Zero(tag);
#pragma GCC unroll 12
  for (const auto& sum : sums) total = hn::Add(total, sum);
  [[maybe_unused]] const volatile float result = hn::GetLane(hn::SumOfLanes(tag, total));
  return rounds * chains * 2 * static_cast<std::int64_t>(hn::Lanes(tag));
}

std::int64_t read_loop(const float* values, std::int64_t count) {
  const hn::ScalableTag<float> tag;
  const auto width = static_cast<std::int64_t>(hn::Lanes(tag));
  auto total = hn::Zero(tag);
  std::int64_t at = 0;
  for (; at + 4 * width <= count; at += 4 * width) {
    const auto first = hn::Add(hn::LoadU(tag, values + at), hn::LoadU(tag, values + at + width));
    const auto second = hn::Add(hn::LoadU(tag, values + at + 2 * width), hn::LoadU(tag, values + at + 3 * width));
    total = hn::Add(total, hn::Add(first, second));
  }
  [[maybe_unused]] const volatile float result = hn::GetLane(hn::SumOfLanes(tag, total));
  return at * static_cast<std::int64_t>(sizeof(float));
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(multiply_add_loop);
HWY_EXPORT(read_loop);

std::int64_t multiply_add_burst(std::int64_t rounds) { return TINYML_DISPATCH(multiply_add_loop)(rounds); }
std::int64_t read_burst(const float* values, std::int64_t count) { return TINYML_DISPATCH(read_loop)(values, count); }

}  // namespace tinyml::kernels
#endif
