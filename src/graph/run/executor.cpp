#include "graph/run/executor.hpp"

#include <memory>
#include <utility>

#include "core/variables/transactions.hpp"
#include "core/variables/variable_data.hpp"
#include "graph/plan/derived_weight.hpp"
#include "graph/run/recorded_run.hpp"
#include "graph/run/stash.hpp"
#include "recording/recording.hpp"
#include "runtime/arena.hpp"

namespace tinyml::detail {
namespace {

/// What keeps a buffer outside the arena alive during a run.
struct RunSlot {
  RunSlot() = default;
  RunSlot(const RunSlot&) = delete;
  RunSlot& operator=(const RunSlot&) = delete;
  ~RunSlot() {
    if (updated != nullptr) updated->abandon_update();
  }

  Tensor owner;
  VariableData* updated = nullptr;           ///< The variable whose memory a result has, until that is committed.
  SlotSource source = SlotSource::borrowed;  ///< A result is borrowed if it is in a variable's memory.
  bool unclaimed = false;                    ///< The owner is a new result that nothing returns yet.
};

/// A run's arena, and behind it the frame's tables and the slots' owners, so that one lease serves for all.
class RunMemory {
 public:
  explicit RunMemory(const Plan& plan)
      : frame_bytes_(static_cast<std::size_t>(Frame::table_bytes(plan, Frame::Views::for_each_step))),
        arena_(static_cast<std::size_t>(plan.arena_bytes), frame_bytes_ + plan.slots * sizeof(RunSlot)),
        frame_(plan, Frame::Views::for_each_step, arena_.data(), arena_.tables()) {
    std::uninitialized_default_construct_n(slots(), plan.slots);
  }
  RunMemory(const RunMemory&) = delete;
  RunMemory& operator=(const RunMemory&) = delete;
  ~RunMemory() { std::destroy_n(slots(), frame_.plan().slots); }

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] RunSlot* slots() const { return reinterpret_cast<RunSlot*>(arena_.tables() + frame_bytes_); }

 private:
  std::size_t frame_bytes_;
  ArenaLease arena_;
  Frame frame_;
};

/// The state of one run.
class PlanRun {
 public:
  /// It makes all results here, so that nothing can fail between the first update in place and the last assignment.
  PlanRun(const Plan& plan, TensorSpan inputs) : plan_(plan), memory_(plan), slots_(memory_.slots()) {
    const Commit::Count seen = Commit::count();
    if (!bind_weights() || !Commit::none_since(seen)) {
      const VariableSnapshot snapshot(variables_read_by(plan));
      static_cast<void>(bind_weights());
    }
    // Only now does it reserve variables for itself, so that it never waits for others while others wait for it.
    for (const std::size_t index : plan.external) bind(plan.buffers[index], inputs);
    results_.reserve(plan.outputs.size() + plan.assignments.size());
    for (const Plan::Place& output : plan.outputs)
      results_.push_back(output.buffer == no_index ? Tensor() : at(output));
    for (const Plan::Assignment& assignment : plan.assignments) results_.push_back(new_value(assignment));
  }

  void run() const {
    StepContext context;
    memory_.frame().run(context);
  }

  void run(Recording& recording, bool records_values) const {
    recording.add_arena(plan_.arena_bytes);
    for (const std::size_t index : plan_.external) {
      const Plan::Buffer& buffer = plan_.buffers[index];
      if (buffer.kind == Kind::variable || buffer.kind == Kind::result) continue;
      recording.hold(memory_.frame().slot(buffer.slot), buffer.spec.bytes(),
                     buffer.kind == Kind::derived ? MemoryHolder::packed_weights
                     : buffer.kind == Kind::input ? MemoryHolder::input
                                                  : MemoryHolder::constant);
    }
    PooledVector<SlotSource> sources;
    sources.reserve(plan_.slots);
    for (const RunSlot& slot : std::span(slots_, plan_.slots)) sources.push_back(slot.source);
    StepContext context{.recording = &recording, .records_values = records_values};
    run_recorded(memory_.frame(), context, sources);
  }

  /// Assigns the variables, and returns the outputs.
  [[nodiscard]] GraphFunction::Results finish() && {
    if (plan_.assignments.empty()) return std::move(results_);
    commit_assignments();
    results_.resize(plan_.outputs.size());
    return std::move(results_);
  }

 private:
  using Kind = Plan::Buffer::Kind;

  /// Leaves the old values among the results.
  void commit_assignments() {
    const Commit commit;
    for (std::size_t i = 0; i < plan_.assignments.size(); ++i) {
      const Plan::Assignment& assignment = plan_.assignments[i];
      if (Tensor& value = results_[plan_.outputs.size() + i]; value.defined()) {
        value = VariableAccess::data(assignment.variable).store(std::move(value), commit);
      } else {
        std::exchange(slots_[plan_.buffers[assignment.value.buffer].slot].updated, nullptr)->end_update(commit);
      }
    }
  }

