#include "graph/node_records.hpp"

#include <algorithm>

namespace tinyml::detail {
namespace {

std::int64_t bytes_of_outputs(const NodeInfo& info) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : info.output_specs) bytes += spec.bytes();
  return bytes;
}

}  // namespace

void NodeRecords::add_idle_nodes_before(std::size_t node) {
  for (; node != no_index && next_idle_ < node; ++next_idle_) {
    const GraphNode& idle = plan_.nodes[next_idle_];
    if (idle.info == nullptr || plan_.has_step[next_idle_]) continue;
    Execution record = idle.kind == GraphNode::Kind::op ? Execution() : source_execution(idle.info);
    add(idle, record);
  }
}

void NodeRecords::charge(std::size_t node, Execution work, bool completes) {
  if (node == no_index) return;
  if (const auto earlier = std::ranges::find(unfinished_, node, &std::pair<std::size_t, Execution>::first);
      earlier != unfinished_.end()) {
    work.duration += earlier->second.duration;
    work.start -= earlier->second.duration;
    work.requested_bytes += earlier->second.requested_bytes;
    work.heap_allocations += earlier->second.heap_allocations;
    unfinished_.erase(earlier);
  }
  work.peak_bytes = work.requested_bytes;
  if (!completes) {
    unfinished_.emplace_back(node, std::move(work));
  } else if (plan_.nodes[node].info != nullptr) {
    add(plan_.nodes[node], work);
  }
}

void NodeRecords::add(const GraphNode& node, Execution& record) {
  record.node = node.info;
  if (node.kind == GraphNode::Kind::op) record.output_bytes = bytes_of_outputs(*node.info);
  recording_.add(record);
  for (const NodeInfoPointer& member : node.fused) {
    recording_.add(
        {.node = member, .fused_into = node.info, .start = record.start, .output_bytes = bytes_of_outputs(*member)});
  }
}

}  // namespace tinyml::detail
