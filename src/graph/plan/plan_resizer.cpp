#include "graph/plan/plan_resizer.hpp"

#include <algorithm>

namespace tinyml::detail {
namespace {

/// It stays in its buffer, which memory planning may have merged with another.
void move_to(Plan::Place& place, const Plan::Place& now) {
  place.byte_offset = now.byte_offset;
  place.view = now.view;
}

}  // namespace

std::optional<Plan::Place> PlanResizer::view_of(const GraphNode& node, const TensorSpec& spec) const {
  if (node.inputs.empty() || node.outputs.size() != 1 || spec.size() == 0) return std::nullopt;
  const Plan::Place& source = places_[node.inputs.front()];
  const std::optional<Layout> layout = node.op->view(source.view);
  if (!layout) return std::nullopt;
  return Plan::Place{
      source.buffer, source.byte_offset + layout->offset * size_of(spec.dtype), {spec, layout->strides, nullptr}};
}

void PlanResizer::resize_buffer(std::size_t buffer, const TensorSpec& spec) {
  Plan::Buffer& held = plan_.buffers[buffer];
  if (held.kind == Plan::Buffer::Kind::arena && aligned(held.spec.bytes()) != aligned(spec.bytes()))
    arena_has_changed_ = true;
  held.spec = spec;
}

void PlanResizer::resize_whole(Plan::Place& place, const TensorSpec& spec) {
  if (place.view.spec == spec) return;
  place.view = {spec, contiguous_strides(spec.shape), nullptr};
  resize_buffer(place.buffer, spec);
}

bool PlanResizer::choose_kernel(Plan::Step& step) {
  SpecList inputs;
  for (const Plan::Place& input : step.inputs) inputs.push_back(input.view.spec);
  const Kernel kernel = plan_.backend->kernel_for(*step.op, inputs, plan_.workers);
  const Kernel& old = step.kernel;
  if (kernel.overwrites != old.overwrites || kernel.tuned != old.tuned || kernel.undo != old.undo ||
      (kernel.scratch_bytes != 0) != (step.scratch != no_index)) {
    return false;
  }
  step.kernel = kernel;
  if (step.scratch != no_index) resize_buffer(step.scratch, {DType::uint8, {kernel.scratch_bytes}});
  return kernel.strided_inputs ||
         std::ranges::all_of(step.inputs, [](const Plan::Place& input) { return input.view.is_contiguous(); });
}

bool PlanResizer::redo(std::size_t node, SpecSpan outputs) {
  const GraphNode& redone = plan_.nodes[node];
  const std::size_t at = plan_.origins->steps[node];
  const bool is_op = redone.kind == GraphNode::Kind::op;
  if (is_op && at == no_index && std::ranges::any_of(outputs, &TensorSpec::size)) {
    const std::optional<Plan::Place> view = view_of(redone, outputs.front());
    if (view) move_to(places_[redone.outputs.front()], *view);
    return view.has_value();
  }
  for (std::size_t k = 0; k < outputs.size(); ++k) resize_whole(places_[redone.outputs[k]], outputs[k]);
  if (at == no_index) return true;

  Plan::Step& step = plan_.steps[at];
  for (std::size_t k = 0; k < outputs.size(); ++k) move_to(step.outputs[k], places_[redone.outputs[k]]);
  if (is_view_copy(step)) {
    const std::optional<Plan::Place> copied = view_of(redone, outputs.front());
    if (copied) move_to(step.inputs.front(), *copied);
    return copied.has_value();
  }
  for (std::size_t i = 0; i < step.inputs.size(); ++i) move_to(step.inputs[i], places_[redone.inputs[i]]);
  step.op = redone.op;
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const Plan::Buffer& buffer = plan_.buffers[step.outputs[k].buffer];
    if (buffer.overwrites == no_index || step.changes_variable) continue;
    // The sizes that it was planned for may have had more in common than those of the trace.
    if (plan_.buffers[buffer.overwrites].spec.bytes() != buffer.spec.bytes() ||
        !output_may_overwrite(step, k, buffer.overwrites))
      return false;
  }
  return choose_kernel(step);
}

bool PlanResizer::finish(const Graph& graph) {
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    if (graph.outputs[i] != no_index) move_to(plan_.outputs[i], places_[graph.outputs[i]]);
  }
  for (std::size_t i = 0; i < graph.assignments.size(); ++i) {
    move_to(plan_.assignments[i].value, places_[graph.assignments[i].value]);
    if (!plan_.assignments[i].value.view.is_contiguous()) return false;
  }
  if (arena_has_changed_) lay_out_arena(plan_);
  return true;
}

}  // namespace tinyml::detail
