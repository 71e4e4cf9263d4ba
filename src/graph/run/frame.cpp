#include "graph/run/frame.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

namespace tinyml::detail {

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

void Frame::undo_before(const Plan::Step* end) const noexcept {
  for (const Plan::Step* step = end; step != plan_.steps.data();) {
    --step;
    if (step->changes_variable) step->kernel.undo(address_of(step->scratch), address_of(step->outputs.front().buffer));
  }
}

void Frame::run(StepContext& context) const {
  run_each(context, [](const Plan::Step& /*step*/, const auto& run) { run(); });
}

void scale_parts(std::span<std::uint64_t> parts, std::uint64_t total) {
  const std::uint64_t sum = std::accumulate(parts.begin(), parts.end(), std::uint64_t{0});
  const double scale = static_cast<double>(total) / static_cast<double>(std::max<std::uint64_t>(sum, 1));
  for (std::uint64_t& part : parts.first(parts.size() - 1)) {
    part = std::min(static_cast<std::uint64_t>(static_cast<double>(part) * scale), total);
    total -= part;
  }
  parts.back() = total;
}

}  // namespace tinyml::detail
