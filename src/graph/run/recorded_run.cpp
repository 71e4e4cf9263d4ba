#include "graph/run/recorded_run.hpp"

#include <algorithm>

#include "graph/run/node_records.hpp"

namespace tinyml::detail {
namespace {

/// The time of all the steps that this thread has recorded. A loop's own time is what its body does not add here.
constinit thread_local std::chrono::nanoseconds recorded_time{};

class RunRecorder {
 public:
  RunRecorder(const Frame& frame, Recording& recording, std::span<const SlotSource> slots, std::int64_t copies)
      : frame_(frame),
        plan_(frame.plan()),
        recording_(recording),
        records_(plan_, recording),
        slots_(slots),
        copies_(copies) {}

  void start(const Plan::Step& step) {
    if (step.parts.empty()) records_.add_idle_nodes_before(step.node);
    if (!slots_.empty()) take_memory(step);
    recorded_before_ = recorded_time;
  }

  void finish(const Plan::Step& step, const Frame::StepTime& time) {
    const std::chrono::nanoseconds enclosed = recorded_time - recorded_before_;
    recorded_time += time.duration - enclosed;
    if (step.parts.empty())
      charge_step(step, {.start = time.start, .duration = time.duration - enclosed, .enclosed = enclosed});
    // Parts take turns, but are shown one after another.
    std::chrono::nanoseconds start = time.start;
    for (std::size_t i = 0; i < step.parts.size(); ++i) {
      const Plan::Part& part = step.parts[i];
      records_.add_idle_nodes_before(part.node);
      records_.charge(part.node,
                      {.start = start,
                       .duration = time.parts[i],
                       .requested_bytes = part.scratch_bytes + part.output_bytes,
                       .residual_bytes = part.output_bytes},
                      !part.prepares);
      start += time.parts[i];
    }
    if (!slots_.empty()) release_memory(step);
  }

  void finish_run() { records_.add_idle_nodes_before(plan_.nodes.size()); }

 private:
  using Kind = Plan::Buffer::Kind;

  void charge_step(const Plan::Step& step, Execution work) {
    for (const Plan::Place& output : step.outputs) {
      const Plan::Buffer& buffer = plan_.buffers[output.buffer];
      const SlotSource source = slots_.empty() ? SlotSource::borrowed : slots_[buffer.slot];
      if (buffer.kind == Kind::arena ? buffer.overwrites != no_index : source == SlotSource::borrowed) continue;
      work.requested_bytes += copies_ * buffer.spec.bytes();
      if (source == SlotSource::heap) ++work.heap_allocations;
    }
    if (!step.prepares) work.residual_bytes = work.requested_bytes;
    work.requested_bytes += copies_ * step.kernel.scratch_bytes;
    records_.charge(step.node, work, !step.prepares);
  }

  /// Tells the recording which stretches of the arena the step is about to take, and which results it writes.
  void take_memory(const Plan::Step& step) const {
    const auto take = [&](std::size_t index, std::size_t node) {
      const Execution* const writer = records_.of(node).empty() ? nullptr : records_.of(node).data();
      const Plan::Buffer& buffer = plan_.buffers[index];
      if (buffer.kind != Kind::arena) return recording_.claim(frame_.address_of(index), writer);
      recording_.take_slot(frame_.address_of(index), buffer.spec.bytes(), writer);
    };
    for (const Plan::Place& output : step.outputs) {
      if (output.view.size() != 0) take(output.buffer, plan_.buffers[output.buffer].writer);
    }
    // The parts of a step share its scratch memory.
    if (step.scratch != no_index) take(step.scratch, step.parts.empty() ? step.node : no_index);
  }

  /// Tells the recording which stretches of the arena no later step needs.
  void release_memory(const Plan::Step& step) const {
    const auto at = static_cast<std::size_t>(&step - plan_.steps.data());
    const auto release = [&](std::size_t index) {
      const Plan::Buffer& buffer = plan_.buffers[index];
      const bool ends = buffer.last_read_at == at || buffer.last_read_at == no_index;
      const bool overwritten = std::ranges::any_of(
          step.outputs, [&](const Plan::Place& output) { return plan_.buffers[output.buffer].overwrites == index; });
      if (buffer.kind == Kind::arena && ends && !overwritten) recording_.release_slot(frame_.address_of(index));
    };
    if (step.scratch != no_index) release(step.scratch);
    for (const std::vector<Plan::Place>* places : {&step.inputs, &step.outputs}) {
      for (const Plan::Place& place : *places) {
        if (place.view.size() != 0) release(place.buffer);
      }
    }
  }

  const Frame& frame_;
  const Plan& plan_;
  Recording& recording_;
  NodeRecords records_;
  std::span<const SlotSource> slots_;
  std::int64_t copies_;
  std::chrono::nanoseconds recorded_before_{};
};

}  // namespace

void run_recorded(const Frame& frame, StepContext& context, std::span<const SlotSource> slots, std::int64_t copies) {
  RunRecorder recorder(frame, *context.recording, slots, copies);
  frame.run_timed(
      context, [&](const Plan::Step& step) { recorder.start(step); },
      [&](const Plan::Step& step, const Frame::StepTime& time) { recorder.finish(step, time); });
  recorder.finish_run();
}

}  // namespace tinyml::detail
