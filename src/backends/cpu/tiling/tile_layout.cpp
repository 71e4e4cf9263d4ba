// Lays out a group of tiled steps: which values live only in a tile, and where in a shard's memory.
#include <algorithm>
#include <unordered_map>

#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "backends/cpu/tiling/tile_group.hpp"
#include "graph/run/frame.hpp"

namespace tinyml::detail::cpu {
namespace {

/// In a shard's first tile, the term is the total.
void add_term(const KernelCall& call) {
  const OutputView& total = call.output();
  if (call.input().pointer != total.pointer)
    kernels::add_row(call.input().data<float>(), total.data<float>(), total.size());
}

class TileLayout {
 public:
  TileLayout(Plan& plan, const Tiling& tiling, FunctionRef<bool(std::size_t)> outlives)
      : plan_(plan), outlives_(outlives), group_(std::make_shared<TileGroup>(TileGroup{tiling})) {
    for (int shard = 0; shard < tiling.shards; ++shard)
      tiling.for_tiles(shard, [&](IndexRange rows) { group_->plans[rows.size()]; });
  }

  void add(const SplitStep& member) {
    const Plan::Step& whole = member.step;
    Plan::Step step{.op = whole.op, .parts = whole.parts};
    for (std::size_t i = 0; i < whole.inputs.size(); ++i) {
      if (!homes_.contains(whole.inputs[i].buffer)) add_outer(whole.inputs[i].buffer, false);
      step.inputs.push_back(place_in_tile(whole.inputs[i], member.axis_of_input(i)));
      largest().buffers[step.inputs.back().buffer].last_read_at = largest().steps.size();
    }
    Member& added = members_.emplace_back(Member{&whole, largest().steps.size()});
    std::vector<Plan::Step> additions;
    for (std::size_t i = 0; i < whole.outputs.size(); ++i)
      step.outputs.push_back(add_output(whole.outputs[i], member.axis_of_output(i), added, additions));

    const std::size_t scratch = add_buffer({.spec = {DType::uint8, {0}}});
    for (auto& [rows, tile] : group_->plans) {
      Plan::Step& own = tile.steps.emplace_back(step);
      SpecList specs;
      for (std::size_t i = 0; i < own.inputs.size(); ++i)
        specs.push_back(cut(own.inputs[i], member.axis_of_input(i), rows));
      for (std::size_t i = 0; i < own.outputs.size(); ++i) cut(own.outputs[i], member.axis_of_output(i), rows);
      own.kernel = plan_.backend->kernel_for(*own.op, specs, tile.workers);
      std::int64_t& most_scratch = largest().buffers[scratch].spec.shape[0];
      most_scratch = std::max(most_scratch, own.kernel.scratch_bytes);
      if (most_scratch > 0) own.scratch = scratch;
      // One layout serves all sizes of tile, so an output may take only the memory that each of their kernels allows.
      if (rows != group_->plans.begin()->first) own.kernel.overwrites &= added.overwrites;
      added.overwrites = own.kernel.overwrites;
      tile.steps.insert(tile.steps.end(), additions.begin(), additions.end());
    }
  }

  [[nodiscard]] Plan::Step finish() && {
    Plan& layout = largest();
    plan_memory(layout);
    group_->shard_bytes = layout.arena_bytes;
    for (const Member& member : members_) add_parts(member);
    assign_slots();
    for (auto& [rows, tile] : group_->plans) {
      std::vector<Plan::Step> steps = tile.steps;
      tile = layout;
      tile.steps = std::move(steps);
    }
    group_->tables_offset = reserve(Frame::table_bytes(layout, Frame::Views::for_each_step));
    const auto run = [group = group_.get()](const KernelCall& call, StepContext& context) {
      group->run(call, context.part_ticks);
    };
    outer_.kernel = {.name = "tiles",
                     .scratch_bytes = group_->tiling.shards * group_->shard_bytes,
                     .run = run,
                     .method = "in tiles"};
    outer_.state = group_;
    outer_.scratch = plan_.buffers.size();
    plan_.buffers.push_back({.spec = {DType::uint8, {outer_.kernel.scratch_bytes}}});
    return std::move(outer_);
  }

 private:
  /// Where a buffer of the plan is: in a buffer of the tile, or else among the inputs or outputs of the group.
  struct Home {
    std::size_t tile_buffer = no_index;
    bool is_output = false;
    std::size_t index = 0;
  };
  struct Member {
    const Plan::Step* whole;
    std::size_t step;  ///< In a tile's plan.
    std::int64_t output_bytes = 0;
    std::size_t sums = 0;
    std::int64_t total_bytes = 0;  ///< Of its sums, in one shard's memory.
    std::uint64_t overwrites = 0;
  };

  [[nodiscard]] Plan& largest() const { return group_->plans.rbegin()->second; }

  const TensorSpec& cut(Plan::Place& place, int axis, std::int64_t rows) const {
    if (axis != BatchSplit::whole) place.view.spec.shape[axis] = place.view.shape()[axis] / group_->tiling.batch * rows;
    return place.view.spec;
  }

  std::size_t add_buffer(const Plan::Buffer& buffer) {
    largest().buffers.push_back(buffer);
    return largest().buffers.size() - 1;
  }

