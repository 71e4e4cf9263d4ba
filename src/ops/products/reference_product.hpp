// The matrix product that references are built on.
#pragma once
#include "tinyml/xtensor.hpp"

namespace tinyml::detail {

using ReferenceMatrix = xt::xtensor<double, 2>;

enum class Transposed : std::uint8_t { neither, first, second };

/// By OpenBLAS if the program links it. Any size may be 0.
[[nodiscard]] ReferenceMatrix reference_product(const ReferenceMatrix& a, const ReferenceMatrix& b,
                                                Transposed transposed = Transposed::neither);

}  // namespace tinyml::detail
