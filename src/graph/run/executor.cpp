#include "graph/run/executor.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "backends/cpu/tiling/tiled_region.hpp"
#include "core/error_scope.hpp"
#include "core/variables/transactions.hpp"
#include "core/variables/variable_data.hpp"
#include "graph/plan/derived_weight.hpp"
#include "graph/run/body.hpp"
#include "graph/run/history.hpp"
#include "graph/run/node_records.hpp"
#include "platform/float_mode.hpp"
#include "recording/recording.hpp"
#include "runtime/arena.hpp"

namespace tinyml::detail {
namespace {

/// Where one buffer outside the arena is during a run.
struct RunSlot {
  RunSlot() = default;
  RunSlot(const RunSlot&) = delete;
  RunSlot& operator=(const RunSlot&) = delete;
  ~RunSlot() {
    if (updated != nullptr) updated->abandon_update();
  }

  std::byte* address = nullptr;
  Tensor owner;
  VariableData* updated = nullptr;  ///< The variable whose memory a result has, until that is committed.
  bool in_place = false;            ///< A result in a variable's memory.
  bool from_heap = false;
  bool unclaimed = false;  ///< The owner is a new result that nothing returns yet.
};

/// A run's arena, and behind it the slots and the views of one step, so that one lease serves for all.
class RunMemory {
 public:
  explicit RunMemory(const Plan& plan)
      : slot_count_(plan.external.size() + 1),
        arena_(static_cast<std::size_t>(plan.arena_bytes), slot_count_ * sizeof(RunSlot) +
                                                               plan.most_inputs * sizeof(TensorView) +
                                                               plan.most_outputs * sizeof(OutputView)),
        slots_(reinterpret_cast<RunSlot*>(arena_.tables())),
        input_views_(reinterpret_cast<TensorView*>(slots_ + slot_count_)),
        output_views_(reinterpret_cast<OutputView*>(input_views_ + plan.most_inputs)) {
    std::uninitialized_default_construct_n(slots_, slot_count_);
    slots_[0].address = arena_.data();
  }
  RunMemory(const RunMemory&) = delete;
  RunMemory& operator=(const RunMemory&) = delete;
  ~RunMemory() { std::destroy_n(slots_, slot_count_); }

  [[nodiscard]] RunSlot* slots() const { return slots_; }
  /// These two are uninitialized.
  [[nodiscard]] TensorView* input_views() const { return input_views_; }
  [[nodiscard]] OutputView* output_views() const { return output_views_; }

 private:
  std::size_t slot_count_;
  ArenaLease arena_;
  RunSlot* slots_;
  TensorView* input_views_;
  OutputView* output_views_;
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

  void run() {
    const auto end = plan_.steps.end();
    for (auto step = plan_.steps.begin(); step != end;) {
      for (; step != end && !step->tuned; ++step) run_reference(*step);
      const FlushDenormals flush;  // One change of mode serves a row of kernels.
      for (; step != end && step->tuned; ++step) run_kernel(*step);
    }
  }

  void run_recorded(Recording& recording) try {
    recording.add_arena(plan_.arena_bytes);
    NodeRecords records(plan_, recording);
    for (const Plan::Step& step : plan_.steps) {
      records.add_idle_nodes_before(step.node);
      const auto* const region = step.op->as<TiledRegion>();
      record_taken(step, region, records, recording);
      if (region != nullptr) {
        run_region_recorded(step, *region, records);
      } else {
        Execution work = time_step([&] {
          if (step.tuned) {
            const FlushDenormals flush;
            return run_kernel(step);
          }
          const EagerScope unrecorded;  // The ops that a reference calls are part of its own time and memory.
          run_reference(step);
        });
        charge_memory(step, work);
        records.charge(step.node, work, !step.prepares);
      }
      record_released(step, recording);
    }
    records.add_idle_nodes_before(plan_.nodes.size());
  } catch (...) {
    Recording::mark(RunLog::Entry::op_failed);
    throw;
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
    slot.address = static_cast<std::byte*>(const_cast<void*>(TensorAccess::data(slot.owner).view.pointer));
  }

