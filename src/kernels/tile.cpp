#include "kernels/tile.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tile.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using partial::Floats;
using partial::lanes;

// With 16 registers a tile is at most 6 rows x 2 vectors, and with 32 it is 6 x 4 or 8 x 3: the sums, one row of b and
// one element of a. The portable target takes the larger shapes, so that every processor tests them.
constexpr int most_vectors = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4 ? 2 : 4;
constexpr int full_rows(int vectors) { return vectors == most_vectors ? 6 : 8; }

template <int Vectors>
HWY_INLINE Floats load_column(const float* row, int vector, const partial::FirstLanes& last) {
  return vector + 1 < Vectors ? partial::load(row + vector * lanes) : last.load(row + vector * lanes);
}

template <int Vectors>
HWY_INLINE void store_row(const Floats (&sums)[Vectors], float* row, const partial::FirstLanes& last) {
#pragma GCC unroll 4
  for (int v = 0; v + 1 < Vectors; ++v) partial::store(sums[v], row + v * lanes);
  last.store(sums[Vectors - 1], row + (Vectors - 1) * lanes);
}

template <int Vectors>
HWY_INLINE void finish_row(Floats (&sums)[Vectors], const Epilogue& epilogue, bool clamps, float* c, std::int64_t offset,
                           const partial::FirstLanes& last) {
  if (epilogue.addend != nullptr) {
    const Floats scale = partial::splat(epilogue.scale);
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      sums[v] = hn::MulAdd(sums[v], scale, load_column<Vectors>(epilogue.addend + offset, v, last));
    }
  }
  if (clamps) {
    const Floats low = partial::splat(epilogue.low);
    const Floats high = partial::splat(epilogue.high);
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[v] = partial::clamp(sums[v], low, high);
  }
  if (epilogue.gate != nullptr) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      sums[v] = partial::gated(sums[v], load_column<Vectors>(epilogue.gate + offset, v, last));
    }
  }
  store_row<Vectors>(sums, c + offset, last);
}

/// The rows [first, end) in tiles. A last tile that is not full repeats its last row, and does not store the repeats.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const PanelProduct& product, std::int64_t first, std::int64_t end) {
  const partial::FirstLanes last(product.columns - (Vectors - 1) * lanes);
  const Epilogue epilogue = product.epilogue;
  const bool clamps = epilogue.clamps();
  HWY_ALIGN float bias[Vectors * lanes];
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    partial::store(epilogue.bias != nullptr ? load_column<Vectors>(epilogue.bias, v, last) : partial::splat(0), bias + v * lanes);
  }
  const std::int64_t a_step = product.a_step;
  const std::int64_t b_step = product.b_step;
  // An integer, since it may run past the end of its array.
  auto prefetch = reinterpret_cast<std::uintptr_t>(product.prefetch != nullptr ? product.prefetch : product.b);

  for (std::int64_t row = first; row < end; row += Rows) {
    const float* a[Rows];
    Floats sums[Rows][Vectors];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      a[r] = product.a + product.a_rows[std::min(row + r, end - 1)];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] = partial::load(bias + v * lanes);
    }
    if (product.prefetch == nullptr) prefetch = reinterpret_cast<std::uintptr_t>(product.b);

    const float* b = product.b;
    for (std::int64_t segment = 0; segment < product.segments; ++segment) {
      std::int64_t at = product.a_segments[segment];
      std::int64_t remaining = product.depth;
      do {
        Floats weights[Vectors];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) weights[v] = partial::load(b + v * lanes);
#pragma GCC unroll 8
        for (int r = 0; r < Rows; ++r) {
          const Floats element = partial::splat(a[r][at]);
#pragma GCC unroll 4
          for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(element, weights[v], sums[r][v]);
        }
        if constexpr (Vectors == most_vectors && Rows == full_rows(Vectors)) {
          __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);  // NOLINT(performance-no-int-to-ptr)
          prefetch += prefetch_step;
        }
        at += a_step;
        b += b_step;
      } while (--remaining != 0);
    }

#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      if (r == 0 || row + r < end) finish_row<Vectors>(sums[r], epilogue, clamps, product.c, product.c_rows[row + r], last);
    }
  }
}

template <int Vectors>
void multiply_rows(const PanelProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * lanes) return multiply_rows<Vectors - 1>(product);
  }
  constexpr int rows = full_rows(Vectors);
  constexpr int few_rows = 4;
  std::int64_t rest = product.rows % rows;
  if (rest > few_rows) rest = 0;
  // Two tiles of four rows waste nothing, where a full tile and two rows would.
  if (rest + rows == 2 * few_rows && product.rows > rows) rest += rows;
  const std::int64_t split = product.rows - rest;
  if (split > 0) multiply_tiles<rows, Vectors>(product, 0, split);
  if (rest == 1) {
    multiply_tiles<1, Vectors>(product, split, product.rows);
  } else if (rest > 1) {
    multiply_tiles<few_rows, Vectors>(product, split, product.rows);
  }
}

}  // namespace

void multiply_panel_loop(const PanelProduct& product) { multiply_rows<most_vectors>(product); }
TileShape target_tile_shape() { return {lanes, most_vectors}; }

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(multiply_panel_loop);
HWY_EXPORT(target_tile_shape);

void multiply_panel(const PanelProduct& product) { TINYML_DISPATCH(multiply_panel_loop)(product); }
TileShape tile_shape() { return TINYML_DISPATCH(target_tile_shape)(); }

}  // namespace tinyml::kernels
#endif
