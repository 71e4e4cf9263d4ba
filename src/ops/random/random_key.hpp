// From the key of a draw to the key of its stream of random words.
#pragma once
#include <cstdint>

#include "ops/random/draws.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {

[[nodiscard]] inline RandomWords halves_of(std::int64_t value) {
  return {static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)};
}

[[nodiscard]] inline std::uint64_t joined(RandomWords words) { return std::uint64_t{words[1]} << 32 | words[0]; }

/// `key` points to a seed and a number of draws.
[[nodiscard]] inline RandomWords stream_key(const std::int64_t* key) {
  return threefry(halves_of(key[0]), halves_of(key[1]));
}

/// 0, 1, ... for the rows of `x`, or undefined if it has too few to cut or an open size. As an input that a graph cuts
/// with the batch, it tells a random op where its part begins.
[[nodiscard]] inline Tensor row_numbers(const Tensor& x) {
  return x.rank() > 0 && x.dim(0) > 1 && x.shape().is_concrete() ? arange(x.dim(0), DType::int64) : Tensor();
}

}  // namespace tinyml::detail