  void bind_result(const Plan::Buffer& buffer, RunSlot& slot) {
    const Plan::Buffer* const old = buffer.overwrites == no_index ? nullptr : &plan_.buffers[buffer.overwrites];
    VariableData* const variable = old == nullptr ? nullptr : &VariableAccess::data(plan_.nodes[old->node].variable);
    if (variable != nullptr && variable->begin_update(slots_[old->slot].owner)) {
      slot.updated = variable;
      slot.owner = slots_[old->slot].owner;
      slot.in_place = true;
    } else {
      const std::int64_t allocations_before = thread_heap_allocations();
      slot.owner = allocate_tensor(buffer.spec);
      slot.from_heap = thread_heap_allocations() != allocations_before;
      slot.unclaimed = true;
    }
  }

  [[nodiscard]] std::byte* address_of(std::size_t index, std::int64_t byte_offset) const {
    const Plan::Buffer& buffer = plan_.buffers[index];
    return slots_[buffer.slot].address + buffer.arena_offset + byte_offset;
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
    TensorView view = place.view;
    view.pointer = address_of(place.buffer, place.byte_offset);
    return make_view(slots_[plan_.buffers[place.buffer].slot].owner, view);
  }

  [[nodiscard]] bool was_updated_in_place(const Plan::Assignment& assignment) const {
    const Plan::Buffer& buffer = plan_.buffers[assignment.value.buffer];
    return slots_[buffer.slot].in_place &&
           plan_.nodes[plan_.buffers[buffer.overwrites].node].variable.id() == assignment.variable.id();
  }

  /// Undefined for an update in place.
  [[nodiscard]] Tensor new_value(const Plan::Assignment& assignment) {
    if (was_updated_in_place(assignment)) return {};
    if (Tensor whole = claim(assignment.value); whole.defined()) return whole;
    return owned_alias(at(assignment.value));
  }

  [[nodiscard]] KernelCall call_for(const Plan::Step& step) const {
    TensorView* input = memory_.input_views();
    for (const Plan::Place& place : step.inputs) {
      std::construct_at(input++, place.view)->pointer = address_of(place.buffer, place.byte_offset);
    }
    OutputView* output = memory_.output_views();
    for (const Plan::Place& place : step.outputs)
      new (output++) OutputView{place.view.spec, address_of(place.buffer, 0)};
    return {.inputs = {memory_.input_views(), input},
            .outputs = {memory_.output_views(), output},
            .scratch = step.scratch == no_index ? nullptr : address_of(step.scratch, 0),
            .workers = step.tuned ? plan_.workers : Workers()};
  }

  /// The caller sets the floating-point mode.
  void run_kernel(const Plan::Step& step) const {
    const KernelCall call = call_for(step);
    if (!step.op->traits().checks_values) return step.op->run(call);
    const ErrorScope scope(plan_.nodes[step.node].info.get());
    step.op->run(call);
  }

  void run_reference(const Plan::Step& step) const {
    const ErrorScope scope(plan_.nodes[step.node].info.get());
    const ForkGuard fork_guard;  // References lock BLAS.
    step.op->reference(call_for(step));
  }

  /// Each worker times each member, and a member gets the mean over the workers. They are shown one after another.
  void run_region_recorded(const Plan::Step& step, const TiledRegion& region, NodeRecords& records) {
    const std::size_t count = region.members.size();
    PooledVector<std::chrono::nanoseconds> times(count * static_cast<std::size_t>(region.tiling.shards));
    std::chrono::nanoseconds start = steady_time();
    {
      const FlushDenormals flush;
      region.run_timed(call_for(step), times);
    }
    // Waiting for the slowest worker and adding up the sums are shared out in proportion.
    const std::chrono::duration<double> elapsed = steady_time() - start;
    const double scale = elapsed / std::max(std::accumulate(times.begin(), times.end(), std::chrono::nanoseconds()),
                                            std::chrono::nanoseconds(1));
    for (std::size_t index = 0; index < count; ++index) {
      const TiledRegion::Member& member = region.members[index];
      std::chrono::nanoseconds sum{};
      for (std::size_t at = index; at < times.size(); at += count) sum += times[at];
      const auto duration = std::chrono::duration_cast<std::chrono::nanoseconds>(sum * scale);
      records.add_idle_nodes_before(member.node);
      records.charge(member.node,
                     {.start = start,
                      .duration = duration,
                      .requested_bytes = member.tile_bytes + member.output_bytes,
                      .residual_bytes = member.output_bytes},
                     !member.prepares);
      start += duration;
    }
  }