  void add_outer(std::size_t buffer, bool is_output) {
    std::vector<Plan::Place>& places = is_output ? outer_.outputs : outer_.inputs;
    const TensorSpec& spec = plan_.buffers[buffer].spec;
    homes_.emplace(buffer, Home{no_index, is_output, places.size()});
    places.push_back({buffer, 0, {spec, contiguous_strides(spec.shape), nullptr}});
  }

  /// Each use of a buffer outside gets a slot of its own, since two steps may cut it differently. Until `assign_slots`,
  /// the `slot` of an operand or a sum holds its buffer.
  Plan::Place place_in_tile(Plan::Place place, int axis) {
    const Home& home = homes_.at(place.buffer);
    place.buffer = home.tile_buffer;
    if (place.buffer != no_index) return place;
    place.buffer = add_buffer({.kind = Plan::Buffer::Kind::input});
    const TensorView& view = place.view;
    const std::int64_t row =
        axis == BatchSplit::whole ? 0 : view.shape()[axis] / group_->tiling.batch * view.strides[axis];
    group_->operands.push_back({place.buffer, home.is_output, home.index, row * size_of(view.dtype())});
    return place;
  }

  Plan::Place add_output(const Plan::Place& place, int axis, Member& member, std::vector<Plan::Step>& additions) {
    if (axis != BatchSplit::whole && !outlives_(place.buffer)) {
      Plan::Place part = place;
      homes_.emplace(place.buffer, Home{add_buffer({.spec = cut(part, 0, group_->plans.rbegin()->first)})});
      return place_in_tile(place, axis);
    }
    member.output_bytes += place.view.spec.bytes();
    add_outer(place.buffer, true);
    if (axis != BatchSplit::whole) return place_in_tile(place, axis);

    // Nothing in the group reads a sum.
    const std::size_t added_at = member.step + ++member.sums;
    const Plan::Place term{add_buffer({.spec = place.view.spec, .last_read_at = added_at}), 0, place.view};
    const Plan::Place total{add_buffer({.kind = Plan::Buffer::Kind::input}), 0, place.view};
    const auto run = [](const KernelCall& call) { add_term(call); };
    additions.push_back({.kernel = {.name = "add_term", .run = run}, .inputs = {term}, .outputs = {total}});
    const std::int64_t bytes = group_->tiling.shards > 1 ? place.view.spec.bytes() : 0;
    group_->sums.push_back({outer_.outputs.size() - 1, term.buffer, total.buffer});
    member.total_bytes += bytes;
    return term;
  }

  std::int64_t reserve(std::int64_t bytes) {
    return std::exchange(group_->shard_bytes, group_->shard_bytes + aligned(bytes));
  }

  void assign_slots() {
    Plan& layout = largest();
    layout.slots = 1;
    const auto assign = [&](std::size_t& buffer) { buffer = layout.buffers[buffer].slot = layout.slots++; };
    for (TileGroup::Operand& operand : group_->operands) assign(operand.slot);
    for (TileGroup::Sum& sum : group_->sums) {
      Plan::Buffer& term = layout.buffers[sum.term_slot];
      sum.term_offset = std::exchange(term.arena_offset, 0);
      sum.total_offset = reserve(group_->tiling.shards > 1 ? term.spec.bytes() : 0);
      assign(sum.term_slot);
      assign(sum.total_slot);
    }
  }

  /// Each node keeps its own time and memory in a profile.
  void add_parts(const Member& member) {
    const Plan& layout = largest();
    const Plan::Step& step = layout.steps[member.step];
    std::int64_t bytes =
        member.total_bytes + (step.scratch == no_index ? 0 : layout.buffers[step.scratch].spec.bytes());
    for (const Plan::Place& output : step.outputs) {
      const Plan::Buffer& buffer = layout.buffers[output.buffer];
      if (buffer.kind == Plan::Buffer::Kind::arena && buffer.overwrites == no_index) bytes += buffer.spec.bytes();
    }
    group_->first_parts.push_back(outer_.parts.size());
    for (std::size_t i = 0; i + 1 < step.parts.size(); ++i) {
      const std::int64_t own = step.parts[i].scratch_bytes / plan_.workers.count();
      outer_.parts.push_back(
          {.node = step.parts[i].node, .scratch_bytes = own * group_->tiling.shards, .kernel = step.parts[i].kernel});
      bytes -= own;
    }
    // The steps that add its terms, which follow it, count as its own.
    group_->first_parts.resize(member.step + 1 + member.sums, outer_.parts.size());
    outer_.parts.push_back({member.whole->node, member.whole->prepares, bytes * group_->tiling.shards,
                            member.output_bytes, step.parts.empty() ? step.kernel.label() : step.parts.back().kernel});
  }

  Plan& plan_;
  FunctionRef<bool(std::size_t)> outlives_;
  std::shared_ptr<TileGroup> group_;
  std::vector<Member> members_;
  Plan::Step outer_;
  std::unordered_map<std::size_t, Home> homes_;
};

}  // namespace

Plan::Step make_tiled_step(Plan& plan, const std::vector<SplitStep>& steps, const Tiling& tiling,
                           FunctionRef<bool(std::size_t)> outlives) {
  TileLayout layout(plan, tiling, outlives);
  for (const SplitStep& step : steps) layout.add(step);
  return std::move(layout).finish();
}

}  // namespace tinyml::detail::cpu
