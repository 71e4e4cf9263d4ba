// Lays out a tiled region: which values live only in a tile, and where in a shard's memory.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "backends/cpu/tiling/convolution_chain.hpp"
#include "backends/cpu/tiling/tiled_region.hpp"

namespace tinyml::detail {
namespace {

class TileLayout {
 public:
  TileLayout(Plan& plan, const Tiling& tiling, FunctionRef<bool(std::size_t)> outlives)
      : plan_(plan), outlives_(outlives) {
    region_.tiling = tiling;
    for (int shard = 0; shard < tiling.shards; ++shard) {
      tiling.for_tiles(shard, [&](IndexRange rows) { tile_rows_.insert(rows.size()); });
    }
  }

  void add(const SplitStep& member) {
    TiledRegion::Member& added = region_.members.emplace_back(
        TiledRegion::Member{.op = member.step.op, .node = member.step.node, .prepares = member.step.prepares});
    Plan::Step step{.op = member.step.op, .tuned = true};
    for (std::size_t i = 0; i < member.step.inputs.size(); ++i) {
      const Plan::Place& place = member.step.inputs[i];
      if (!homes_.contains(place.buffer)) add_outer(place.buffer, Base::input, outer_.inputs);
      add_operand(place, member.axis_of_input(i), added.inputs, step.inputs);
      tile_.buffers[step.inputs.back().buffer].last_read_at = tile_.steps.size();
    }
    for (std::size_t i = 0; i < member.step.outputs.size(); ++i) add_output(member, i, added, step);

    std::int64_t scratch = 0;
    for (const std::int64_t rows : tile_rows_) {
      SpecList specs;
      for (const Operand& input : added.inputs) specs.push_back(spec_for(input, rows));
      scratch = std::max(scratch, step.op->scratch_bytes(specs, region_.tiling.member_workers));
    }
    if (scratch > 0) step.scratch = add_tile_buffer({DType::uint8, {scratch}});
    tile_.steps.push_back(std::move(step));
  }

  [[nodiscard]] Plan::Step finish() && {
    plan_memory(tile_);
    region_.shard_bytes = tile_.arena_bytes;
    std::size_t most_outputs = 0;
    for (std::size_t index = 0; index < tile_.steps.size(); ++index) {
      place_in_shard(region_.members[index], tile_.steps[index]);
      region_.most_inputs = std::max(region_.most_inputs, tile_.steps[index].inputs.size());
      most_outputs = std::max(most_outputs, tile_.steps[index].outputs.size());
    }
    list_inner_stages();
    region_.views_offset = reserve(
        static_cast<std::int64_t>(region_.most_inputs * sizeof(TensorView) + most_outputs * sizeof(OutputView)));
    for (const Plan::Place& output : outer_.outputs) region_.outputs.push_back(output.view.spec);
    plan_.buffers.push_back({.spec = {DType::uint8, {region_.tiling.shards * region_.shard_bytes}}});
    outer_.scratch = plan_.buffers.size() - 1;
    outer_.tuned = true;
    outer_.op = OpAdapter<TiledRegion>(std::move(region_)).clone();
    return std::move(outer_);
  }

 private:
  using Operand = TiledRegion::Operand;
  using Base = Operand::Base;

  /// Where a buffer of the plan is, for the region.
  struct Home {
    Base base;
    std::size_t index;
    std::size_t tile_buffer;
  };

  static TensorSpec spec_for(const Operand& operand, std::int64_t rows) {
    TensorSpec spec = operand.view.spec;
    if (operand.axis != BatchSplit::whole) spec.shape[operand.axis] *= rows;
    return spec;
  }

  std::size_t add_tile_buffer(const TensorSpec& spec) {
    tile_.buffers.push_back({.spec = spec});
    return tile_.buffers.size() - 1;
  }

  void add_outer(std::size_t buffer, Base base, std::vector<Plan::Place>& places) {
    const TensorSpec& spec = plan_.buffers[buffer].spec;
    homes_.emplace(buffer, Home{base, places.size(), tile_.buffers.size()});
    tile_.buffers.push_back({.kind = Plan::Buffer::Kind::input});
    places.push_back({buffer, 0, {spec, contiguous_strides(spec.shape), nullptr}});
  }

