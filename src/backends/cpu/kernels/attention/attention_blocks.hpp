// What attention does to one block of scores. A block has a row for each key and a column for each query, so a query
// keeps to its vector lane, and softmax needs no sum across lanes. Include it after <hwy/highway.h>; it is compiled
// once for each instruction set.
#if defined(TINYML_KERNELS_ATTENTION_BLOCKS) == defined(HWY_TARGET_TOGGLE)
#ifdef TINYML_KERNELS_ATTENTION_BLOCKS
#undef TINYML_KERNELS_ATTENTION_BLOCKS
#else
#define TINYML_KERNELS_ATTENTION_BLOCKS
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "backends/cpu/kernels/attention/attention.hpp"
#include "backends/cpu/kernels/elementwise/dropout_lanes.hpp"
#include "backends/cpu/kernels/simd/partial_vectors.hpp"
#include "backends/cpu/kernels/simd/vector_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE::attention_blocks {

using simd::Bits;
using simd::exp2_of_negative;
using simd::Floats;
using simd::lanes;
using simd::load;
using simd::splat;
using simd::store;

// 16 registers hold the sums of 4 rows x 3 vectors or 6 x 2; 32 hold 6 x 4 or 8 x 3.
inline constexpr bool few_registers = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4;
inline constexpr int most_vectors = few_registers ? 3 : 4;
constexpr int full_rows(int vectors) {
  if (vectors == most_vectors) return few_registers ? 4 : 6;
  return few_registers && vectors == 2 ? 6 : 8;
}

/// The distance between the rows of a block.
inline constexpr std::int64_t pitch = most_vectors * lanes;

struct Block {
  float* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;  ///< Whole vectors.

  [[nodiscard]] float* row(std::int64_t index) const { return data + index * pitch; }
};

/// c[i, j] = (start[i, j] + sum over k of a[i, k] * b[k, j]) * factor[i, j], for columns in whole vectors.
struct BlockProduct {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;  ///< At least 1.
  const float* a = nullptr;
  std::int64_t a_pitch = 0;
  std::int64_t a_step = 1;
  const float* b = nullptr;
  std::int64_t b_pitch = pitch;
  float* c = nullptr;
  std::int64_t c_pitch = pitch;
  const float* start = nullptr;  ///< By default, zeros.
  std::int64_t start_pitch = 0;
  const float* factor = nullptr;  ///< Laid out as `c`. By default, ones.
};

/// Does as many whole tiles as there are from `row` on, and returns the first row that is left.
template <int Rows, int Vectors>
HWY_NOINLINE std::int64_t multiply_tiles(const BlockProduct& given, std::int64_t row, std::int64_t column) {
  const BlockProduct product = given;  // A copy, which no store can change.
  for (; row + Rows <= product.rows; row += Rows) {
    Floats sums[Rows][Vectors];
    const float* a[Rows];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      a[r] = product.a + (row + r) * product.a_pitch;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] = splat(0);
    }
    if (product.start != nullptr) {
      const float* start = product.start + row * product.start_pitch + column;
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r, start += product.start_pitch) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[r][v] = load(start + v * lanes);
      }
    }

    const float* b = product.b + column;
    const float* const b_end = b + product.depth * product.b_pitch;
    std::int64_t at = 0;
    do {
      Floats right[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * lanes);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const Floats left = splat(a[r][at]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) partial::add_product(sums[r][v], left, right[v]);
      }
      at = partial::opaque(at + product.a_step);
      b += product.b_pitch;
    } while (b != b_end);

    if (product.factor != nullptr) {
      const float* factor = product.factor + row * product.c_pitch + column;
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r, factor += product.c_pitch) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Mul(sums[r][v], load(factor + v * lanes));
      }
    }
    float* c = product.c + row * product.c_pitch + column;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r, c += product.c_pitch) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) store(sums[r][v], c + v * lanes);
    }
  }
  return row;
}

