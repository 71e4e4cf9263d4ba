// The inner loop of the ops that blend pixels.
#pragma once
#include <array>
#include <cstdint>

namespace tinyml::detail {

/// to += weight * from, for `count` elements. The compiler makes vectors of the blocks, whatever the two overlap in.
template <typename T>
void add_scaled_row(const T* from, T weight, std::int64_t count, T* to) {
  constexpr std::int64_t block = 4;
  std::int64_t first = 0;
  for (; first + block <= count; first += block) {
    std::array<T, block> sums;
    for (std::int64_t i = 0; i < block; ++i) sums.data()[i] = to[first + i] + weight * from[first + i];
    for (std::int64_t i = 0; i < block; ++i) to[first + i] = sums.data()[i];
  }
  for (; first < count; ++first) to[first] += weight * from[first];
}

}  // namespace tinyml::detail
