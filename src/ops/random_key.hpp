// From the key of a draw to the key of its stream of random words.
#pragma once
#include <cstdint>

#include "kernels/random.hpp"

namespace tinyml::detail {

[[nodiscard]] inline kernels::RandomWords halves_of(std::int64_t value) {
  return {static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)};
}

[[nodiscard]] inline std::uint64_t joined(kernels::RandomWords words) {
  return std::uint64_t{words[1]} << 32 | words[0];
}

/// `key` points to a seed and a number of draws.
[[nodiscard]] inline kernels::RandomWords stream_key(const std::int64_t* key) {
  return kernels::threefry(halves_of(key[0]), halves_of(key[1]));
}

}  // namespace tinyml::detail
