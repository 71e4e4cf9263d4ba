#include "backends/cpu/tiling/tile_group.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "backends/cpu/kernels/conv/conv_chain.hpp"
#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "graph/run/frame.hpp"
#include "platform/clock.hpp"
#include "runtime/machine_model.hpp"

namespace tinyml::detail::cpu {
namespace {

float* total_of(const TileGroup& group, const KernelCall& call, int shard, const TileGroup::Sum& sum) {
  if (shard == 0) return call.output(sum.output).data<float>();
  return reinterpret_cast<float*>(call.scratch + shard * group.shard_bytes + sum.total_offset);
}

/// The frame of one tile. `first` tells whether it is the shard's first.
Frame frame_for_tile(const TileGroup& group, const KernelCall& call, int shard, IndexRange rows, bool first) {
  std::byte* const memory = call.scratch + shard * group.shard_bytes;
  const Frame frame(group.plans.at(rows.size()), Frame::Views::for_each_step, memory, memory + group.tables_offset);
  for (const TileGroup::Operand& operand : group.operands) {
    const void* const whole =
        operand.is_output ? call.output(operand.index).pointer : call.input(operand.index).pointer;
    frame.set_slot(operand.slot, static_cast<const std::byte*>(whole) + rows.begin * operand.row_bytes);
  }
  for (const TileGroup::Sum& sum : group.sums) {
    frame.set_slot(sum.total_slot, total_of(group, call, shard, sum));
    frame.set_slot(sum.term_slot, first ? frame.slot(sum.total_slot) : memory + sum.term_offset);
  }
  return frame;
}

/// Adds the times of its steps, as those of so many `tiles`.
void run_timed_tile(const TileGroup& group, const Frame& frame, StepContext& context, std::uint64_t* ticks,
                    std::uint64_t tiles) {
  const std::size_t* first_part = group.first_parts.data();
  std::uint64_t latest = read_ticks();
  frame.run_each(context, [&](const Plan::Step& step, const auto& run) {
    std::array<std::uint64_t, kernels::ConvChain::most_stages> stages{};
    context.part_ticks = std::span(stages).first(step.parts.size());
    run();
    context.part_ticks = {};
    const std::uint64_t now = std::max(read_ticks(), latest);
    const std::span<std::uint64_t> own = std::span(stages).first(std::max<std::size_t>(step.parts.size(), 1));
    scale_parts(own, now - std::exchange(latest, now));
    std::uint64_t* part = ticks + *first_part++;
    for (const std::uint64_t each : own) *part++ += each * tiles;
  });
}

/// Whether each tile goes to the shard that is free first, which helps where cores differ in speed. A sum rules that
/// out, since the order of its terms shows in the result. With few tiles, it is better that each core finds its own
/// rows in its cache in the next step.
bool hands_out_tiles(const TileGroup& group) {
  constexpr std::int64_t least_tiles_per_shard = 4;
  const Tiling& tiling = group.tiling;
  return tiling.shards > 1 && tiling.batch >= least_tiles_per_shard * tiling.shards * tiling.most_rows &&
         group.sums.empty();
}

}  // namespace

int SplitStep::axis_of_output(std::size_t index) const {
  return std::ranges::count(split.summed_outputs, index) == 0 ? 0 : BatchSplit::whole;
}

void Tiling::for_tiles(int shard, FunctionRef<void(IndexRange)> visit) const {
  const IndexRange share = shard_range(batch, shard, shards);
  const std::int64_t tiles = (share.size() + most_rows - 1) / most_rows;
  for (std::int64_t tile = 0; tile < tiles; ++tile) {
    visit({share.begin + share.size() * tile / tiles, share.begin + share.size() * (tile + 1) / tiles});
  }
}

void Tiling::for_unclaimed_tiles(std::atomic<std::int64_t>& claimed, FunctionRef<void(IndexRange)> visit) const {
  std::int64_t position = 0;
  std::int64_t own = claimed.fetch_add(1, std::memory_order_relaxed);
  for (int shard = 0; shard < shards; ++shard) {
    for_tiles(shard, [&](IndexRange rows) {
      if (position++ != own) return;
      visit(rows);
      own = claimed.fetch_add(1, std::memory_order_relaxed);
    });
  }
}

void TileGroup::run(const KernelCall& call, std::span<std::uint64_t> part_ticks) const {
  // The first shard, which is a Runner's only one, needs no memory for its times. The others get cache lines apart.
  constexpr std::size_t line_words = 8;
  const std::size_t stride = part_ticks.empty() ? 0 : part_ticks.size() + line_words;
  PooledVector<std::uint64_t> other_ticks(stride * static_cast<std::size_t>(tiling.shards - 1));
  std::atomic<std::int64_t> claimed = 0;
  call.workers.run(tiling.shards, [&](int shard) {
    StepContext context;
    std::uint64_t done = 0;
    const auto run_tile = [&](IndexRange rows) {
      // The tiles do the same work, so after the first few, one stands for several.
      constexpr std::uint64_t sample = 4;
      const std::uint64_t tile = done++;
      const Frame frame = frame_for_tile(*this, call, shard, rows, tile == 0);
      if (part_ticks.empty() || (tile >= sample && tile % sample != 0)) return frame.run(context);
      run_timed_tile(*this, frame, context,
                     shard == 0 ? part_ticks.data() : &other_ticks[static_cast<std::size_t>(shard - 1) * stride],
                     tile < sample ? 1 : sample);
    };
    hands_out_tiles(*this) ? tiling.for_unclaimed_tiles(claimed, run_tile) : tiling.for_tiles(shard, run_tile);
  });
  for (std::size_t first = 0; first < other_ticks.size(); first += stride) {
    for (std::size_t part = 0; part < part_ticks.size(); ++part) part_ticks[part] += other_ticks[first + part];
  }

  for (const Sum& sum : sums) {
    const OutputView& output = call.output(sum.output);
    constexpr std::int64_t line_floats = 16;
    const auto add_other_shards = [&](IndexRange part) {
      for (int shard = 1; shard < tiling.shards; ++shard)
        kernels::add_row(total_of(*this, call, shard, sum) + part.begin, output.data<float>() + part.begin,
                         part.size());
    };
    call.workers.for_ranges(output.size(), machine::sum_nanoseconds * (tiling.shards - 1), add_other_shards,
                            line_floats);
  }
}

}  // namespace tinyml::detail::cpu
