#include "profiler/query/bad_values.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/scope_stack.hpp"

namespace tinyml::detail {

SourceFrame source_of(const NodeInfo& node) {
  const auto users =
      std::ranges::find_if_not(node.frames.rbegin(), node.frames.rend(), is_library_file, &SourceFrame::file);
  if (users != node.frames.rend()) return *users;
  return node.frames.empty() ? SourceFrame() : node.frames.back();
}

void visit_producers(const ProfileRecords& records, NodeIndex node, FunctionRef<bool(NodeIndex)> visit) {
  std::vector<NodeIndex> pending{node};
  std::unordered_set<NodeIndex> met{node};
  while (!pending.empty()) {
    const NodeInfo& consumer = *records.node(pending.back()).info;
    pending.pop_back();
    for (const std::string& name : consumer.inputs) {
      const auto producer = records.index.find(name);
      if (producer != records.index.end() && met.insert(producer->second).second && !visit(producer->second))
        pending.push_back(producer->second);
    }
  }
}

void find_bad_value(std::optional<BadValue>& bad, std::int64_t number, const StepRecord& step,
                    const ProfileRecords& records) {
  if (step.outputs.empty()) return;
  if (bad && number < bad->step) {  // Steps on several threads end in any order.
    std::optional<BadValue> earlier;
    find_bad_value(earlier, number, step, records);
    if (earlier && (!earlier->first_nan.empty() || bad->first_nan.empty())) bad = std::move(earlier);
    return;
  }
  if (bad && !bad->first_nan.empty()) return;
  const auto blame = [&](NodeIndex node) {
    const NodeInfoPointer info = records.annotated(records.node(node).info);
    bad = {number, info->name, source_of(*info)};
  };
  // For each node that has given values so far, the one whose infinity it passed on, or `no_node`.
  std::unordered_map<NodeIndex, NodeIndex> origins;
  const auto origin_of = [&](NodeIndex node) {
    NodeIndex origin = no_node;
    visit_producers(records, node, [&](NodeIndex producer) {
      const auto found = origins.find(producer);
      if (found != origins.end() && origin == no_node) origin = found->second;
      return found != origins.end();
    });
    return origin == no_node ? node : origin;
  };

  // An infinity in a variable comes from an update in an earlier step. One in a forward pass, as of a mask, does not.
  const NodeRecord* const blamed = bad ? records.find(bad->node) : nullptr;
  const bool blames_update = blamed != nullptr && blamed->info->stage != TrainingStage::forward;
  for (const OutputRecord& output : step.outputs) {
    if (output.summary.nans > 0) {
      const NodeIndex origin = origin_of(output.node);
      const bool from_variable = origin != output.node && records.node(origin).info->kind == NodeKind::variable;
      if (!blames_update || !from_variable) blame(origin);
      if (bad) bad->first_nan = records.node(output.node).info->name;
      return;
    }
    if (output.summary.infinities > 0) {
      origins[output.node] = origin_of(output.node);
      if (!bad) blame(output.node);
    } else if (output.index == 0) {
      origins[output.node] = no_node;
    }
  }
}

}  // namespace tinyml::detail
