// Random numbers from Threefry-2x32 with 20 rounds (Salmon et al., 2011). It is a function of a key and a counter, so
// any part of a stream can be computed alone, by any thread and on any back end.
#pragma once
#include <algorithm>
#include <array>
#include <cstdint>

namespace tinyml::detail {

using RandomWords = std::array<std::uint32_t, 2>;

[[nodiscard]] RandomWords threefry(RandomWords key, RandomWords counter);

/// Both words of each of 64 counters, from `first` on. The second word is the high half. The CPU's back end defines it.
using WideDraws = std::array<std::uint64_t, 64>;
void wide_draws(RandomWords key, std::int64_t first, WideDraws& draws);

/// Calls `visit(counter, draw)` for the counters [begin, end), in order.
template <typename Visitor>
void for_wide_draws(RandomWords key, std::int64_t begin, std::int64_t end, const Visitor& visit) {
  WideDraws draws{};
  for (std::int64_t first = begin; first < end; first += std::ssize(draws)) {
    wide_draws(key, first, draws);
    const std::int64_t count = std::min(std::ssize(draws), end - first);
    for (std::int64_t i = 0; i < count; ++i) visit(first + i, draws.data()[i]);
  }
}

/// In [0, 1), from the top 53 bits.
[[nodiscard]] inline double fraction_of(std::uint64_t draw) {
  return static_cast<double>(static_cast<std::int64_t>(draw >> 11)) * 0x1p-53;
}

/// Word `index` of the key's stream. Each 32 words are the first words of 16 counters, and then their second words.
[[nodiscard]] std::uint32_t random_word(RandomWords key, std::int64_t index);

/// Dropout's draws are a keyed hash of the element's index, made of multiplications and shifts. That is several times
/// cheaper than Threefry, so the gradient draws them again and keeps no mask.
struct DropoutDraws {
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

}  // namespace tinyml::detail
