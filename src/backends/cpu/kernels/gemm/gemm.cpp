#include "backends/cpu/kernels/gemm/gemm.hpp"

#include <algorithm>

#include "backends/cpu/kernels/gemm/row_sweeps.hpp"

namespace tinyml::kernels {
namespace {

// A block of b is packed once and stays in the level-2 cache while bands of a's rows pass over it.
constexpr std::int64_t usual_block_depth = 256;
constexpr std::int64_t most_block_depth = 384;  // Up to here, one pass is better than two short ones.
constexpr std::int64_t most_block_floats = 48 * std::int64_t{1024};
constexpr std::int64_t band_rows = 3 * tile_row_multiple;
/// With no more rows than one tile, each element of b is read once, and packing it would only add work.
constexpr std::int64_t most_rows_unpacked = 8;

/// What is larger than this comes from beyond the level-2 cache, and is fetched ahead.
constexpr std::int64_t most_near_floats = 128 * std::int64_t{1024};

std::int64_t block_floats(const GemmSizes& sizes) {
  constexpr std::int64_t widest_vector = 16;
  return std::min(most_block_floats, std::min(sizes.depth, most_block_depth) * round_up(sizes.columns, widest_vector));
}

/// How the shards divide the result.
struct ShardGrid {
  int down = 1;
  int across = 1;
};

ShardGrid choose_grid(const Gemm& product, const Panels& panels, int shards) {
  // Beside its multiply-adds, a shard fetches or packs its part of b and fetches its part of a.
  const double rows_per_b_vector = product.b_is_packed ? 8 : 16;
  constexpr double vectors_per_a_row = 0.5;
  ShardGrid best;
  double least_cost = 0;
  for (int down = shards; down >= 1; --down) {
    const int across = static_cast<int>(std::min<std::int64_t>(shards / down, panels.count()));
    const auto rows = static_cast<double>(divide_up(product.sizes.rows, down));
    const double vectors = static_cast<double>(panels.vectors() * panels.start(divide_up(panels.count(), across))) /
                           static_cast<double>(panels.padded_columns());
    const double cost = (rows + rows_per_b_vector) * (vectors + vectors_per_a_row);
    if (down == shards || cost < least_cost) {
      least_cost = cost;
      best = {down, across};
    }
  }
  return best;
}

/// One shard's rows and panels.
class GemmShard {
 public:
  GemmShard(const Gemm& product, const Panels& panels, IndexRange rows, float* scratch)
      : product_(product), panels_(panels), rows_(rows), scratch_(scratch) {}

  void run(IndexRange chosen) const {
    const std::int64_t depth = product_.sizes.depth;
    if (product_.b_is_packed && rows_.size() <= most_rows_unpacked) return stream(chosen);
    const std::int64_t block_depth =
        depth <= most_block_depth ? depth : divide_up(depth, divide_up(depth, usual_block_depth));
    const std::int64_t most_panels =
        std::max<std::int64_t>(most_block_floats / (block_depth * panels_.padded_width(0)), 1);
    const std::int64_t block_panels = divide_up(chosen.size(), divide_up(chosen.size(), most_panels));
    const auto block_at = [&](std::int64_t panel, std::int64_t k) {
      return Block{{std::min(panel, chosen.end), std::min(panel + block_panels, chosen.end)},
                   {k, std::min(k + block_depth, depth)}};
    };
    for (Block block = block_at(chosen.begin, 0); block.panels.size() > 0;) {
      const Block next =
          block.depths.end < depth ? block_at(block.panels.begin, block.depths.end) : block_at(block.panels.end, 0);
      run_block(block.panels, block.depths, next);
      block = next;
    }
  }

 private:
  struct Block {
    IndexRange panels;
    IndexRange depths;
  };

  /// With so few rows, each panel of a packed b is read once from end to end, and there is nothing to block.
  void stream(IndexRange chosen) const {
    const GemmSizes& sizes = product_.sizes;
    PanelProduct part{.rows = rows_.size(),
                      .depth = sizes.depth,
                      .a = product_.a.from(rows_.begin, 0).data,
                      .a_rows = {.stride = product_.a.row_stride},
                      .a_step = product_.a.column_stride,
                      .c_rows = {.stride = sizes.columns},
                      .epilogue = product_.epilogue};
    std::int64_t offset = rows_.begin * sizes.columns + panels_.start(chosen.begin);
    part.epilogue.advance(offset, panels_.start(chosen.begin));
    for (std::int64_t panel = chosen.begin; panel < chosen.end; ++panel) {
      part.columns = panels_.width(panel);
      part.b = packed_ahead(panel, 0);
      part.b_step = panels_.padded_width(panel);
      part.c = product_.c + offset;
      multiply_panel(part);
      offset += part.columns;
      part.epilogue.advance(part.columns, part.columns);
    }
  }

