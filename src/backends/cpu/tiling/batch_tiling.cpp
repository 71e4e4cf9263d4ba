// Finds the steps of a plan that can take the batch a tile at a time, and joins them into groups.
//
// Each step gets the earliest stage that its inputs allow. Odd stages are groups, and the even ones between them hold
// the steps that need the whole batch. A value passes between two steps of a group only if both cut it the same way.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "backends/cpu/tiling/tile_group.hpp"
#include "graph/axes/batch_splits.hpp"
#include "platform/processors.hpp"
#include "runtime/machine_model.hpp"

namespace tinyml::detail::cpu {
namespace {

constexpr std::size_t last_stage = std::numeric_limits<std::size_t>::max() - 1;

/// The rows that a tile should have, for one step or for all of a group.
struct TileNeeds {
  std::int64_t least_rows = 1;  ///< With fewer, too much time goes into fetching the weights again for each tile.
  double row_bytes = 0;         ///< The most that one step reads and writes for one row.
  double nanoseconds = 0;       ///< For the whole batch, on one core.

  [[nodiscard]] TileNeeds with(const TileNeeds& other) const {
    return {std::max(least_rows, other.least_rows), std::max(row_bytes, other.row_bytes),
            nanoseconds + other.nanoseconds};
  }
};

/// Whether each row of the batch at `place` lies in that row's own share of the buffer.
bool cuts_by_rows(const Plan::Place& place, int axis, const TensorSpec& buffer, std::int64_t batch) {
  const Shape row_shape = place.view.shape().with(axis, place.view.shape()[axis] / batch);
  const std::int64_t row = buffer.size() / batch;
  std::int64_t first = place.byte_offset / size_of(buffer.dtype);
  std::int64_t last = first;
  for (int i = 0; i < row_shape.rank(); ++i) {
    const std::int64_t reach = (row_shape[i] - 1) * place.view.strides[i];
    (reach < 0 ? first : last) += reach;
  }
  return row_shape[axis] * place.view.strides[axis] == row && first >= 0 && last < row;
}

class BatchTiler {
 public:
  BatchTiler(Plan& plan, std::int64_t batch) : plan_(plan), batch_(batch), values_(plan.buffers.size()) {
    for (std::size_t index = 0; index < values_.size(); ++index) {
      values_[index].from_batch = plan.buffers[index].kind == Plan::Buffer::Kind::input;
    }
    for (const Plan::Assignment& assignment : plan.assignments) values_[assignment.value.buffer].assigned = true;
    for (const Plan::Step& step : plan.steps) {
      for (const Plan::Place& input : step.inputs) values_[input.buffer].is_read = true;
    }
  }

  void run() {
    for (const Plan::Step& step : plan_.steps) place(step);
    if (std::ranges::none_of(stages_, [&](const auto& entry) { return tiling_of(entry.second).has_value(); })) return;
    plan_.steps.clear();
    for (auto& [number, stage] : stages_) {
      if (const std::optional<Tiling> tiling = tiling_of(stage)) {
        const auto outlives = [&, now = number](std::size_t buffer) {
          return plan_.buffers[buffer].kind == Plan::Buffer::Kind::result || values_[buffer].last_stage_read > now;
        };
        plan_.steps.push_back(make_tiled_step(plan_, stage.steps, *tiling, outlives));
      } else {
        for (SplitStep& member : stage.steps) plan_.steps.push_back(std::move(member.step));
      }
    }
  }

 private:
  struct Value {
    std::size_t stage = 0;
    std::size_t last_stage_read = 0;
    bool cut = false;  ///< A group writes it tile by tile.
    bool from_batch = false;
    bool assigned = false;
    bool is_read = false;
  };

  struct Stage {
    std::vector<SplitStep> steps;
    TileNeeds needs;
  };

  [[nodiscard]] std::int64_t shard_rows() const { return (batch_ + plan_.workers.count() - 1) / plan_.workers.count(); }
  [[nodiscard]] bool is_cuttable(const TensorView& view, int axis) const {
    return axis >= 0 && axis < view.spec.rank() && view.size() > 0 && view.shape()[axis] % batch_ == 0;
  }

