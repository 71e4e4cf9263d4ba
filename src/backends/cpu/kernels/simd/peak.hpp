// Loops that do nothing but load the processor or the memory fully, to measure what they can do.
#pragma once
#include <cstdint>

namespace tinyml::kernels {

/// Returns the float ops done.
[[nodiscard]] std::int64_t multiply_add_burst(std::int64_t rounds);
/// Returns the bytes read.
[[nodiscard]] std::int64_t read_burst(const float* values, std::int64_t count);

}  // namespace tinyml::kernels