template <int Vectors>
void multiply_columns(const BlockProduct& product, std::int64_t column, std::int64_t vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return multiply_columns<Vectors - 1>(product, column, vectors);
  }
  std::int64_t row = multiply_tiles<full_rows(Vectors), Vectors>(product, 0, column);
  if (product.rows - row >= 4) row = multiply_tiles<4, Vectors>(product, row, column);
  if (product.rows - row >= 2) row = multiply_tiles<2, Vectors>(product, row, column);
  if (row < product.rows) multiply_tiles<1, Vectors>(product, row, column);
}

inline void multiply(const BlockProduct& product) {
  for (std::int64_t column = 0; column < product.columns;) {
    // One vector alone makes a poor tile, so none is left over.
    const std::int64_t left = (product.columns - column) / lanes;
    const std::int64_t vectors =
        left == most_vectors + 1 ? most_vectors - 1 : std::min<std::int64_t>(left, most_vectors);
    multiply_columns<most_vectors>(product, column, vectors);
    column += vectors * lanes;
  }
}

/// to[j, i] = from[i, j].
inline void transpose(const float* from, std::int64_t from_pitch, std::int64_t rows, std::int64_t columns, float* to,
                      std::int64_t to_pitch) {
  std::int64_t whole_rows = 0;
  std::int64_t whole_columns = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> quad;
  whole_rows = rows / 4 * 4;
  whole_columns = columns / 4 * 4;
  for (std::int64_t i = 0; i < whole_rows; i += 4) {
    for (std::int64_t j = 0; j < whole_columns; j += 4) {
      const float* const source = from + i * from_pitch + j;
      const auto row0 = hn::LoadU(quad, source);
      const auto row1 = hn::LoadU(quad, source + from_pitch);
      const auto row2 = hn::LoadU(quad, source + 2 * from_pitch);
      const auto row3 = hn::LoadU(quad, source + 3 * from_pitch);
      const auto low_even = hn::InterleaveLower(quad, row0, row2);
      const auto low_odd = hn::InterleaveLower(quad, row1, row3);
      const auto high_even = hn::InterleaveUpper(quad, row0, row2);
      const auto high_odd = hn::InterleaveUpper(quad, row1, row3);
      float* const target = to + j * to_pitch + i;
      hn::StoreU(hn::InterleaveLower(quad, low_even, low_odd), quad, target);
      hn::StoreU(hn::InterleaveUpper(quad, low_even, low_odd), quad, target + to_pitch);
      hn::StoreU(hn::InterleaveLower(quad, high_even, high_odd), quad, target + 2 * to_pitch);
      hn::StoreU(hn::InterleaveUpper(quad, high_even, high_odd), quad, target + 3 * to_pitch);
    }
  }
#endif
  for (std::int64_t i = whole_columns == columns ? whole_rows : 0; i < rows; ++i) {
    for (std::int64_t j = i < whole_rows ? whole_columns : 0; j < columns; ++j) {
      to[j * to_pitch + i] = from[i * from_pitch + j];
    }
  }
}

/// Copies `count` floats times `factor`, and pads them with zeros to whole vectors.
HWY_INLINE void copy_padded(const float* from, std::int64_t count, float factor, float* to) {
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) store(hn::Mul(load(from + i), splat(factor)), to + i);
  if (i < count) store(hn::Mul(partial::FirstLanes(count - i).load(from + i), splat(factor)), to + i);
}

/// The reverse: it reads whole vectors, and writes `count` floats.
HWY_INLINE void copy_unpadded(const float* from, std::int64_t count, float factor, float* to) {
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) store(hn::Mul(load(from + i), splat(factor)), to + i);
  if (i < count) partial::FirstLanes(count - i).store(hn::Mul(load(from + i), splat(factor)), to + i);
}

HWY_INLINE void scale_column(const Block& block, std::int64_t column, Floats factor) {
  for (std::int64_t j = 0; j < block.rows; ++j)
    store(hn::Mul(load(block.row(j) + column), factor), block.row(j) + column);
}

