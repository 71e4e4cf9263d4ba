// A step of a plan that takes the batch through many ops a tile at a time, so that the values between them stay in the
// cache and the threads meet only at its end.
#pragma once
#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/plan/plan.hpp"

namespace tinyml::detail {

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
  Workers member_workers{};  ///< More than one only if there is one shard.

  void for_tiles(int shard, FunctionRef<void(IndexRange rows)> visit) const;
  /// The tiles of all shards, less those that other callers with the same counter take first. It starts at 0.
  void for_unclaimed_tiles(std::atomic<std::int64_t>& claimed, FunctionRef<void(IndexRange rows)> visit) const;
};

struct TiledRegion {
  static constexpr std::string_view name = "TiledRegion";

  struct Operand {
    enum class Base : std::uint8_t { input, output, tile };

    Base base = Base::tile;
    std::size_t index = 0;        ///< Among the region's inputs or outputs.
    std::int64_t offset = 0;      ///< In bytes, as is `row_stride`.
    std::int64_t row_stride = 0;  ///< From one row of the batch to the next; 0 in the tile's own memory.
    int axis = BatchSplit::whole;
    TensorView view{};  ///< Of one row of the batch, if the operand is cut.
  };

  /// A summed output. A shard's first tile writes its total, and later ones write a term to add to it.
  struct Sum {
    std::size_t member_output = 0;
    std::size_t region_output = 0;
    std::int64_t total_offset = 0;  ///< In the shard's memory; the first shard uses the output itself.
  };

  struct Member {
    std::shared_ptr<const Op> op{};
    std::vector<Operand> inputs{};
    std::vector<Operand> outputs{};
    std::vector<Sum> sums{};
    std::int64_t scratch_offset = 0;
    std::size_t node = no_index;  ///< As in `Plan::Step`, and so is `prepares`.
    bool prepares = false;
    bool is_inner_stage = false;    ///< Of the next chain of convolutions, which runs it and tells its time.
    std::int64_t tile_bytes = 0;    ///< What it takes of the shards' memory, all together.
    std::int64_t output_bytes = 0;  ///< What it takes of the region's outputs.
  };

  Tiling tiling{};
  std::vector<Member> members{};
  SpecList outputs{};
  std::int64_t views_offset = 0;  ///< Of room for one member's views, in a shard's memory.
  std::size_t most_inputs = 0;
  std::int64_t shard_bytes = 0;

  [[nodiscard]] SpecList infer(SpecSpan /*inputs*/) const { return outputs; }
  void reference(const KernelCall& call) const { run(call); }
  void run(const KernelCall& call) const { run_timed(call, {}); }
  /// Whether each tile goes to the shard that is free first.
  [[nodiscard]] bool hands_out_tiles() const;
  /// Unless `times` is empty, adds to it the time that each shard spends in each member: [shards, members].
  void run_timed(const KernelCall& call, std::span<std::chrono::nanoseconds> times) const;
};

/// The one step that does the work of `steps`. `outlives` tells whether a buffer is needed after them.
[[nodiscard]] Plan::Step make_tiled_step(Plan& plan, const std::vector<SplitStep>& steps, const Tiling& tiling,
                                         FunctionRef<bool(std::size_t buffer)> outlives);

}  // namespace tinyml::detail