  [[nodiscard]] bool can_split(const SplitStep& member) const {
    bool cuts_the_batch = false;
    for (std::size_t i = 0; i < member.step.inputs.size(); ++i) {
      const int axis = member.axis_of_input(i);
      if (axis == BatchSplit::whole) continue;
      if (!is_cuttable(member.step.inputs[i].view, axis)) return false;
      // A part of any later axis has gaps.
      if (axis != 0 && !member.step.kernel.strided_inputs) return false;
      cuts_the_batch = cuts_the_batch || values_[member.step.inputs[i].buffer].from_batch;
    }
    for (std::size_t i = 0; i < member.step.outputs.size(); ++i) {
      const Plan::Place& output = member.step.outputs[i];
      const bool summed = member.axis_of_output(i) == BatchSplit::whole;
      if (values_[output.buffer].assigned ||
          !(summed ? output.view.dtype() == DType::float32 : is_cuttable(output.view, 0)))
        return false;
    }
    return cuts_the_batch;
  }

  [[nodiscard]] TileNeeds needs_of(const SplitStep& member) const {
    double cut_bytes = 0;
    double shared_bytes = 0;
    SpecList inputs;
    SpecList outputs;
    for (std::size_t i = 0; i < member.step.inputs.size(); ++i) {
      inputs.push_back(member.step.inputs[i].view.spec);
      (member.axis_of_input(i) == BatchSplit::whole ? shared_bytes : cut_bytes) +=
          static_cast<double>(inputs.back().bytes());
    }
    for (std::size_t i = 0; i < member.step.outputs.size(); ++i) {
      outputs.push_back(member.step.outputs[i].view.spec);
      (member.axis_of_output(i) == BatchSplit::whole ? shared_bytes : cut_bytes) +=
          static_cast<double>(outputs.back().bytes());
    }
    using machine::bytes_per_nanosecond, machine::float_ops_per_nanosecond;
    const auto float_ops = static_cast<double>(member.step.op->cost(inputs, outputs).value_or(Cost{}).float_ops);
    const double nanoseconds = std::max(float_ops / float_ops_per_nanosecond, cut_bytes / bytes_per_nanosecond / 2);
    const double margin = shared_bytes > cache_bytes_ / 2 ? machine::large_weights_tile_margin : machine::tile_margin;
    const auto batch = static_cast<double>(batch_);
    const double least_rows = std::ceil(margin * shared_bytes / bytes_per_nanosecond / (nanoseconds / batch));
    return {static_cast<std::int64_t>(std::clamp(least_rows, 1.0, batch + 1)), cut_bytes / batch, nanoseconds};
  }

  /// Tiles may outgrow the level-2 cache by a few times, rather than have every other step start a group of its own.
  [[nodiscard]] bool can_join(const TileNeeds& group, const TileNeeds& step) const {
    const auto tolerates = [&](const TileNeeds& one, const TileNeeds& other) {
      return other.least_rows <= one.least_rows ||
             static_cast<double>(other.least_rows) * one.row_bytes <= 4 * cache_bytes_;
    };
    return tolerates(group, step) && tolerates(step, group);
  }

  [[nodiscard]] std::size_t group_for(const SplitStep& member, const TileNeeds& needs) const {
    std::size_t stage = 1;
    for (std::size_t i = 0; i < member.step.inputs.size(); ++i) {
      const Plan::Place& input = member.step.inputs[i];
      const Value& value = values_[input.buffer];
      const int axis = member.axis_of_input(i);
      const bool passes =
          value.cut && axis != BatchSplit::whole && cuts_by_rows(input, axis, plan_.buffers[input.buffer].spec, batch_);
      stage = std::max(stage, passes ? value.stage : (value.stage + 1) | 1U);
    }
    while (stages_.contains(stage) && !can_join(stages_.at(stage).needs, needs)) stage += 2;
    return stage;
  }

