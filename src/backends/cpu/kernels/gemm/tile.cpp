#include "backends/cpu/kernels/gemm/tile.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gemm/tile.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace {

using partial::Floats;
using partial::lanes;

// With 16 registers a tile is at most 4 rows x 3 vectors or 6 x 2, and with 32 it is 6 x 4 or 8 x 3: the sums, one row
// of b and one element of a. SSE4 needs one more for its products. The portable target takes the larger shapes, so that
// every processor tests them.
constexpr int most_vectors = HWY_TARGET == HWY_SSE4 ? 2 : (HWY_TARGET == HWY_AVX2 ? 3 : 4);
constexpr int full_rows(int vectors) {
  if (HWY_TARGET == HWY_AVX2 && vectors > 1) return 12 / vectors;
  return vectors == most_vectors ? 6 : 8;
}

/// What is done to the sums. All but the last take whole vectors, and spare a short product the tests for the rest.
enum class Finish : std::uint8_t { store, raise, clamp, add, gate, any };

HWY_INLINE Finish finish_for(const PanelProduct& product) {
  const Epilogue& epilogue = product.epilogue;
  // The portable target gains little from the others, which would be a third of its code.
  if (lanes == 1 || product.columns % lanes != 0) return Finish::any;
  if (epilogue.gate != nullptr) return epilogue.addend != nullptr || epilogue.clamps() ? Finish::any : Finish::gate;
  if (epilogue.addend != nullptr) return epilogue.clamps() ? Finish::any : Finish::add;
  if (epilogue.high < Epilogue::unbounded) return Finish::clamp;
  return epilogue.clamps() ? Finish::raise : Finish::store;
}

template <int Rows, int Vectors>
struct Tile {
  Floats sums[Rows][Vectors];

  HWY_INLINE Tile() {}  // GCC would not compile an implicit one for the instruction set.

  HWY_INLINE void add_products(const float* const (&a)[Rows], std::int64_t at, int ahead, const float* b) {
    Floats weights[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) weights[v] = partial::load(b + v * lanes);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const Floats element = partial::splat((a[r] + at)[ahead]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) partial::add_product(sums[r][v], element, weights[v]);
    }
  }

  /// Stores `change(sum, offset in c)` for each sum, row by row.
  template <typename Change>
  HWY_INLINE void store(float* c, const Offsets& rows, std::int64_t row, const Change& change) const {
    const auto store_row = [&](int r, std::int64_t at) HWY_ATTR {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) partial::store(change(sums[r][v], at + v * lanes), c + at + v * lanes);
    };
    if (const std::int64_t* const table = rows.table; table != nullptr) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) store_row(r, table[row + r]);
    } else {
      const std::int64_t stride = partial::opaque(rows.stride);
      std::int64_t at = row * stride;
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r, at = partial::opaque(at + stride)) store_row(r, at);
    }
  }
};

/// Any epilogue, for any number of columns. It is not inlined, so that each size of tile does not need a copy.
template <int Vectors>
HWY_NOINLINE void finish_rows(const float* sums, const PanelProduct& product, IndexRange rows) {
  const Epilogue epilogue = product.epilogue;
  const Offsets c_rows = product.c_rows;
  float* const c = product.c;
  const Floats scale = partial::splat(epilogue.scale);
  const Floats low = partial::splat(epilogue.low);
  const Floats high = partial::splat(epilogue.high);
  const partial::FirstLanes last(product.columns - (Vectors - 1) * lanes);
  const auto finish = [&](std::int64_t at, const auto& some) HWY_ATTR {
    Floats sum = partial::load(sums);
    sums += lanes;
    if (epilogue.addend != nullptr) sum = hn::MulAdd(sum, scale, some.load(epilogue.addend + at));
    sum = partial::clamp(sum, low, high);
    some.store(epilogue.gate != nullptr ? partial::gated(sum, some.load(epilogue.gate + at)) : sum, c + at);
  };
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const std::int64_t at = c_rows[row];
#pragma GCC unroll 4
    for (int v = 0; v + 1 < Vectors; ++v) finish(at + v * lanes, partial::AllLanes());
    finish(at + (Vectors - 1) * lanes, last);
  }
}

