#include "graph/run/recorded_run.hpp"

#include <algorithm>
#include <utility>

#include "core/variables/variable_data.hpp"
#include "platform/clock.hpp"

namespace tinyml::detail {
namespace {

class RunRecorder {
 public:
  RunRecorder(const Frame& frame, StepContext& context, std::span<const SlotSource> slots, std::int64_t copies)
      : frame_(frame),
        plan_(frame.plan()),
        records_(*plan_.records),
        context_(context),
        recording_(*context.recording),
        slots_(slots),
        copies_(copies),
        outer_node_(recording_.running) {
    const bool is_new = !records_.logged.load(std::memory_order_relaxed) && !records_.logged.exchange(true);
    recording_.keep(plan_.records, is_new ? records_.idle.size() + records_.stepped.size() : 0);
  }
  RunRecorder(const RunRecorder&) = delete;
  RunRecorder& operator=(const RunRecorder&) = delete;
  ~RunRecorder() {
    if (in_step_) recording_.drop_step(true);
    recording_.running = outer_node_;
  }

  template <typename Run>
  void record(const Plan::Step& step, const Run& run) {
    if (step.parts.empty()) add_idle_nodes_before(step.node);
    if (!slots_.empty()) take_memory(step);
    part_ticks_.assign(step.parts.size(), 0);
    context_.part_ticks = part_ticks_;
    // A node is out of the cache by now, so only a listener pays for finding it.
    recording_.running = span_listener.load(std::memory_order_relaxed) == nullptr ? nullptr : records_.node_of(step);
    {
      const AnnouncedSpan announced(recording_.running);
      const std::uint64_t start = read_ticks();
      recording_.begin_step(start);
      in_step_ = true;
      run();
      in_step_ = false;
      end(step, start, read_ticks());
    }
    if (context_.records_values && !step.prepares) add_outputs(step);
    if (!slots_.empty()) release_memory(step);
  }

  /// Records the nodes that have no step, such as variables and views, up to the given one.
  void add_idle_nodes_before(std::size_t node) {
    if (node == no_index || records_.idle_before[node] <= next_idle_) return;
    const std::size_t first = std::exchange(next_idle_, records_.idle_before[node]);
    recording_.add_fixed({records_.idle.data() + first, next_idle_ - first});
  }

 private:
  using Kind = Plan::Buffer::Kind;

  /// Parts take turns, but are shown one after another.
  void end(const Plan::Step& step, std::uint64_t start, std::uint64_t end) {
    if (step.parts.empty())
      return recording_.end_step(end, records_.of(step.node), work_of(plan_, step, slots_, copies_));
    scale_parts(part_ticks_, std::max(end, start) - start);
    for (std::size_t i = 0; i < step.parts.size(); ++i) {
      const Plan::Part& part = step.parts[i];
      if (i > 0) recording_.begin_step(start);
      add_idle_nodes_before(part.node);
      recording_.end_step(start += part_ticks_[i], records_.of(part.node), work_of(part));
    }
  }

  void add_outputs(const Plan::Step& step) {
    if (records_.of(step.node).empty()) return;
    context_.flush.reset();
    std::vector<TensorView> outputs;
    outputs.reserve(step.outputs.size());
    for (const Plan::Place& place : step.outputs) outputs.push_back(frame_.view_of(place));
    recording_.add_outputs(records_.of(step.node).front().node, outputs);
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
  const RecordTable& records_;
  StepContext& context_;
  Recording& recording_;
  std::span<const SlotSource> slots_;
  std::int64_t copies_;
  const NodeInfo* outer_node_;
  PooledVector<std::uint64_t> part_ticks_;
  std::size_t next_idle_ = 0;
  bool in_step_ = false;
};

}  // namespace

void run_recorded(const Frame& frame, StepContext& context, std::span<const SlotSource> slots, std::int64_t copies) {
  RunRecorder recorder(frame, context, slots, copies);
  frame.run_each(context, [&](const Plan::Step& step, const auto& run) { recorder.record(step, run); });
  context.part_ticks = {};
  recorder.add_idle_nodes_before(frame.plan().nodes.size());
}

void record_sources(const Plan& plan, TensorSpan inputs, Recording& recording) {
  const auto add = [&](const GraphNode& node, const Tensor& value) {
    if (node.info != nullptr && value.defined()) recording.add_outputs(node.info, {&value.view(), 1});
  };
  for (const Plan::Buffer& buffer : plan.buffers) {
    if (buffer.kind == Plan::Buffer::Kind::input && buffer.input < inputs.size())
      add(plan.nodes[buffer.node], inputs[buffer.input]);
  }
  for (const GraphNode& node : plan.nodes) {
    if (node.kind == GraphNode::Kind::constant) add(node, node.constant);
    if (node.kind == GraphNode::Kind::variable) add(node, VariableAccess::data(node.variable).load());
  }
}

}  // namespace tinyml::detail
