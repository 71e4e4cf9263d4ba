#include "graph/run/node_records.hpp"

#include <algorithm>
#include <utility>

namespace tinyml::detail {
namespace {

std::int64_t bytes_of_outputs(const NodeInfo& info) {
  std::int64_t bytes = 0;
  for (const TensorSpec& spec : info.output_specs) bytes += spec.bytes();
  return bytes;
}

}  // namespace

RecordTable::RecordTable(const Plan& plan) : idle_before{0}, stepped_before{0} {
  for (std::size_t index = 0; index < plan.nodes.size(); ++index) {
    const GraphNode& node = plan.nodes[index];
    if (node.info != nullptr) {
      std::vector<Execution>& list = plan.has_step[index] ? stepped : idle;
      list.push_back(node.kind == GraphNode::Kind::op
                         ? Execution{.node = node.info, .output_bytes = bytes_of_outputs(*node.info)}
                         : source_execution(node.info));
      for (const NodeInfoPointer& member : node.fused) {
        list.push_back({.node = member, .fused_into = node.info, .output_bytes = bytes_of_outputs(*member)});
      }
    }
    idle_before.push_back(idle.size());
    stepped_before.push_back(stepped.size());
  }
}

void record_fused(Recording& recording, const NodeInfoPointer& node, const NodeInfoPointer& into) {
  recording.add({.node = node, .fused_into = into, .start = steady_time(), .output_bytes = bytes_of_outputs(*node)});
}

NodeRecords::NodeRecords(const Plan& plan, Recording& recording) : table_(*plan.records), recording_(recording) {
  recording.keep(plan.records);
}

void NodeRecords::add_idle_nodes_before(std::size_t node) {
  if (node == no_index || table_.idle_before[node] <= next_idle_) return;
  const std::size_t first = std::exchange(next_idle_, table_.idle_before[node]);
  recording_.add_fixed({table_.idle.data() + first, next_idle_ - first});
}

std::span<const Execution> NodeRecords::of(std::size_t node) const {
  if (node == no_index) return {};
  const std::size_t first = table_.stepped_before[node];
  return {table_.stepped.data() + first, table_.stepped_before[node + 1] - first};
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
  if (!completes) {
    unfinished_.emplace_back(node, std::move(work));
  } else if (!of(node).empty()) {
    recording_.add_measured(of(node), work);
  }
}

}  // namespace tinyml::detail