  void add_operand(const Plan::Place& place, int axis, std::vector<Operand>& operands,
                   std::vector<Plan::Place>& places) {
    const Home& home = homes_.at(place.buffer);
    Operand operand{home.base, home.index, place.byte_offset, 0, axis, place.view};
    if (axis != BatchSplit::whole) {
      const std::int64_t entries = operand.view.spec.shape[axis] /= region_.tiling.batch;
      if (home.base != Base::tile)
        operand.row_stride = entries * place.view.strides[axis] * size_of(place.view.dtype());
    }
    operands.push_back(operand);
    places.push_back(
        {home.tile_buffer, place.byte_offset, {spec_for(operand, *tile_rows_.rbegin()), place.view.strides, nullptr}});
  }

  void add_output(const SplitStep& member, std::size_t index, TiledRegion::Member& added, Plan::Step& step) {
    const Plan::Place& place = member.step.outputs[index];
    const int axis = member.axis_of_output(index);
    TensorSpec spec = place.view.spec;
    if (axis == BatchSplit::whole || outlives_(place.buffer)) {
      added.output_bytes += spec.bytes();
      add_outer(place.buffer, Base::output, outer_.outputs);
    } else {
      spec.shape[0] = spec.shape[0] / region_.tiling.batch * *tile_rows_.rbegin();
      homes_.emplace(place.buffer, Home{Base::tile, 0, add_tile_buffer(spec)});
    }
    if (axis == BatchSplit::whole) {
      // Nothing in the region reads a sum, so from here on the buffer can stand for its term.
      added.sums.push_back({index, homes_.at(place.buffer).index});
      homes_.at(place.buffer) = {Base::tile, 0, add_tile_buffer(spec)};
    }
    add_operand(place, axis, added.outputs, step.outputs);
  }

  std::int64_t reserve(std::int64_t bytes) {
    constexpr auto alignment = static_cast<std::int64_t>(memory_alignment);
    return std::exchange(region_.shard_bytes, region_.shard_bytes + (bytes + alignment - 1) / alignment * alignment);
  }

  void place_in_shard(TiledRegion::Member& member, const Plan::Step& step) {
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < step.inputs.size(); ++i)
      member.inputs[i].offset += tile_.buffers[step.inputs[i].buffer].arena_offset;
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      const Plan::Buffer& buffer = tile_.buffers[step.outputs[i].buffer];
      member.outputs[i].offset += buffer.arena_offset;
      if (member.outputs[i].base == Base::tile && buffer.overwrites == no_index) bytes += buffer.spec.bytes();
    }
    if (step.scratch != no_index) {
      member.scratch_offset = tile_.buffers[step.scratch].arena_offset;
      bytes += tile_.buffers[step.scratch].spec.bytes();
    }
    for (TiledRegion::Sum& sum : member.sums) {
      const std::int64_t total_bytes =
          region_.tiling.shards > 1 ? step.outputs[sum.member_output].view.spec.bytes() : 0;
      sum.total_offset = reserve(total_bytes);
      bytes += total_bytes;
    }
    member.tile_bytes = bytes * region_.tiling.shards;
  }

  /// Each convolution of a chain keeps its own time and memory in a profile.
  void list_inner_stages() {
    std::vector<TiledRegion::Member> members;
    for (TiledRegion::Member& member : region_.members) {
      const auto* const chain = member.op->as<ConvolutionChain>();
      for (std::size_t i = 0; chain != nullptr && i + 1 < chain->stages.size(); ++i) {
        const std::int64_t bytes =
            chain->kernel.output_bytes(i) * region_.tiling.shards * region_.tiling.member_workers.count();
        members.push_back(
            {.op = chain->stages[i].op, .node = chain->stages[i].node, .is_inner_stage = true, .tile_bytes = bytes});
        member.tile_bytes -= bytes;
      }
      members.push_back(std::move(member));
    }
    region_.members = std::move(members);
  }

  Plan& plan_;
  FunctionRef<bool(std::size_t)> outlives_;
  std::set<std::int64_t> tile_rows_;  ///< The sizes that tiles have.
  TiledRegion region_;
  Plan::Step outer_;
  Plan tile_;  ///< For the largest tile. Only its memory plan is used.
  std::unordered_map<std::size_t, Home> homes_;
};

}  // namespace

Plan::Step make_tiled_step(Plan& plan, const std::vector<SplitStep>& steps, const Tiling& tiling,
                           FunctionRef<bool(std::size_t)> outlives) {
  TileLayout layout(plan, tiling, outlives);
  for (const SplitStep& step : steps) layout.add(step);
  return std::move(layout).finish();
}

}  // namespace tinyml::detail
