// Shares memory among the buffers of a plan whose lifetimes do not overlap.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "graph/plan/plan.hpp"

namespace tinyml::detail {
namespace {

using BufferKind = Plan::Buffer::Kind;

/// Hands out the smallest gap that fits, and grows when none does.
class ArenaSpace {
 public:
  [[nodiscard]] std::int64_t size() const { return size_; }

  [[nodiscard]] std::int64_t take(std::int64_t bytes) {
    std::int64_t offset = size_;
    if (const auto best = by_size_.lower_bound({bytes, 0}); best != by_size_.end()) {
      offset = best->second;
    } else if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
      offset = gaps_.rbegin()->first;
    }
    if (const std::int64_t room = remove_gap(offset); room > bytes) add_gap(offset + bytes, room - bytes);
    if (bytes > INT64_MAX - offset) throw MemoryError("a graph needs more memory than 64 bits can count");
    size_ = std::max(size_, offset + bytes);
    return offset;
  }

  void give_back(std::int64_t offset, std::int64_t bytes) {
    bytes += remove_gap(offset + bytes);
    if (const auto after = gaps_.lower_bound(offset); after != gaps_.begin()) {
      if (const auto [start, room] = *std::prev(after); start + room == offset) {
        bytes += remove_gap(start);
        offset = start;
      }
    }
    add_gap(offset, bytes);
  }

 private:
  void add_gap(std::int64_t offset, std::int64_t bytes) {
    if (gaps_.emplace(offset, bytes).second) by_size_.emplace(bytes, offset);
  }
  /// Returns its bytes; 0 if none starts there.
  std::int64_t remove_gap(std::int64_t offset) {
    const auto gap = gaps_.extract(offset);
    if (gap) by_size_.erase({gap.mapped(), offset});
    return gap ? gap.mapped() : 0;
  }

  std::map<std::int64_t, std::int64_t> gaps_;                ///< Bytes by offset.
  std::set<std::pair<std::int64_t, std::int64_t>> by_size_;  ///< The same gaps: bytes, then offset.
  std::int64_t size_ = 0;
};

/// Whether the step may write `output` over `buffer`: each of its reads of that memory is element for element.
bool step_can_overwrite(const Plan::Step& step, std::size_t buffer, const TensorSpec& output) {
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const Plan::Place& input = step.inputs[i];
    if (input.buffer != buffer) continue;
    if (!step.kernel.can_overwrite(i) || input.byte_offset != 0 || input.view.spec != output ||
        !input.view.is_contiguous()) {
      return false;
    }
  }
  return true;
}

std::unordered_map<const void*, std::size_t> buffers_of_variables(const Plan& plan) {
  std::unordered_map<const void*, std::size_t> buffers;
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    const Plan::Buffer& buffer = plan.buffers[index];
    if (buffer.kind == BufferKind::variable) buffers.emplace(plan.nodes[buffer.node].variable.id(), index);
  }
  return buffers;
}

/// The steps that make `fresh` of `old`, last first, if each can be undone and may write over its input; or else none.
std::vector<std::size_t> undoable_steps_between(const Plan& plan, std::size_t old, std::size_t fresh) {
  std::vector<std::size_t> steps;
  for (std::size_t buffer = fresh; buffer != old;) {
    const std::size_t at = plan.buffers[buffer].written_at;
    if (at == no_index || plan.steps[at].kernel.undo == nullptr) return {};
    if (buffer != fresh && plan.buffers[buffer].kind != BufferKind::arena) return {};
    buffer = plan.steps[at].inputs.front().buffer;
    if (plan.buffers[buffer].last_read_at > at || !step_can_overwrite(plan.steps[at], buffer, plan.buffers[old].spec))
      return {};
    steps.push_back(at);
  }
  return steps;
}

/// Lets the new value of a variable be written over the old one, where the old one is not needed afterwards.
void update_variables_in_place(Plan& plan) {
  // A run that fails must leave every variable as it was. References allocate, so they too can fail.
  std::size_t first_safe_step = 0;
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    if (plan.steps[index].can_fail) first_safe_step = index + 1;
  }
  const auto buffer_of_variable = buffers_of_variables(plan);
  for (const Plan::Assignment& assignment : plan.assignments) {
    const auto old = buffer_of_variable.find(assignment.variable.id());
    Plan::Buffer& fresh = plan.buffers[assignment.value.buffer];
    if (old == buffer_of_variable.end() || fresh.kind != BufferKind::result || fresh.overwrites != no_index ||
        fresh.written_at == no_index || fresh.written_at < first_safe_step ||
        fresh.spec != assignment.variable.spec()) {
      continue;
    }
    const std::size_t last_read = plan.buffers[old->second].last_read_at;
    if (last_read <= fresh.written_at && step_can_overwrite(plan.steps[fresh.written_at], old->second, fresh.spec)) {
      fresh.overwrites = old->second;
    }
  }
}

}  // namespace