  void charge_memory(const Plan::Step& step, Execution& record) const {
    for (const Plan::Place& output : step.outputs) {
      const Plan::Buffer& buffer = plan_.buffers[output.buffer];
      if (buffer.kind == Kind::arena ? buffer.overwrites != no_index : slots_[buffer.slot].in_place) continue;
      record.requested_bytes += buffer.spec.bytes();
      if (!step.prepares) record.residual_bytes += buffer.spec.bytes();
      if (slots_[buffer.slot].from_heap) ++record.heap_allocations;
    }
    if (step.scratch != no_index) record.requested_bytes += plan_.buffers[step.scratch].spec.bytes();
  }

  /// The node that writes an output of a step.
  [[nodiscard]] static std::size_t writer_of(const Plan::Step& step, const TiledRegion* region, std::size_t output) {
    std::size_t node = step.node;
    if (region != nullptr) {
      for (const TiledRegion::Member& member : region->members) {
        for (const TiledRegion::Operand& written : member.outputs) {
          if (written.base == TiledRegion::Operand::Base::output && written.index == output) node = member.node;
        }
        for (const TiledRegion::Sum& sum : member.sums) {
          if (sum.region_output == output) node = member.node;
        }
      }
    }
    return node;
  }

  /// Tells the recording which slots of the arena the step is about to take, and which results it writes.
  void record_taken(const Plan::Step& step, const TiledRegion* region, const NodeRecords& records,
                    Recording& recording) const {
    const auto take = [&](std::size_t index, std::size_t node) {
      const Execution* const writer = records.of(node).empty() ? nullptr : records.of(node).data();
      const Plan::Buffer& buffer = plan_.buffers[index];
      if (buffer.kind != Kind::arena) return recording.claim(address_of(index, 0), writer);
      recording.take_slot(address_of(index, 0), buffer.spec.bytes(), writer);
    };
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i].view.size() != 0) take(step.outputs[i].buffer, writer_of(step, region, i));
    }
    if (step.scratch != no_index) take(step.scratch, step.node);  // A region has no node: its members share it.
  }

  /// And which it has given up, once its nodes are recorded.
  void record_released(const Plan::Step& step, Recording& recording) const {
    const auto at = static_cast<std::size_t>(&step - plan_.steps.data());
    const auto release = [&](std::size_t index) {
      const Plan::Buffer& buffer = plan_.buffers[index];
      const bool ends = buffer.last_read_at == at || buffer.last_read_at == no_index;
      const bool overwritten = std::any_of(step.outputs.begin(), step.outputs.end(), [&](const Plan::Place& output) {
        return plan_.buffers[output.buffer].overwrites == index;
      });
      if (buffer.kind == Kind::arena && ends && !overwritten) recording.release_slot(address_of(index, 0));
    };
    if (step.scratch != no_index) release(step.scratch);
    for (const std::vector<Plan::Place>* places : {&step.inputs, &step.outputs}) {
      for (const Plan::Place& place : *places) {
        if (place.view.size() != 0) release(place.buffer);
      }
    }
  }

  const Plan& plan_;
  HistoryScope histories_;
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
  PlanRun run(plan, inputs);
  preparing.release();
  if (Recording* const recording = modes().recording) {
    run.run_recorded(*recording);
  } else {
    run.run();
  }
  return std::move(run).finish();
}

}  // namespace tinyml::detail