  void run_block(IndexRange block, IndexRange depths, const Block& next) const {
    const GemmSizes& sizes = product_.sizes;
    // The panels from `packed.begin` on are copied to scratch. Of a b that is read in place, only a ragged one is.
    IndexRange packed = block;
    if (product_.b_is_packed || (rows_.size() <= most_rows_unpacked && product_.b.column_stride == 1)) {
      const bool ragged = !product_.b_is_packed && panels_.start(block.end) > sizes.columns;
      packed.begin = ragged ? block.end - 1 : block.end;
    }
    if (packed.size() > 0) pack_panels(product_.b.from(depths.begin, 0), depths.size(), panels_, packed, scratch_);

    const Epilogue epilogue = product_.epilogue.for_pass(depths.begin == 0, depths.end == sizes.depth, product_.c);
    const auto bands = static_cast<int>(divide_up(rows_.size(), band_rows));
    PrefetchQueue ahead;
    for (int index = 0; index < bands; ++index) {
      const IndexRange band = band_at(index, bands);
      const Matrix a = product_.a.from(band.begin, depths.begin);
      ahead.clear();
      const std::int64_t lines = queue_next_b(next, index, bands, ahead) +
                                 (index + 1 < bands ? queue_addend(band_at(index + 1, bands), block, ahead)
                                                    : queue_addend(band_at(0, bands), next.panels, ahead));
      // A tile has about four rows, and a core waits on 16 lines or so at most.
      const std::int64_t tile_lines =
          std::min<std::int64_t>(divide_up(4 * lines, band.size() * block.size()), depths.size() / 8);
      for (std::int64_t panel = block.begin; panel < block.end; ++panel) {
        const std::int64_t column = panels_.start(panel);
        const std::int64_t offset = band.begin * sizes.columns + column;
        PanelProduct part{.rows = band.size(),
                          .columns = panels_.width(panel),
                          .depth = depths.size(),
                          .a = a.data,
                          .a_rows = {.stride = a.row_stride},
                          .a_step = a.column_stride,
                          .b_step = panels_.padded_width(panel),
                          .c = product_.c + offset,
                          .c_rows = {.stride = sizes.columns},
                          .epilogue = epilogue.from(offset, column),
                          .ahead = tile_lines > 0 ? &ahead : nullptr,
                          .ahead_lines = tile_lines};
        if (panel >= packed.begin) {
          part.b = scratch_ + (column - panels_.start(packed.begin)) * depths.size();
        } else if (product_.b_is_packed) {
          part.b = packed_ahead(panel, depths.begin);
          if (index == 0)
            part.prefetch = panel + 1 < block.end ? packed_ahead(panel + 1, depths.begin)
                                                  : packed_ahead(next.panels.begin, next.depths.begin);
        } else {
          part.b = product_.b.from(depths.begin, column).data;
          part.b_step = product_.b.row_stride;
        }
        multiply_panel(part);
      }
    }
  }

  [[nodiscard]] const float* packed_ahead(std::int64_t panel, std::int64_t k) const {
    return product_.b.data + panels_.start(panel) * product_.sizes.depth + k * panels_.padded_width(panel);
  }

  /// Bands are nearly equal, and are whole tiles but for the last.
  [[nodiscard]] IndexRange band_at(int index, int bands) const {
    const IndexRange band = detail::shard_range(rows_.size(), index, bands, tile_row_multiple);
    return {rows_.begin + band.begin, rows_.begin + band.end};
  }

  [[nodiscard]] std::int64_t width_of(IndexRange chosen) const {
    return std::min(panels_.start(chosen.end), product_.sizes.columns) - panels_.start(chosen.begin);
  }