void lay_out_arena(Plan& plan) {
  ArenaSpace space;
  std::vector<bool> holds_space(plan.buffers.size(), false);
  const auto take = [&](std::size_t index) {
    plan.buffers[index].arena_offset = space.take(aligned(plan.buffers[index].spec.bytes()));
    holds_space[index] = true;
  };

  std::vector<std::size_t> offered;
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    const Plan::Step& step = plan.steps[at];
    const auto ends_here = [&](std::size_t index) {
      return holds_space[index] &&
             (plan.buffers[index].last_read_at == at || plan.buffers[index].last_read_at == no_index);
    };
    const auto release = [&](std::size_t index) {
      if (!ends_here(index)) return;
      space.give_back(plan.buffers[index].arena_offset, aligned(plan.buffers[index].spec.bytes()));
      holds_space[index] = false;
    };

    // A step may have thousands of inputs and outputs, so each output looks only at the inputs that could serve it.
    offered.clear();
    for (std::size_t i = 0; i < step.inputs.size() && step.donors.empty(); ++i) {
      if (step.kernel.can_overwrite(i)) offered.push_back(i);
    }
    for (std::size_t k = 0; k < step.outputs.size(); ++k) {
      const Plan::Place& output = step.outputs[k];
      Plan::Buffer& buffer = plan.buffers[output.buffer];
      if (buffer.kind != BufferKind::arena || buffer.spec.size() == 0) continue;
      if (!step.donors.empty()) offered.assign(step.donors[k] == no_index ? 0 : 1, step.donors[k]);
      const auto donor = std::ranges::find_if(offered, [&](std::size_t input) {
        const std::size_t old = step.inputs[input].buffer;
        return ends_here(old) && plan.buffers[old].spec.bytes() == buffer.spec.bytes() &&
               output_may_overwrite(step, k, old);
      });
      if (donor == offered.end()) {
        buffer.overwrites = no_index;
        take(output.buffer);
      } else {
        buffer.overwrites = step.inputs[*donor].buffer;
        buffer.arena_offset = plan.buffers[buffer.overwrites].arena_offset;
        holds_space[buffer.overwrites] = false;
        holds_space[output.buffer] = true;
      }
    }
    if (step.scratch != no_index) {
      take(step.scratch);
      release(step.scratch);
    }
    for (const Plan::Place& input : step.inputs) release(input.buffer);
    for (const Plan::Place& output : step.outputs) release(output.buffer);
  }
  plan.arena_bytes = space.size();
}

bool output_may_overwrite(const Plan::Step& step, std::size_t output, std::size_t buffer) {
  for (std::size_t i = 0; i < step.inputs.size() && !step.donors.empty(); ++i) {
    if (step.inputs[i].buffer == buffer && i != step.donors[output]) return false;
  }
  return step_can_overwrite(step, buffer, step.outputs[output].view.spec);
}

void update_entries_in_place(Plan& plan) {
  const auto buffer_of_variable = buffers_of_variables(plan);
  std::unordered_map<std::size_t, std::size_t> merged_into;
  for (const Plan::Assignment& assignment : plan.assignments) {
    const auto old = buffer_of_variable.find(assignment.variable.id());
    const std::size_t fresh = assignment.value.buffer;
    if (old == buffer_of_variable.end() || plan.buffers[fresh].kind != BufferKind::result ||
        plan.buffers[fresh].overwrites != no_index) {
      continue;
    }
    for (const std::size_t at : undoable_steps_between(plan, old->second, fresh)) {
      Plan::Step& step = plan.steps[at];
      step.changes_variable = true;
      plan.buffers[step.scratch].last_read_at = plan.steps.size();
      plan.buffers[fresh].overwrites = old->second;
      if (step.outputs.front().buffer != fresh) merged_into[step.outputs.front().buffer] = fresh;
    }
  }
  if (merged_into.empty()) return;
  for (Plan::Step& step : plan.steps) {
    for (std::vector<Plan::Place>* places : {&step.inputs, &step.outputs}) {
      for (Plan::Place& place : *places) {
        if (const auto found = merged_into.find(place.buffer); found != merged_into.end()) place.buffer = found->second;
      }
    }
  }
}

void plan_memory(Plan& plan) {
  update_entries_in_place(plan);
  update_variables_in_place(plan);
  lay_out_arena(plan);
  for (std::size_t index = 0; index < plan.buffers.size(); ++index) {
    Plan::Buffer& buffer = plan.buffers[index];
    if (buffer.kind == BufferKind::arena || buffer.last_read_at == no_index) continue;
    plan.external.push_back(index);
    buffer.slot = plan.slots++;
  }
  for (const Plan::Step& step : plan.steps) {
    plan.most_inputs = std::max(plan.most_inputs, step.inputs.size());
    plan.most_outputs = std::max(plan.most_outputs, step.outputs.size());
    plan.all_inputs += step.inputs.size();
    plan.all_outputs += step.outputs.size();
  }
}

}  // namespace tinyml::detail
