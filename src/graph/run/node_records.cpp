#include "graph/run/node_records.hpp"

#include <string>

namespace tinyml::detail {
namespace {

std::int64_t bytes_of_outputs(const NodeInfo& info) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : info.output_specs) bytes += spec.bytes();
  return bytes;
}

/// `joined` is the method of the step that it is a part of.
std::shared_ptr<const KernelInfo> describe_kernel(const KernelLabel& kernel, std::string_view joined = {}) {
  std::string method(kernel.method);
  method.append(method.empty() || joined.empty() ? "" : ", ").append(joined);
  return std::make_shared<const KernelInfo>(KernelInfo{std::string(kernel.name), std::move(method), kernel.work});
}

std::vector<std::shared_ptr<const KernelInfo>> kernels_of_nodes(const Plan& plan) {
  std::vector<std::shared_ptr<const KernelInfo>> kernels(plan.nodes.size(), describe_kernel({view_name}));
  for (const Plan::Step& step : plan.steps) {
    if (step.parts.empty() && step.node != no_index && !step.prepares)
      kernels[step.node] = describe_kernel(step.kernel.label());
    for (const Plan::Part& part : step.parts) {
      if (part.node != no_index && !part.prepares)
        kernels[part.node] = describe_kernel(part.kernel, step.kernel.method);
    }
  }
  return kernels;
}

}  // namespace

RecordTable::RecordTable(const Plan& plan, std::span<const Execution> before, std::span<const Execution> after)
    : idle(before.begin(), before.end()), idle_before{before.size()}, stepped_before{0} {
  const std::vector<std::shared_ptr<const KernelInfo>> kernels = kernels_of_nodes(plan);
  for (std::size_t index = 0; index < plan.nodes.size(); ++index) {
    const GraphNode& node = plan.nodes[index];
    if (node.info != nullptr) {
      std::vector<Execution>& list = plan.has_step[index] ? stepped : idle;
      list.push_back(
          node.kind == GraphNode::Kind::op
              ? Execution{.node = node.info, .output_bytes = bytes_of_outputs(*node.info), .kernel = kernels[index]}
              : source_execution(node.info));
      for (const NodeInfoPointer& member : node.fused) list.push_back(fused_execution(member, node.info));
    }
    idle_before.push_back(idle.size());
    stepped_before.push_back(stepped.size());
  }
  idle.insert(idle.end(), after.begin(), after.end());
  idle_before.back() = idle.size();
}

Execution fused_execution(const NodeInfoPointer& node, const NodeInfoPointer& into) {
  return {.node = node, .fused_into = into, .output_bytes = bytes_of_outputs(*node)};
}

Recording::StepWork work_of(const Plan& plan, const Plan::Step& step, std::span<const SlotSource> slots,
                            std::int64_t copies) {
  Recording::StepWork work{.prepares = step.prepares};
  for (const Plan::Place& output : step.outputs) {
    const Plan::Buffer& buffer = plan.buffers[output.buffer];
    const SlotSource source = slots.empty() ? SlotSource::borrowed : slots[buffer.slot];
    const bool in_arena = buffer.kind == Plan::Buffer::Kind::arena;
    if (in_arena ? buffer.overwrites != no_index : source == SlotSource::borrowed) continue;
    work.requested_bytes += copies * buffer.spec.bytes();
    if (source == SlotSource::heap) ++work.heap_allocations;
  }
  if (!step.prepares) work.residual_bytes = work.requested_bytes;
  work.requested_bytes += copies * step.kernel.scratch_bytes;
  return work;
}

}  // namespace tinyml::detail
