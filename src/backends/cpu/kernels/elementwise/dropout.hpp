// Dropout. Its draws are a keyed hash of the element's index, made of multiplications and shifts: several times cheaper
// than Threefry, so the gradient draws them again rather than keep a mask.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/elementwise/random.hpp"

namespace tinyml::kernels {

struct Dropout {
  // The multipliers and shifts are those of Chris Wellons's "lowbias32" hash.
  static constexpr std::uint32_t first_multiplier = 0x7FEB352D;
  static constexpr std::uint32_t second_multiplier = 0x846CA68B;

  RandomWords key{};
  double rate = 0;

  [[nodiscard]] double scale() const { return rate == 1 ? 0 : 1 / (1 - rate); }
  /// An element is kept if the top 24 bits of its draw are at least this.
  [[nodiscard]] std::uint32_t threshold() const { return static_cast<std::uint32_t>(rate * 0x1p24); }

  [[nodiscard]] static std::uint32_t scramble(std::uint32_t x) {
    x = (x ^ (x >> 16)) * first_multiplier;
    return (x ^ (x >> 15)) * second_multiplier;
  }
  /// The second word of the key, for the 2^32 elements around `index`.
  [[nodiscard]] std::uint32_t outer_key(std::int64_t index) const {
    return key[1] ^ scramble(static_cast<std::uint32_t>(index >> 32));
  }
  [[nodiscard]] bool keeps_draw(std::uint32_t draw) const { return draw >> 8 >= threshold(); }
  [[nodiscard]] bool keeps(std::int64_t index) const {
    return keeps_draw(scramble(scramble(key[0] + static_cast<std::uint32_t>(index)) ^ outer_key(index)));
  }
};

/// result[i] = x[i] * scale where element `first + i` is kept, and 0 elsewhere. `result` may be `x`.
void dropout(const Dropout& draws, std::int64_t first, const float* x, float* result, std::int64_t count,
             Workers workers);

}  // namespace tinyml::kernels
