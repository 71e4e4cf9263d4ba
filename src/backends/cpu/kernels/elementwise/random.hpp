// Random numbers from Threefry-2x32 with 20 rounds (Salmon et al., 2011). It is a function of a key and a counter, so
// any part of a stream can be computed alone, by any thread and at any vector width.
#pragma once
#include <array>
#include <cstdint>

#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

using RandomWords = std::array<std::uint32_t, 2>;

[[nodiscard]] RandomWords threefry(RandomWords key, RandomWords counter);

/// Word `index` of the key's stream. Each 32 words are the first words of 16 counters, and then their second words.
[[nodiscard]] std::uint32_t random_word(RandomWords key, std::int64_t index);

/// result[i] = the top 24 bits of word i, as a fraction in [0, 1).
void random_uniform(RandomWords key, float* result, std::int64_t count, Workers workers);

}  // namespace tinyml::kernels