  /// Fails if another thread is updating one of them in place.
  [[nodiscard]] bool bind_weights() {
    for (const std::size_t index : plan_.external) {
      const Plan::Buffer& buffer = plan_.buffers[index];
      Tensor& owner = slots_[buffer.slot].owner;
      if (buffer.kind == Kind::variable) {
        owner = VariableAccess::data(plan_.nodes[buffer.node].variable).try_load();
        if (!owner.defined()) return false;
      } else if (buffer.kind == Kind::derived) {
        owner = plan_.nodes[buffer.node].derived->current();
      }
    }
    return true;
  }

  void bind(const Plan::Buffer& buffer, TensorSpan inputs) {
    RunSlot& slot = slots_[buffer.slot];
    if (buffer.kind == Kind::input) {
      slot.owner = inputs[buffer.input].contiguous();
    } else if (buffer.kind == Kind::constant) {
      slot.owner = plan_.nodes[buffer.node].constant;
    } else if (buffer.kind == Kind::result) {
      bind_result(buffer, slot);
    }
    memory_.frame().set_slot(buffer.slot, TensorAccess::data(slot.owner).view.pointer);
  }

  void bind_result(const Plan::Buffer& buffer, RunSlot& slot) {
    const Plan::Buffer* const old = buffer.overwrites == no_index ? nullptr : &plan_.buffers[buffer.overwrites];
    VariableData* const variable = old == nullptr ? nullptr : &VariableAccess::data(plan_.nodes[old->node].variable);
    if (variable != nullptr && variable->begin_update(slots_[old->slot].owner)) {
      slot.updated = variable;
      slot.owner = slots_[old->slot].owner;
    } else {
      const std::int64_t allocations_before = thread_heap_allocations();
      slot.owner = allocate_tensor(buffer.spec);
      slot.source = thread_heap_allocations() == allocations_before ? SlotSource::pool : SlotSource::heap;
      slot.unclaimed = true;
    }
  }

  /// The tensor that owns the place's buffer, if it is new and the place is all of it; otherwise an undefined one.
  [[nodiscard]] Tensor claim(const Plan::Place& place) {
    RunSlot& slot = slots_[plan_.buffers[place.buffer].slot];
    if (!slot.unclaimed || place.byte_offset != 0) return {};
    const TensorView& whole = TensorAccess::data(slot.owner).view;
    if (place.view.spec != whole.spec || place.view.strides != whole.strides) return {};
    slot.unclaimed = false;
    return slot.owner;
  }

  [[nodiscard]] Tensor at(const Plan::Place& place) {
    if (Tensor whole = claim(place); whole.defined()) return whole;
    return make_view(slots_[plan_.buffers[place.buffer].slot].owner, memory_.frame().view_of(place));
  }

  [[nodiscard]] bool was_updated_in_place(const Plan::Assignment& assignment) const {
    const Plan::Buffer& buffer = plan_.buffers[assignment.value.buffer];
    return slots_[buffer.slot].updated != nullptr &&
           plan_.nodes[plan_.buffers[buffer.overwrites].node].variable.id() == assignment.variable.id();
  }

  /// Undefined for an update in place.
  [[nodiscard]] Tensor new_value(const Plan::Assignment& assignment) {
    if (was_updated_in_place(assignment)) return {};
    if (Tensor whole = claim(assignment.value); whole.defined()) return whole;
    return owned_alias(at(assignment.value));
  }

  const Plan& plan_;
  StashScope stashes_;
  RunMemory memory_;
  RunSlot* slots_;
  GraphFunction::Results results_;  ///< The outputs, then the value of each assignment.
};

}  // namespace

PooledVector<Variable> variables_read_by(const Plan& plan) {
  PooledVector<Variable> variables;
  for (const Plan::Buffer& buffer : plan.buffers) {
    if (buffer.kind == Plan::Buffer::Kind::variable) variables.push_back(plan.nodes[buffer.node].variable);
    if (buffer.kind != Plan::Buffer::Kind::derived) continue;
    const Variables& sources = plan.nodes[buffer.node].derived->recipe().variables;
    variables.insert(variables.end(), sources.begin(), sources.end());
  }
  return variables;
}

GraphFunction::Results run_plan(const Plan& plan, TensorSpan inputs) {
  ForkGuard preparing;
  return run_plan(plan, inputs, preparing);
}

GraphFunction::Results run_plan(const Plan& plan, TensorSpan inputs, ForkGuard& preparing) {
  Wiring::end();
  Recording* const recording = modes().recording;
  const bool wants_values = recording != nullptr && recording->wants_values();
  if (wants_values && plan.unfused) record_sources(plan, inputs, *recording);
  if (wants_values && !plan.unfused) Recording::mark(RunLog::Entry::unseen_run);
  PlanRun run(plan, inputs);
  preparing.release();
  if (recording != nullptr) {
    run.run(*recording, wants_values && plan.unfused);
  } else {
    run.run();
  }
  return std::move(run).finish();
}

}  // namespace tinyml::detail
