// Transposes a matrix through register tiles. Include it after <hwy/highway.h>; it is compiled once for each target.
#if defined(TINYML_KERNELS_TRANSPOSE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_TRANSPOSE_HPP
#undef TINYML_KERNELS_TRANSPOSE_HPP
#else
#define TINYML_KERNELS_TRANSPOSE_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {

/// to[column][row] = from[row][column]. It uses the widest square tile, of at most `Lanes`, that fits. The last tile
/// along each axis overlaps its neighbour.
template <std::size_t Lanes, typename T>
HWY_NOINLINE void transpose_in_tiles(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride,
                                     std::int64_t rows, std::int64_t columns) {
  if constexpr (Lanes * sizeof(T) < 16) {
    for (std::int64_t column = 0; column < columns; ++column) {
      for (std::int64_t row = 0; row < rows; ++row) {
        std::memcpy(to + column * to_stride + row, from + row * from_stride + column, sizeof(T));
      }
    }
  } else {
#if HWY_TARGET != HWY_SCALAR
    constexpr std::int64_t n = Lanes;
    if (rows < n || columns < n) return transpose_in_tiles<Lanes / 2>(from, from_stride, to, to_stride, rows, columns);
    const hn::CappedTag<T, Lanes> d;
    // The rows of one band stay in the first-level cache until all of each cache line has been used.
    constexpr std::int64_t band = 64;
    for (std::int64_t first = 0; first < rows; first += band) {
      for (std::int64_t c = 0; c < columns; c += n) {
        const std::int64_t column = std::min(c, columns - n);
        for (std::int64_t r = first; r < std::min(first + band, rows); r += n) {
          const std::int64_t row = std::min(r, rows - n);
          hn::Vec<decltype(d)> tile[Lanes];
          hn::Vec<decltype(d)> next[Lanes];
#pragma GCC unroll 16
          for (std::int64_t i = 0; i < n; ++i) tile[i] = hn::LoadU(d, from + (row + i) * from_stride + column);
          // Separating even from odd elements rotates the bits of each element's index by one.
#pragma GCC unroll 4
          for (std::int64_t round = 1; round < n; round *= 2) {
#pragma GCC unroll 8
            for (std::int64_t i = 0; i < n / 2; ++i) {
              next[i] = hn::ConcatEven(d, tile[2 * i + 1], tile[2 * i]);
              next[n / 2 + i] = hn::ConcatOdd(d, tile[2 * i + 1], tile[2 * i]);
            }
#pragma GCC unroll 16
            for (std::int64_t i = 0; i < n; ++i) tile[i] = next[i];
          }
#pragma GCC unroll 16
          for (std::int64_t i = 0; i < n; ++i) hn::StoreU(tile[i], d, to + (column + i) * to_stride + row);
        }
      }
    }
#endif
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
