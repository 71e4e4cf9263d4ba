#include "ops/random/draws.hpp"

#include <bit>

namespace tinyml::detail {

namespace {

/// Unrolled and inlined, so that the compiler makes vectors of a loop around it.
[[gnu::always_inline]] inline RandomWords threefry_rounds(RandomWords key, RandomWords counter) {
  constexpr std::array<int, 8> rotations{13, 15, 26, 6, 17, 29, 16, 24};
  const std::array<std::uint32_t, 3> schedule{key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDA};
  std::uint32_t a = counter[0] + key[0];
  std::uint32_t b = counter[1] + key[1];
#pragma GCC unroll 5
  for (std::uint32_t injection = 1; injection <= 5; ++injection) {
#pragma GCC unroll 4
    for (std::uint32_t round = 0; round < 4; ++round) {
      a += b;
      b = std::rotl(b, rotations[(injection - 1) % 2 * 4 + round]) ^ a;
    }
    a += schedule[injection % 3];
    b += schedule[(injection + 1) % 3] + injection;
  }
  return {a, b};
}

}  // namespace

RandomWords threefry(RandomWords key, RandomWords counter) { return threefry_rounds(key, counter); }

void wide_draws(RandomWords key, std::int64_t first, WideDraws& draws) {
  const auto first_low = static_cast<std::uint32_t>(first);
  const auto first_high = static_cast<std::uint32_t>(first >> 32);
  for (std::uint32_t i = 0; i < std::tuple_size_v<WideDraws>; ++i) {
    const std::uint32_t low = first_low + i;
    const auto [a, b] = threefry_rounds(key, {low, first_high + (low < i ? 1 : 0)});
    draws[i] = std::uint64_t{b} << 32 | a;
  }
}

std::uint32_t random_word(RandomWords key, std::int64_t index) {
  const std::int64_t counter = index / 32 * 16 + index % 16;
  const RandomWords words =
      threefry(key, {static_cast<std::uint32_t>(counter), static_cast<std::uint32_t>(counter >> 32)});
  return index % 32 < 16 ? words[0] : words[1];
}

}  // namespace tinyml::detail
