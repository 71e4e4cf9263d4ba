// How a Fourier transform is computed, and where its tables are.
//
// A length with only small prime factors takes Stockham's passes, which need no reordering. Any other becomes a
// convolution of a power-of-two length, by Bluestein's method. A real signal of even length is read as half as many
// complex numbers.
#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "ops/signal/fourier_op.hpp"

namespace tinyml::kernels {

inline constexpr std::int64_t largest_radix = 13;

/// The first radix that divides `size`, or 0. With the even ones last, the highest frequency meets no root but 1 and
/// -1, so that of a real signal is real.
inline std::int64_t radix_of(std::int64_t size) {
  for (const std::int64_t radix : {3, 5, 7, 11, 13, 4, 2}) {
    if (size % radix == 0) return radix;
  }
  return 0;
}

struct FourierPlan {
  enum class Form : std::uint8_t { complex, real_input, real_output };

  FourierPlan(const detail::Fourier& transform, const Shape& input)
      : op(transform), rows(input.slice(0, -2).elements()), entries(input.at(-2)), parts(input.back()) {
    const std::int64_t half = op.length / 2;
    if (op.length % 2 == 0 && parts == 1 && op.parts == 2 && op.count <= half + 1) form = Form::real_input;
    if (op.length % 2 == 0 && parts == 2 && op.parts == 1 && entries <= half + 1) form = Form::real_output;
    length = form == Form::complex ? op.length : half;
    std::int64_t rest = length;
    while (radix_of(rest) != 0) rest /= radix_of(rest);
    size = rest == 1 ? length : static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
  }

  [[nodiscard]] bool is_direct() const { return size == length; }

  // The tables hold complex numbers, and start with the `size` roots of unity. These are the places of the others.
  /// The first `length` + 1 roots of the order `op.length`, for a real form.
  [[nodiscard]] std::int64_t twiddles() const { return size; }
  /// For Bluestein's method: the chirp, and the spectrum of its conjugate over `size`.
  [[nodiscard]] std::int64_t chirp() const { return twiddles() + (form == Form::complex ? 0 : length + 1); }
  [[nodiscard]] std::int64_t filter() const { return chirp() + length; }
  [[nodiscard]] std::int64_t table_entries() const { return is_direct() ? chirp() : filter() + size; }
  /// The complex numbers in each of a row's two buffers.
  [[nodiscard]] std::int64_t room() const { return size + 1; }

  detail::Fourier op;
  std::int64_t rows;
  std::int64_t entries;
  std::int64_t parts;
  Form form = Form::complex;
  std::int64_t length = 0;  ///< Of the complex transform.
  std::int64_t size = 0;    ///< The length that the passes run at.
};

}  // namespace tinyml::kernels
