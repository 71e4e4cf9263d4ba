// A step of a plan that takes the batch through many ops a tile at a time, so that the values between them stay in the
// cache and the threads meet only at its end.
#pragma once
#include <atomic>
#include <cstdint>
#include <map>
#include <vector>

#include "graph/plan/plan.hpp"

namespace tinyml::detail::cpu {

/// A step of the plan, and where it is cut.
struct SplitStep {
  Plan::Step step;
  BatchSplit split;

  [[nodiscard]] int axis_of_input(std::size_t index) const {
    return index < split.input_axes.size() ? split.input_axes[index] : BatchSplit::whole;
  }
  [[nodiscard]] int axis_of_output(std::size_t index) const;
};

/// Each shard takes an equal share of the batch, in nearly equal tiles.
struct Tiling {
  std::int64_t batch = 1;
  std::int64_t most_rows = 1;  ///< In a tile.
  int shards = 1;

  void for_tiles(int shard, FunctionRef<void(IndexRange rows)> visit) const;
  /// The tiles of all shards, less those that other callers with the same counter take first. It starts at 0.
  void for_unclaimed_tiles(std::atomic<std::int64_t>& claimed, FunctionRef<void(IndexRange rows)> visit) const;
};

struct TileGroup {
  /// Where a slot of the tiles' plans points: into an input or output of the group, at the tile's first row.
  struct Operand {
    std::size_t slot = 0;
    bool is_output = false;
    std::size_t index = 0;
    std::int64_t row_bytes = 0;  ///< From one row of the batch to the next; 0 if the operand is not cut.
  };

  /// A summed output. A shard's first tile writes its total, and later ones write a term, which a step then adds to it.
  struct Sum {
    std::size_t output = 0;
    std::size_t term_slot = 0;
    std::size_t total_slot = 0;
    std::int64_t term_offset = 0;   ///< In the shard's memory.
    std::int64_t total_offset = 0;  ///< Likewise; the first shard uses the output itself.
  };

  Tiling tiling{};
  std::map<std::int64_t, Plan> plans{};  ///< For each number of rows that a tile has. They lay out memory alike.
  std::vector<Operand> operands{};
  std::vector<Sum> sums{};
  std::vector<std::size_t> first_parts{};  ///< For each step of a tile, its first part among those of the group.
  std::int64_t tables_offset = 0;          ///< Of the frame, in a shard's memory.
  std::int64_t shard_bytes = 0;

  void run(const KernelCall& call, std::span<std::uint64_t> part_ticks) const;
};

/// The first size of the first input that has one, or else 1.
[[nodiscard]] std::int64_t batch_size_of(const Plan& plan);

/// Joins the steps that can take the batch a tile at a time, which reorders them.
void tile_batches(Plan& plan);

/// The one step that does the work of `steps`. `outlives` tells whether a buffer is needed after them.
[[nodiscard]] Plan::Step make_tiled_step(Plan& plan, const std::vector<SplitStep>& steps, const Tiling& tiling,
                                         FunctionRef<bool(std::size_t buffer)> outlives);

}  // namespace tinyml::detail::cpu
