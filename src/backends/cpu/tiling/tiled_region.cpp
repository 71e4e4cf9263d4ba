// Runs a tiled region.
#include "backends/cpu/tiling/tiled_region.hpp"

#include <algorithm>
#include <atomic>
#include <new>
#include <numeric>

#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "backends/cpu/tiling/convolution_chain.hpp"

namespace tinyml::detail {
namespace {

/// One shard's memory, and its work on a tile.
class RegionShard {
 public:
  RegionShard(const TiledRegion& region, const KernelCall& call, int shard)
      : region_(region), call_(call), shard_(shard), memory_(call.scratch + shard * region.shard_bytes) {}

  /// `first` tells whether it is this shard's first tile.
  void run_tile(IndexRange rows, bool first, std::chrono::nanoseconds* times) const {
    std::chrono::steady_clock::time_point last;
    if (times != nullptr) last = std::chrono::steady_clock::now();
    for (std::size_t index = 0; index < region_.members.size(); ++index) {
      const TiledRegion::Member& member = region_.members[index];
      if (member.is_inner_stage) continue;
      const KernelCall call = call_for(member, rows, first);
      if (times == nullptr) {
        member.op->run(call);
      } else {
        run_with_inner_times(*member.op, call, times + index);
      }
      if (!first) add_terms(member, call);
      if (times == nullptr) continue;
      const std::chrono::steady_clock::time_point now = std::chrono::steady_clock::now();
      times[index] += now - std::exchange(last, now);
    }
  }

  [[nodiscard]] float* total_of(const TiledRegion::Sum& sum) const {
    return shard_ == 0 ? call_.output(sum.region_output).data<float>()
                       : reinterpret_cast<float*>(memory_ + sum.total_offset);
  }

 private:
  using Operand = TiledRegion::Operand;

  [[nodiscard]] std::byte* address_of(const Operand& operand, std::int64_t row) const {
    const void* base = memory_;
    if (operand.base == Operand::Base::input) base = call_.input(operand.index).pointer;
    if (operand.base == Operand::Base::output) base = call_.output(operand.index).pointer;
    return static_cast<std::byte*>(const_cast<void*>(base)) + operand.offset + row * operand.row_stride;
  }

  /// Moves the time of a chain's inner stages from its own entry to theirs, which come just before it.
  static void run_with_inner_times(const Op& op, const KernelCall& call, std::chrono::nanoseconds* own) {
    const auto* const chain = op.as<ConvolutionChain>();
    if (chain == nullptr) return op.run(call);
    const std::span<std::chrono::nanoseconds> inner(own - (chain->stages.size() - 1), own);
    *own += std::accumulate(inner.begin(), inner.end(), std::chrono::nanoseconds());
    chain->run_timed(call, inner);
    *own -= std::accumulate(inner.begin(), inner.end(), std::chrono::nanoseconds());
  }

  [[nodiscard]] KernelCall call_for(const TiledRegion::Member& member, IndexRange rows, bool first) const {
    auto* const inputs = reinterpret_cast<TensorView*>(memory_ + region_.views_offset);
    auto* const outputs = reinterpret_cast<OutputView*>(inputs + region_.most_inputs);
    for (std::size_t i = 0; i < member.inputs.size(); ++i) {
      const Operand& operand = member.inputs[i];
      new (inputs + i) TensorView{operand.view.spec, operand.view.strides, address_of(operand, rows.begin)};
      if (operand.axis != BatchSplit::whole) inputs[i].spec.shape[operand.axis] *= rows.size();
    }
    for (std::size_t i = 0; i < member.outputs.size(); ++i) {
      const Operand& operand = member.outputs[i];
      new (outputs + i) OutputView{operand.view.spec, address_of(operand, rows.begin)};
      if (operand.axis != BatchSplit::whole) outputs[i].spec.shape[0] *= rows.size();
    }
    if (first) {
      for (const TiledRegion::Sum& sum : member.sums) outputs[sum.member_output].pointer = total_of(sum);
    }
    return {{inputs, member.inputs.size()},
            {outputs, member.outputs.size()},
            memory_ + member.scratch_offset,
            region_.tiling.member_workers};
  }

  void add_terms(const TiledRegion::Member& member, const KernelCall& call) const {
    for (const TiledRegion::Sum& sum : member.sums) {
      const OutputView& term = call.output(sum.member_output);
      kernels::add_row(term.data<float>(), total_of(sum), term.size());
    }
  }

  const TiledRegion& region_;
  const KernelCall& call_;
  int shard_;
  std::byte* memory_;
};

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

// Cores differ in speed, by design or because they are shared. A sum fixes who takes which tile, since the order of its
// terms shows in the result. So do few tiles, which the next step may still find in this core's cache.
bool TiledRegion::hands_out_tiles() const {
  constexpr std::int64_t least_tiles_per_shard = 4;
  return tiling.shards > 1 && tiling.batch >= least_tiles_per_shard * tiling.shards * tiling.most_rows &&
         std::ranges::all_of(members, [](const Member& member) { return member.sums.empty(); });
}

void TiledRegion::run_timed(const KernelCall& call, std::span<std::chrono::nanoseconds> times) const {
  const bool hands_out = hands_out_tiles();
  std::atomic<std::int64_t> claimed = 0;
  call.workers.run(tiling.shards, [&](int shard) {
    const RegionShard runner(*this, call, shard);
    std::chrono::nanoseconds* const own_times =
        times.empty() ? nullptr : &times[static_cast<std::size_t>(shard) * members.size()];
    bool first = true;
    const auto run_tile = [&](IndexRange rows) { runner.run_tile(rows, std::exchange(first, false), own_times); };
    hands_out ? tiling.for_unclaimed_tiles(claimed, run_tile) : tiling.for_tiles(shard, run_tile);
  });
  for (const Member& member : members) {
    for (const Sum& sum : member.sums) {
      const OutputView& output = call.output(sum.region_output);
      constexpr std::int64_t line_floats = 16;
      const auto add_other_shards = [&](IndexRange part) {
        for (int shard = 1; shard < tiling.shards; ++shard) {
          kernels::add_row(RegionShard(*this, call, shard).total_of(sum) + part.begin,
                           output.data<float>() + part.begin, part.size());
        }
      };
      call.workers.for_ranges(output.size(), 0.15 * (tiling.shards - 1), add_other_shards, line_floats);
    }
  }
}

}  // namespace tinyml::detail