  /// Queues one band's share of the block that is packed next. These two return the number of cache lines.
  std::int64_t queue_next_b(const Block& next, int index, int bands, PrefetchQueue& ahead) const {
    const GemmSizes& sizes = product_.sizes;
    if (product_.b_is_packed || next.panels.size() == 0 || sizes.depth * sizes.columns <= most_near_floats) return 0;
    const bool by_rows = product_.b.column_stride == 1;
    const Matrix start = product_.b.from(next.depths.begin, panels_.start(next.panels.begin));
    const Matrix runs = by_rows ? start : start.transposed();
    if (runs.column_stride != 1) return 0;
    const IndexRange share = detail::shard_range(by_rows ? next.depths.size() : width_of(next.panels), index, bands);
    return ahead.add(runs.from(share.begin, 0).data, share.size(), by_rows ? width_of(next.panels) : next.depths.size(),
                     runs.row_stride);
  }

  /// Where the rows of a block lie far apart, the processor does not guess the next.
  std::int64_t queue_addend(IndexRange band, IndexRange chosen, PrefetchQueue& ahead) const {
    const GemmSizes& sizes = product_.sizes;
    const float* const addend = product_.epilogue.addend;
    if (addend == nullptr || chosen.size() == 0 || chosen.size() == panels_.count() ||
        rows_.size() * sizes.columns <= most_near_floats)
      return 0;
    return ahead.add(addend + band.begin * sizes.columns + panels_.start(chosen.begin), band.size(), width_of(chosen),
                     sizes.columns);
  }

  const Gemm& product_;
  const Panels& panels_;
  IndexRange rows_;
  float* scratch_;
};

void multiply_by_column(const Gemm& product, Workers workers) {
  const GemmSizes& sizes = product.sizes;
  workers.for_ranges(sizes.rows, 4 + 0.03 * static_cast<double>(sizes.depth), [&](IndexRange rows) {
    dot_rows(product.a.from(rows.begin, 0).data, product.a.row_stride, rows.size(), product.b.data, sizes.depth,
             product.c + rows.begin, product.epilogue.from(rows.begin, 0));
  });
}

/// Whether the transposed product, one row times a matrix, fills its vectors where this one would use one lane.
bool is_better_transposed(const Gemm& product) {
  return product.sizes.columns == 1 && product.sizes.rows > 1 && !product.b_is_packed && product.a.row_stride == 1 &&
         product.epilogue.bias == nullptr;
}

}  // namespace

double gemm_nanoseconds(const GemmSizes& sizes) {
  // The extra rows stand for reading b, and the extra depth for writing c.
  return TileShape::nanoseconds(static_cast<double>(sizes.rows + 3) * static_cast<double>(sizes.depth + 4) *
                                static_cast<double>(divide_up(sizes.columns, tile_shape().lanes)));
}

std::int64_t gemm_scratch_floats(const GemmSizes& sizes, Workers workers) {
  const std::int64_t transposed = sizes.columns == 1 ? block_floats({1, sizes.depth, sizes.rows}) : 0;
  return workers.count() * std::max(block_floats(sizes), transposed);
}

void gemm(const Gemm& product, float* scratch, Workers workers) {
  const GemmSizes& sizes = product.sizes;
  if (sizes.depth == 0) {
    for (std::int64_t i = 0; i < sizes.rows * sizes.columns; ++i)
      product.c[i] = product.epilogue.apply(0, i, i % sizes.columns);
    return;
  }
  if (sizes.columns == 1 && !product.b_is_packed && product.a.column_stride == 1 && product.b.row_stride == 1) {
    return multiply_by_column(product, workers);
  }
  if (is_better_transposed(product)) {
    return gemm({{1, sizes.depth, sizes.rows},
                 product.b.transposed(),
                 product.a.transposed(),
                 false,
                 product.c,
                 product.epilogue},
                scratch, workers);
  }

  const Panels panels(sizes.columns, tile_shape());
  const int shards = workers.shards_for(gemm_nanoseconds(sizes), sizes.rows * panels.count());
  const ShardGrid grid = shards == 1 ? ShardGrid{} : choose_grid(product, panels, shards);
  workers.run(grid.down * grid.across, [&](int shard) {
    const IndexRange rows = detail::shard_range(sizes.rows, shard / grid.across, grid.down);
    const IndexRange chosen = detail::shard_range(panels.count(), shard % grid.across, grid.across);
    if (rows.size() == 0 || chosen.size() == 0) return;
    GemmShard(product, panels, rows, product.b_is_packed ? nullptr : scratch + shard * block_floats(sizes)).run(chosen);
  });
}

}  // namespace tinyml::kernels
