// The bitwise functions in terms of arithmetic, for the formats that lack them.
#pragma once
#include <cstdint>

#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

/// An integer in two's complement. A row's formula is also compiled for reals, but never gets one.
template <typename Number>
[[nodiscard]] constexpr std::uint64_t bits_of(Number number) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(number));
}

/// `bitwise_and` of two tensors of one integer dtype.
[[nodiscard]] Tensor common_bits(Tensor a, Tensor b);

/// `left_shift` or `right_shift`, likewise.
[[nodiscard]] Tensor shifted_by_arithmetic(Tensor x, const Tensor& count, bool left);

}  // namespace tinyml::detail
