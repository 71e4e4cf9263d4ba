#include "graph/run/frame.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "recording/recording.hpp"

namespace tinyml::detail {
namespace {

void write_views(const Plan::Step& step, TensorView* inputs, OutputView* outputs) {
  for (const Plan::Place& place : step.inputs) std::construct_at(inputs++, place.view);
  for (const Plan::Place& place : step.outputs) new (outputs++) OutputView{place.view.spec, nullptr};
}

/// The parts' own times leave out the waiting between threads, which is shared out in proportion.
void scale_to(std::chrono::nanoseconds total, std::span<std::chrono::nanoseconds> parts) {
  const std::chrono::nanoseconds sum = std::accumulate(parts.begin(), parts.end(), std::chrono::nanoseconds());
  const double scale = std::chrono::duration<double>(total) / std::max(sum, std::chrono::nanoseconds(1));
  for (std::chrono::nanoseconds& part : parts)
    part = std::chrono::duration_cast<std::chrono::nanoseconds>(part * scale);
}

}  // namespace

std::int64_t Frame::table_bytes(const Plan& plan, Views views) {
  const bool all = views == Views::once;
  return aligned(static_cast<std::int64_t>((all ? plan.all_inputs : plan.most_inputs) * sizeof(TensorView) +
                                           (all ? plan.all_outputs : plan.most_outputs) * sizeof(OutputView) +
                                           plan.slots * sizeof(std::byte*)));
}

Frame::Frame(const Plan& plan, Views views, std::byte* arena, std::byte* tables)
    : plan_(plan),
      keeps_views_(views == Views::once),
      inputs_(reinterpret_cast<TensorView*>(tables)),
      outputs_(reinterpret_cast<OutputView*>(inputs_ + (keeps_views_ ? plan.all_inputs : plan.most_inputs))),
      slots_(reinterpret_cast<std::byte**>(outputs_ + (keeps_views_ ? plan.all_outputs : plan.most_outputs))) {
  std::uninitialized_fill_n(slots_, plan.slots, arena);
  if (!keeps_views_) return;
  TensorView* inputs = inputs_;
  OutputView* outputs = outputs_;
  for (const Plan::Step& step : plan.steps) {
    write_views(step, inputs, outputs);
    inputs += step.inputs.size();
    outputs += step.outputs.size();
  }
}

template <typename Around>
void Frame::run_steps(StepContext& context, const Around& around) const {
  TensorView* input = inputs_;
  OutputView* output = outputs_;
  for (const Plan::Step& step : plan_.steps) {
    if (!keeps_views_) {
      input = inputs_;
      output = outputs_;
      write_views(step, input, output);
    }
    const KernelCall call{{input, step.inputs.size()},
                          {output, step.outputs.size()},
                          step.scratch == no_index ? nullptr : address_of(step.scratch),
                          plan_.workers};
    for (const Plan::Place& place : step.inputs) input++->pointer = address_of(place.buffer, place.byte_offset);
    for (const Plan::Place& place : step.outputs) output++->pointer = address_of(place.buffer, place.byte_offset);
    const NodeInfo* const node = step.can_fail ? plan_.nodes[step.node].info.get() : nullptr;
    around(step, [&] { run_step(step.kernel, call, node, context); });
  }
}

void Frame::run(StepContext& context) const {
  run_steps(context, [](const Plan::Step& /*step*/, const auto& run) { run(); });
}

void Frame::run_timed(StepContext& context, FunctionRef<void(const Plan::Step&)> before,
                      FunctionRef<void(const Plan::Step&, const StepTime&)> after) const {
  run_steps(context, [&](const Plan::Step& step, const auto& run) {
    PooledVector<std::chrono::nanoseconds> parts(step.parts.size());
    before(step);
    context.part_times = parts;
    const std::chrono::nanoseconds start = steady_time();
    run();
    const std::chrono::nanoseconds duration = steady_time() - start;
    context.part_times = {};
    context.flush.reset();
    scale_to(duration, parts);
    after(step, {start, duration, parts});
  });
}

}  // namespace tinyml::detail
