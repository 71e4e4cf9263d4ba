// Dropout, a vector at a time.
#pragma once
#include <cstdint>

#include "backends/cpu/kernels/elementwise/random.hpp"

namespace tinyml::kernels {

using Dropout = detail::DropoutDraws;

/// result[i] = x[i] * scale where element `first + i` is kept, and 0 elsewhere. `result` may be `x`.
void dropout(const Dropout& draws, std::int64_t first, const float* x, float* result, std::int64_t count,
             Workers workers);

}  // namespace tinyml::kernels
