// The register-tiled product that matrix products and convolutions, with their gradients, all reduce to.
#pragma once
#include <algorithm>
#include <cstdint>

#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "backends/cpu/kernels/simd/prefetch_queue.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

[[nodiscard]] constexpr std::int64_t divide_up(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit;
}
[[nodiscard]] constexpr std::int64_t round_up(std::int64_t count, std::int64_t unit) {
  return divide_up(count, unit) * unit;
}

/// Every tile height divides this, so rows are best cut at its multiples.
inline constexpr std::int64_t tile_row_multiple = 24;

/// The active instruction set's tiles.
struct TileShape {
  std::int64_t lanes;
  std::int64_t most_vectors;  ///< Across one tile.

  /// About how long one core takes for this many multiply-adds of whole vectors.
  [[nodiscard]] static double nanoseconds(double vector_multiply_adds) { return 0.22 * vector_multiply_adds; }
  /// What a row of so many vectors costs, in vectors: a tile that is only one wide waits for its loads.
  [[nodiscard]] static double work_across(std::int64_t vectors) { return std::max(static_cast<double>(vectors), 1.3); }
};
[[nodiscard]] TileShape tile_shape();

/// Cuts columns into panels of nearly equal width, each one tile across.
class Panels {
 public:
  Panels(std::int64_t columns, const TileShape& tile)
      : columns_(columns),
        lanes_(tile.lanes),
        vectors_(divide_up(columns, tile.lanes)),
        count_(divide_up(vectors_, tile.most_vectors)),
        narrow_vectors_(count_ == 0 ? 0 : vectors_ / count_),
        wide_count_(vectors_ - narrow_vectors_ * count_) {}

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t vectors() const { return vectors_; }
  [[nodiscard]] std::int64_t padded_columns() const { return vectors_ * lanes_; }
  /// The first column of a panel; for `count()`, `padded_columns()`.
  [[nodiscard]] std::int64_t start(std::int64_t panel) const {
    return (panel * narrow_vectors_ + std::min(panel, wide_count_)) * lanes_;
  }
  /// In whole vectors.
  [[nodiscard]] std::int64_t padded_width(std::int64_t panel) const { return start(panel + 1) - start(panel); }
  [[nodiscard]] std::int64_t width(std::int64_t panel) const {
    return std::min(start(panel + 1), columns_) - start(panel);
  }

 private:
  std::int64_t columns_;
  std::int64_t lanes_;
  std::int64_t vectors_;
  std::int64_t count_;
  std::int64_t narrow_vectors_;
  std::int64_t wide_count_;
};

/// Element offsets, from a table if there is one and otherwise evenly spaced.
struct Offsets {
  const std::int64_t* table = nullptr;
  std::int64_t stride = 0;

  [[nodiscard]] std::int64_t operator[](std::int64_t i) const { return table != nullptr ? table[i] : i * stride; }
};

/// c[c_rows[i] + j] = epilogue(sum over s and k of a[a_rows[i] + a_segments[s] + k * a_step] * b[(s * depth + k) *
/// b_step + j]). The tables let `a` be the patches of an image without a copy. Rows are finished in order, so with `c`
/// as the addend they may overlap.
struct PanelProduct {
  std::int64_t rows = 0;
  std::int64_t columns = 0;  ///< At most one tile across.
  std::int64_t segments = 1;
  std::int64_t depth = 0;  ///< At least 1.
  const float* a = nullptr;
  Offsets a_rows{};
  Offsets a_segments{};
  std::int64_t a_step = 1;
  const float* b = nullptr;  ///< Each row must be readable to a whole number of vectors.
  std::int64_t b_step = 0;
  float* c = nullptr;
  Offsets c_rows{};
  Epilogue epilogue{};
  /// Memory that a later call will need: `prefetch_step` bytes of it are fetched for each tile and each k.
  const void* prefetch = nullptr;
  /// The same for memory with gaps: `ahead_lines` cache lines of it are fetched for each tile.
  PrefetchQueue* ahead = nullptr;
  std::int64_t ahead_lines = 0;
};
inline constexpr std::int64_t prefetch_step = 16;

void multiply_panel(const PanelProduct& product);

}  // namespace tinyml::kernels