  [[nodiscard]] std::size_t plain_stage_for(const Plan::Step& step) {
    // Updates come last, when nothing needs the old value of the variable and it can be overwritten.
    const auto is_final_update = [&](const Plan::Place& output) {
      return values_[output.buffer].assigned && !values_[output.buffer].is_read;
    };
    const bool stateful = step.op->traits().stateful;
    if (!stateful && std::ranges::all_of(step.outputs, is_final_update)) return last_stage;
    std::size_t stage = stateful ? stateful_stage_ : 0;
    for (const Plan::Place& input : step.inputs) stage = std::max(stage, values_[input.buffer].stage);
    stage += stage % 2;
    if (stateful) stateful_stage_ = stage;
    return stage;
  }

  void place(const Plan::Step& step) {
    SplitStep chosen{step, {}};
    BatchSplit best;
    TileNeeds needs;
    std::size_t stage = no_index;
    if (const OpTraits traits = step.op->traits(); !step.can_fail && !traits.stateful) {
      SpecList specs;
      for (const Plan::Place& input : step.inputs) specs.push_back(input.view.spec);
      for (BatchSplit& split : batch_splits_of(*step.op, specs, step.outputs.size())) {
        chosen.split = std::move(split);
        if (!can_split(chosen)) continue;
        const TileNeeds candidate_needs = needs_of(chosen);
        if (candidate_needs.least_rows > shard_rows()) continue;
        if (const std::size_t group = group_for(chosen, candidate_needs); group < stage) {
          stage = group;
          best = chosen.split;
          needs = candidate_needs;
        }
      }
    }
    chosen.split = std::move(best);
    const bool in_group = stage != no_index;
    if (!in_group) stage = plain_stage_for(step);

    bool from_batch = false;
    for (const Plan::Place& input : step.inputs) {
      Value& value = values_[input.buffer];
      value.last_stage_read = std::max(value.last_stage_read, stage);
      from_batch = from_batch || value.from_batch;
    }
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      Value& value = values_[step.outputs[i].buffer];
      value.stage = stage;
      value.cut = in_group && chosen.axis_of_output(i) != BatchSplit::whole;
      value.from_batch = from_batch && (!in_group || value.cut);
    }
    stages_[stage].needs = stages_[stage].needs.with(needs);
    stages_[stage].steps.push_back(std::move(chosen));
  }

  /// None where the steps gain nothing by being joined.
  [[nodiscard]] std::optional<Tiling> tiling_of(const Stage& stage) const {
    if (stage.needs.nanoseconds == 0 || stage.steps.size() < 2) return std::nullopt;
    const auto fitting = static_cast<std::int64_t>(cache_bytes_ / 2 / stage.needs.row_bytes);
    const Tiling tiling{batch_, std::max(stage.needs.least_rows, fitting),
                        plan_.workers.shards_for(stage.needs.nanoseconds, batch_)};
    return tiling.shards > 1 || tiling.most_rows < batch_ ? std::optional(tiling) : std::nullopt;
  }

  Plan& plan_;
  std::int64_t batch_;
  double cache_bytes_ = static_cast<double>(level2_cache_bytes());
  std::vector<Value> values_;  ///< For each buffer.
  std::map<std::size_t, Stage> stages_;
  std::size_t stateful_stage_ = 0;
};

}  // namespace

std::int64_t batch_size_of(const Plan& plan) {
  const auto is_batch = [](const Plan::Buffer& buffer) {
    return buffer.kind == Plan::Buffer::Kind::input && buffer.spec.rank() > 0;
  };
  const auto input = std::ranges::find_if(plan.buffers, is_batch);
  return input == plan.buffers.end() ? 1 : input->spec.shape[0];
}

void tile_batches(Plan& plan) {
  const std::int64_t batch = batch_size_of(plan);
  const std::int64_t threads = plan.workers.count();
  const std::int64_t rounded = (batch + threads - 1) / threads * threads;
  if (batch > 1 && static_cast<double>(batch) >= machine::least_busy_share * static_cast<double>(rounded))
    BatchTiler(plan, batch).run();
}

}  // namespace tinyml::detail::cpu
