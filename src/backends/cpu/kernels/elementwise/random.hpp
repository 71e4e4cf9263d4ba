// Uniform random numbers, a vector at a time.
#pragma once
#include <cstdint>

#include "ops/random/draws.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

using detail::RandomWords;

/// result[i] = the top 24 bits of word i, as a fraction in [0, 1).
void random_uniform(RandomWords key, float* result, std::int64_t count, Workers workers);

}  // namespace tinyml::kernels
