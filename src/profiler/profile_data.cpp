// Sums executions into steps, and steps into a node's own numbers.
#include "profiler/profile_data.hpp"

#include <algorithm>
#include <chrono>

namespace tinyml {
namespace {

/// Calls `combine` on each pair of like fields.
template <typename Combine>
void combine_fields(ProfileValues& a, const ProfileValues& b, Combine combine) {
  using Values = ProfileValues;
  for (const auto time : {&Values::exec_time, &Values::cpu_exec_time, &Values::accelerator_exec_time}) {
    a.*time = std::chrono::nanoseconds(combine((a.*time).count(), (b.*time).count()));
  }
  for (const auto count : {&Values::exec_micros, &Values::cpu_exec_micros, &Values::accelerator_exec_micros,
                           &Values::run_count, &Values::definition_count, &Values::requested_bytes, &Values::peak_bytes,
                           &Values::residual_bytes, &Values::output_bytes, &Values::heap_allocations,
                           &Values::parameters, &Values::float_ops, &Values::static_float_ops}) {
    a.*count = combine(a.*count, b.*count);
  }
}

ProfileValues values_of(const Execution& execution) {
  const NodeInfo& node = *execution.node;
  ProfileValues values{.cpu_exec_time = execution.duration,
                       .run_count = 1,
                       .requested_bytes = execution.requested_bytes,
                       .peak_bytes = execution.peak_bytes,
                       .residual_bytes = execution.residual_bytes,
                       .output_bytes = execution.output_bytes,
                       .heap_allocations = execution.heap_allocations,
                       .float_ops = node.float_ops.value_or(0)};
  if (node.kind == NodeKind::variable || node.kind == NodeKind::constant) {
    const std::int64_t bytes = node.output_specs.empty() ? execution.output_bytes : node.output_specs[0].bytes();
    values.requested_bytes = values.peak_bytes = values.residual_bytes = values.output_bytes = bytes;
  }
  return values;
}

/// The mean over the steps that `step` selects and in which the node ran; none if it ran in none of them.
detail::ProfileRecords::Runs selected_runs(const detail::ProfileRecords::Node& node, std::int64_t step) {
  if (step >= 0) {
    const auto found = node.steps.find(step);
    return found == node.steps.end() ? detail::ProfileRecords::Runs{} : found->second;
  }
  if (node.steps.empty()) return {};
  ProfileValues sums;
  for (const auto& [number, runs] : node.steps) sums += runs.sums;
  detail::ProfileRecords::Runs mean{.fused_into = node.steps.rbegin()->second.fused_into};
  const auto steps = static_cast<std::int64_t>(node.steps.size());
  combine_fields(mean.sums, sums, [&](std::int64_t, std::int64_t sum) { return sum / steps; });
  return mean;
}

std::vector<Shape> shapes_of(const std::vector<TensorSpec>& specs) {
  std::vector<Shape> shapes;
  shapes.reserve(specs.size());
  for (const TensorSpec& spec : specs) shapes.push_back(spec.shape);
  return shapes;
}

}  // namespace

ProfileValues& ProfileValues::operator+=(const ProfileValues& other) {
  combine_fields(*this, other, [](std::int64_t a, std::int64_t b) { return a + b; });
  return *this;
}

namespace detail {

void ProfileRecords::add_node(const std::shared_ptr<const NodeInfo>& info) {
  nodes_.try_emplace(info->name, Node{.info = info});
}

void ProfileRecords::add_trace(std::int64_t step, const Trace& trace) {
  arena_bytes_[step] = std::max(arena_bytes_[step], trace.arena_bytes);
  for (const Execution& execution : trace.executions) {
    Node& node = nodes_[execution.node->name];
    node.info = execution.node;
    Runs& runs = node.steps[step];
    runs.sums += values_of(execution);
    runs.fused_into = execution.fused_into ? execution.fused_into->name : "";
  }
}

double ProfileRecords::coverage() const {
  const auto ran = std::count_if(nodes_.begin(), nodes_.end(), [](const auto& n) { return !n.second.steps.empty(); });
  return nodes_.empty() ? 0 : static_cast<double>(ran) / static_cast<double>(nodes_.size());
}

ProfileNode ProfileRecords::describe(const Node& node, std::int64_t step) const {
  const NodeInfo& info = *node.info;
  Runs runs = selected_runs(node, step);
  ProfileNode result{.name = info.name,
                     .self = runs.sums,
                     .op_type = info.op_type,
                     .op_types = {info.op_type},
                     .shapes = shapes_of(info.output_specs),
                     .input_shapes = shapes_of(info.input_specs),
                     .fused_into = std::move(runs.fused_into),
                     .is_variable = info.kind == NodeKind::variable,
                     .float_ops_unknown = info.kind == NodeKind::op && !info.float_ops};

  ProfileValues& self = result.self;
  if (self.run_count > 0) self.cpu_exec_time = std::max(self.cpu_exec_time, std::chrono::nanoseconds(1));
  self.exec_time = self.cpu_exec_time + self.accelerator_exec_time;
  self.cpu_exec_micros = std::chrono::ceil<std::chrono::microseconds>(self.cpu_exec_time).count();
  self.exec_micros = self.cpu_exec_micros + self.accelerator_exec_micros;
  self.definition_count = 1;
  self.static_float_ops = info.float_ops.value_or(0);
  if (arena_bytes_.empty()) self.float_ops = self.static_float_ops;
  if (result.is_variable && !result.shapes.empty() && result.shapes[0].is_concrete()) {
    self.parameters = result.shapes[0].elements();
  }

  if (!node.steps.empty()) {
    result.devices = {"cpu:0"};
    result.op_types.push_back(result.devices[0]);
  }
  if (result.is_variable && info.trainable) result.op_types.emplace_back("_trainable_variables");
  std::sort(result.op_types.begin(), result.op_types.end());
  return result;
}

}  // namespace detail
}  // namespace tinyml
