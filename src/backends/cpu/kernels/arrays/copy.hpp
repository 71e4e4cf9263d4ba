// Copies between arrays with any strides.
#pragma once
#include <cstdint>

#include "tinyml/core/shape.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

/// Copies an array of 1-, 4- or 8-byte elements to one that does not overlap it. Strides count elements, and a source
/// stride of 0 repeats. A transposition of 4-byte elements goes through register tiles.
void copy_strided(std::int64_t element_bytes, const Shape& shape, const void* source, const Strides& source_strides,
                  void* destination, const Strides& destination_strides, Workers workers);

}  // namespace tinyml::kernels