template <int Vectors>
HWY_INLINE void load_bias(const PanelProduct& product, float* bias) {
  const float* const source = product.epilogue.bias;
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    const partial::FirstLanes some(v + 1 < Vectors ? lanes : product.columns - v * lanes);
    partial::store(source != nullptr ? some.load(source + v * lanes) : partial::splat(0), bias + v * lanes);
  }
}

HWY_NOINLINE void fetch_ahead(const PanelProduct& product) { product.ahead->fetch(product.ahead_lines); }

/// The rows [first, end), which are a whole number of tiles.
template <int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const PanelProduct& product, std::int64_t first, std::int64_t end) {
  const Finish finish = finish_for(product);
  const Epilogue& epilogue = product.epilogue;
  HWY_ALIGN float bias[Vectors * lanes];
  load_bias<Vectors>(product, bias);
  const std::int64_t a_step = product.a_step;
  const std::int64_t b_step = product.b_step;
  // Where both operands lie without gaps, a full tile takes four steps at a time, at constant offsets.
  constexpr std::int64_t width = Vectors * lanes;
  const bool unrolls = Rows == full_rows(Vectors) && a_step == 1 && b_step == width;
  const std::int64_t unrolled_depth = unrolls ? product.depth / 4 * 4 : 0;
  const std::int64_t other_depth = product.depth - unrolled_depth;
  // An integer, since it may run past the end of its array.
  auto prefetch = reinterpret_cast<std::uintptr_t>(product.prefetch != nullptr ? product.prefetch : product.b);
  const std::uintptr_t prefetch_stride = product.prefetch != nullptr ? 4 * prefetch_step : 0;

  for (std::int64_t row = first; row < end; row = partial::opaque(row + Rows)) {
    if (Rows == full_rows(Vectors) && product.ahead != nullptr) fetch_ahead(product);
    const float* a[Rows];
    if (const std::int64_t* const table = product.a_rows.table; table != nullptr) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) a[r] = product.a + table[row + r];
    } else {
      a[0] = product.a + row * product.a_rows.stride;
#pragma GCC unroll 8
      for (int r = 1; r < Rows; ++r) a[r] = partial::opaque(a[r - 1] + product.a_rows.stride);
    }
    Tile<Rows, Vectors> tile;
    const float* const start = partial::opaque(+bias);  // Loading it again is cheaper than a spill.
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) tile.sums[r][v] = partial::load(start + v * lanes);
    }

    const float* b = product.b;
    std::int64_t segment = 0;
    do {
      std::int64_t at = product.a_segments[segment];
      for (const std::int64_t stop = at + unrolled_depth; at != stop; at = partial::opaque(at + 4)) {
#pragma GCC unroll 4
        for (int k = 0; k < 4; ++k) tile.add_products(a, at, k, b + k * width);
        __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);  // NOLINT(performance-no-int-to-ptr)
        prefetch += prefetch_stride;
        b += 4 * width;
      }
      for (std::int64_t left = other_depth; left != 0; --left) {
        tile.add_products(a, at, 0, b);
        at = partial::opaque(at + a_step);
        b += b_step;
      }
    } while (++segment < product.segments);

    const auto store = [&](const auto& change) HWY_ATTR { tile.store(product.c, product.c_rows, row, change); };
    if (finish == Finish::store) {
      store([](Floats sum, std::int64_t /*at*/) HWY_ATTR { return sum; });
    } else if (finish == Finish::raise) {
      store([low = partial::splat(epilogue.low)](Floats sum, std::int64_t /*at*/)
                HWY_ATTR { return partial::at_least(sum, low); });
    } else if (finish == Finish::clamp) {
      const Floats low = partial::splat(epilogue.low);
      const Floats high = partial::splat(epilogue.high);
      store([&](Floats sum, std::int64_t /*at*/) HWY_ATTR { return partial::clamp(sum, low, high); });
    } else if (finish == Finish::add) {
      const Floats scale = partial::splat(epilogue.scale);
      store([&, addend = epilogue.addend](Floats sum, std::int64_t at)
                HWY_ATTR { return hn::MulAdd(sum, scale, partial::load(addend + at)); });
    } else if (finish == Finish::gate) {
      store([gate = epilogue.gate](Floats sum, std::int64_t at)
                HWY_ATTR { return partial::gated(sum, partial::load(gate + at)); });
    } else {
      HWY_ALIGN float sums[lanes * Rows * Vectors];
      tile.store(sums, {.stride = Vectors * lanes}, 0, [](Floats sum, std::int64_t /*at*/) HWY_ATTR { return sum; });
      finish_rows<Vectors>(sums, product, {row, row + Rows});
    }
  }
}

