#include "backends/cpu/kernels/recurrent/strips.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/recurrent/strips.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::lanes;

constexpr int most_rows = 6;
constexpr int most_strips = 8;
constexpr bool few_registers = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4;

/// The sums of a tile take 12 of 16 registers, or 24 of 32.
constexpr int tallest(int strips) { return std::min(most_rows, (few_registers ? 12 : 24) / strips); }
constexpr int widest(std::int64_t rows) {
  constexpr int widths[2][most_rows] = {{8, 6, 4, 4, 4, 4}, {8, 6, 4, 3, 2, 2}};
  return widths[few_registers ? 1 : 0][rows - 1];
}

template <int Height, int Width>
HWY_NOINLINE void multiply_tiles(const StripProduct& product, std::int64_t strip, std::int64_t first,
                                 std::int64_t end) {
  const std::int64_t a_stride = product.a.row_stride;
  const std::int64_t a_step = product.a.column_stride;
  const std::int64_t b_stride = product.b.strip_stride;
  const std::int64_t b_step = product.b.step;
  for (std::int64_t row = first; row < end; row += Height) {
    // A line for every 96 multiply-adds is slow enough for memory to keep up, and a core waits on 16 or so at most.
    if (product.ahead != nullptr)
      product.ahead->fetch(std::min<std::int64_t>(product.depth * Height * Width / 96, 16) + 1);
    Floats sums[Height][Width];
    const Rows<const float> addend = product.addend.from(row, strip * lanes);
#pragma GCC unroll 8
    for (int r = 0; r < Height; ++r) {
#pragma GCC unroll 8
      for (int v = 0; v < Width; ++v) {
        sums[r][v] = addend.data == nullptr ? partial::splat(0) : partial::load(addend[r] + v * lanes);
      }
    }

    const float* a = product.a.data + row * a_stride;
    const float* b = product.b.data + strip * b_stride;
    for (std::int64_t k = product.depth; k != 0; --k, a += a_step, b += b_step) {
      // The shorter side stays in registers while the longer one passes.
      if constexpr (Width <= Height) {
        Floats columns[Width];
#pragma GCC unroll 8
        for (int v = 0; v < Width; ++v) columns[v] = partial::load(b + v * b_stride);
#pragma GCC unroll 8
        for (int r = 0; r < Height; ++r) {
          const Floats element = partial::splat(a[r * a_stride]);
#pragma GCC unroll 8
          for (int v = 0; v < Width; ++v) partial::add_product(sums[r][v], element, columns[v]);
        }
      } else {
        Floats elements[Height];
#pragma GCC unroll 8
        for (int r = 0; r < Height; ++r) elements[r] = partial::splat(a[r * a_stride]);
#pragma GCC unroll 8
        for (int v = 0; v < Width; ++v) {
          const Floats column = partial::load(b + v * b_stride);
#pragma GCC unroll 8
          for (int r = 0; r < Height; ++r) partial::add_product(sums[r][v], elements[r], column);
        }
      }
    }

    const Rows<float> c = product.c.from(row, strip * lanes);
#pragma GCC unroll 8
    for (int r = 0; r < Height; ++r) {
#pragma GCC unroll 8
      for (int v = 0; v < Width; ++v) partial::store(sums[r][v], c[r] + v * lanes);
    }
  }
}

template <int Height, int Width>
HWY_INLINE void multiply_one_tile(const StripProduct& product, std::int64_t strip, std::int64_t row,
                                  std::int64_t height) {
  if constexpr (Height > 1) {
    if (height < Height) return multiply_one_tile<Height - 1, Width>(product, strip, row, height);
  }
  multiply_tiles<Height, Width>(product, strip, row, row + Height);
}

template <int Width>
HWY_INLINE void multiply_panel_of(const StripProduct& product, std::int64_t strip, std::int64_t width) {
  if constexpr (Width > 1) {
    if (width < Width) return multiply_panel_of<Width - 1>(product, strip, width);
  }
  constexpr int height = tallest(Width);
  // Rows that are left over share with the last full tile, since a low tile waits for its own sums.
  std::int64_t rest = product.rows % height;
  if (rest != 0 && product.rows > height) rest += height;
  const std::int64_t split = product.rows - rest;
  if (split > 0) multiply_tiles<height, Width>(product, strip, 0, split);
  const std::int64_t lower = rest > height ? rest / 2 : 0;
  if (rest > 0) multiply_one_tile<height, Width>(product, strip, split, rest - lower);
  if (lower > 0) multiply_one_tile<height, Width>(product, strip, product.rows - lower, lower);
}

}  // namespace

void multiply_strips_loop(const StripProduct& product, IndexRange strips) {
  const std::int64_t rows = product.rows;
  const std::int64_t usual = widest(rows <= most_rows ? rows : std::min<std::int64_t>((rows + 1) / 2, most_rows));
  for (std::int64_t strip = strips.begin; strip < strips.end;) {
    const std::int64_t left = strips.end - strip;
    std::int64_t width = usual;
    if (left < 2 * usual) width = left <= std::max<std::int64_t>(usual, 3) ? left : (left + 1) / 2;
    multiply_panel_of<most_strips>(product, strip, width);
    strip += width;
  }
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(multiply_strips_loop);

Strips pack_strips(const Matrix& matrix, std::int64_t rows, std::int64_t columns, float* packed, Workers workers) {
  const std::int64_t lanes = tile_shape().lanes;
  const Panels panels(columns, {lanes, 1});
  if (rows > 0) pack_matrix(matrix, rows, panels, packed, workers);
  return {packed, panels.count(), rows * lanes, lanes};
}

void multiply_strips(const StripProduct& product, Workers workers) {
  if (workers.count() == 1) return TINYML_DISPATCH(multiply_strips_loop)(product, {0, product.b.count});
  // The extra rows stand for reading b.
  const double nanoseconds = TileShape::nanoseconds(static_cast<double>((product.rows + 2) * product.depth));
  workers.for_ranges(
      product.b.count, nanoseconds, [&](IndexRange strips) { TINYML_DISPATCH(multiply_strips_loop)(product, strips); },
      2);
}

}  // namespace tinyml::kernels
#endif
