#include "ops/random/draws.hpp"

#include <bit>

namespace tinyml::detail {

RandomWords threefry(RandomWords key, RandomWords counter) {
  constexpr std::array<int, 8> rotations{13, 15, 26, 6, 17, 29, 16, 24};
  const std::array<std::uint32_t, 3> schedule{key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDA};
  std::uint32_t a = counter[0] + key[0];
  std::uint32_t b = counter[1] + key[1];
  for (std::uint32_t injection = 1; injection <= 5; ++injection) {
    for (std::uint32_t round = 0; round < 4; ++round) {
      a += b;
      b = std::rotl(b, rotations[(injection - 1) % 2 * 4 + round]) ^ a;
    }
    a += schedule[injection % 3];
    b += schedule[(injection + 1) % 3] + injection;
  }
  return {a, b};
}

std::uint32_t random_word(RandomWords key, std::int64_t index) {
  const std::int64_t counter = index / 32 * 16 + index % 16;
  const RandomWords words =
      threefry(key, {static_cast<std::uint32_t>(counter), static_cast<std::uint32_t>(counter >> 32)});
  return index % 32 < 16 ? words[0] : words[1];
}

}  // namespace tinyml::detail