/// One row alone would wait for each multiply-add, so it is summed in several chains.
template <int Vectors>
HWY_NOINLINE void multiply_row(const PanelProduct& product, std::int64_t row) {
  constexpr int chains = 4;
  HWY_ALIGN float result[Vectors * lanes];
  load_bias<Vectors>(product, result);
  Floats sums[chains][Vectors];
#pragma GCC unroll 16
  for (int i = 0; i < chains * Vectors; ++i)
    sums[i / Vectors][i % Vectors] = i < Vectors ? partial::load(result + i * lanes) : partial::splat(0);

  // Four streams come from memory faster than one, if each is a few pages long. Otherwise the chains take turns.
  constexpr std::int64_t least_stream_floats = 2048;
  const std::int64_t quarter = product.depth / chains;
  const bool in_streams = quarter * product.b_step >= least_stream_floats;
  const std::int64_t step = in_streams ? 1 : chains;
  const std::int64_t apart = in_streams ? quarter : 1;
  for (std::int64_t segment = 0; segment < product.segments; ++segment) {
    const float* const a = product.a + product.a_rows[row] + product.a_segments[segment];
    const float* const b = product.b + segment * product.depth * product.b_step;
    const auto add_product = [&](Floats(&chain)[Vectors], std::int64_t k) HWY_ATTR {
      const Floats element = partial::splat(a[k * product.a_step]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        chain[v] = hn::MulAdd(element, partial::load(b + k * product.b_step + v * lanes), chain[v]);
    };
    for (std::int64_t k = 0; k < quarter; ++k) {
#pragma GCC unroll 4
      for (int chain = 0; chain < chains; ++chain) add_product(sums[chain], k * step + chain * apart);
    }
    for (std::int64_t k = chains * quarter; k < product.depth; ++k) add_product(sums[0], k);
  }
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    partial::store(hn::Add(hn::Add(sums[0][v], sums[1][v]), hn::Add(sums[2][v], sums[3][v])), result + v * lanes);
  }
  finish_rows<Vectors>(result, product, {row, row + 1});
}

template <int Vectors>
void multiply_rows(const PanelProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * lanes) return multiply_rows<Vectors - 1>(product);
  }
  // Tiles of fewer than eight sums wait for their multiply-adds, so a short rest shares the rows of the last full tile.
  constexpr int rows = full_rows(Vectors);
  std::int64_t rest = product.rows % rows;
  if (rest > 0 && rest < std::min(rows - 1, 4) && product.rows > rows) rest += rows;
  std::int64_t row = product.rows - rest;
  if (row > 0) multiply_tiles<rows, Vectors>(product, 0, row);
  while (row < product.rows) {
    const std::int64_t left = product.rows - row;
    std::int64_t height = std::min<std::int64_t>(left, 3);
    if constexpr (rows > 4) {
      height = left == 5 || left > 8 ? 5 : std::min<std::int64_t>(left == 6 ? 3 : left, 4);
      if (height == 5) multiply_tiles<5, Vectors>(product, row, row + height);
      if (height == 4) multiply_tiles<4, Vectors>(product, row, row + height);
      if (height == 2) height = 1;
    } else if (height == 2) {
      multiply_tiles<2, Vectors>(product, row, row + height);
    }
    if (height == 3) multiply_tiles<3, Vectors>(product, row, row + height);
    if (height == 1) multiply_row<Vectors>(product, row);
    row += height;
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