HWY_INLINE Floats column_peak(const Block& block, std::int64_t column, Floats peak) {
  Floats peaks[4] = {peak, peak, peak, peak};
  std::int64_t j = 0;
  for (; j + 4 <= block.rows; j += 4) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) peaks[i] = hn::Max(load(block.row(j + i) + column), peaks[i]);
  }
  for (; j < block.rows; ++j) peaks[0] = hn::Max(load(block.row(j) + column), peaks[0]);
  return hn::Max(hn::Max(peaks[0], peaks[1]), hn::Max(peaks[2], peaks[3]));
}

/// Replaces each score of a vector of columns by 2^(score - peak), and returns their sum.
HWY_INLINE Floats exponentiate_column(const Block& block, std::int64_t column, Floats peak) {
  Floats sum = splat(0);
  float* score = block.data + column;
  std::int64_t left = block.rows;
  // Four at a time, because each is a long chain.
  for (; left >= 4; left -= 4, score += 4 * pitch) {
    Floats weights[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) weights[i] = exp2_of_negative(hn::Sub(load(score + i * pitch), peak));
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) store(weights[i], score + i * pitch);
    sum = hn::Add(sum, hn::Add(hn::Add(weights[0], weights[1]), hn::Add(weights[2], weights[3])));
  }
  for (; left > 0; --left, score += pitch) {
    const Floats weight = exp2_of_negative(hn::Sub(load(score), peak));
    store(weight, score);
    sum = hn::Add(sum, weight);
  }
  return sum;
}

/// Hides the scores of one row, but for the columns from `first` to `last`.
HWY_INLINE void hide_outside(float* row, std::int64_t columns, std::int64_t first, std::int64_t last) {
  for (std::int64_t column = 0; column < columns; column += lanes) {
    const Floats index = hn::Iota(simd::FloatTag(), static_cast<float>(column));
    const auto seen =
        hn::And(hn::Ge(index, splat(static_cast<float>(first))), hn::Le(index, splat(static_cast<float>(last))));
    store(hn::IfThenElse(seen, load(row + column), splat(-simd::infinity)), row + column);
  }
}

/// Hides score [j, i] where `mask[i * query_stride + j]` is 0. Moving four keys' bytes as one word transposes the mask.
inline void hide_masked(const Block& block, const std::uint8_t* mask, std::int64_t query_stride, std::int64_t queries) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::int64_t band = 32;
  HWY_ALIGN std::uint32_t words[band / 4][pitch] = {};
  for (std::int64_t first = 0; first < block.rows; first += band) {
    const std::int64_t rows = std::min(band, block.rows - first);
    for (std::int64_t i = 0; i < queries; ++i) {
      const std::uint8_t* const bytes = mask + i * query_stride + first;
      std::int64_t j = 0;
      for (; j + 4 <= rows; j += 4) std::memcpy(&words[j / 4][i], bytes + j, 4);
      if (j < rows) std::memcpy(&words[j / 4][i], bytes + j, static_cast<std::size_t>(rows - j));
    }
    for (std::int64_t j = 0; j < rows; ++j) {
      const Bits byte = simd::splat_bits(0xFFu << (j % 4 * 8));
      for (std::int64_t column = 0; column < block.columns; column += lanes) {
        const auto hidden =
            hn::Eq(hn::And(hn::Load(simd::BitsTag(), words[j / 4] + column), byte), simd::splat_bits(0));
        float* const score = block.row(first + j) + column;
        store(hn::IfThenElse(hn::RebindMask(simd::FloatTag(), hidden), splat(-simd::infinity), load(score)), score);
      }
    }
  }
}

/// `AttentionDropout::keeps_pair` for a vector of queries.
HWY_INLINE hn::Mask<simd::FloatTag> kept(const std::uint32_t* query_words, std::uint32_t key_word,
                                         std::uint32_t threshold) {
  return simd::keeps_draws(simd::scramble(hn::Xor(hn::LoadU(simd::BitsTag(), query_words), simd::splat_bits(key_word))),
                           threshold);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE::attention_blocks
HWY_AFTER_NAMESPACE();

#endif
