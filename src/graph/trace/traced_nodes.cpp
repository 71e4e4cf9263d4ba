#include "graph/trace/traced_nodes.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "graph/control/control_ops.hpp"
#include "platform/checked_math.hpp"

namespace tinyml::detail {
namespace {

/// None if it depends on values.
using RunCount = std::optional<std::int64_t>;
/// The single integers and truths of a graph that are the same in every run.
using FixedIntegers = std::unordered_map<ValueId, std::int64_t>;

RunCount turns_of(const LoopParts& loop, const FixedIntegers& fixed) {
  const auto count = fixed.find(loop.count);
  const auto enter = fixed.find(loop.enter);
  if (enter != fixed.end() && enter->second == 0) return 0;
  if (count == fixed.end() || enter == fixed.end() || loop.proceed != no_index) return std::nullopt;
  return std::max<std::int64_t>(count->second, 0);
}

RunCount nested_runs(RunCount outer, RunCount turns) {
  std::int64_t product = 0;
  return !outer || !turns || product_overflows(*outer, *turns, product) ? RunCount() : product;
}

void list_node(const NodeInfoPointer& info, RunCount runs, std::vector<NodeInfoPointer>& infos) {
  if (info == nullptr) return;
  if (runs == 1) return infos.push_back(info);
  const std::shared_ptr<NodeInfo> repeated = std::make_shared<NodeInfo>(*info);
  repeated->runs = runs;
  infos.push_back(repeated);
}

void list_nodes(const Graph& graph, RunCount runs, FixedIntegers fixed, std::vector<NodeInfoPointer>& infos) {
  for (const GraphNode& node : graph.nodes) {
    if (node.constant.defined() && node.constant.size() == 1 && !is_floating(node.constant.dtype())) {
      fixed[node.outputs.front()] = node.constant.item<std::int64_t>();
    } else if (node.as<Loop>() != nullptr) {
      const LoopParts loop = open_loop(node);
      const RunCount turns = turns_of(loop, fixed);
      if (turns) fixed[loop.trips] = *turns;  // Its gradient takes as many.
      FixedIntegers inside;
      for (const LoopParts::Link& link : loop.invariants) {
        if (const auto found = fixed.find(link.outer); found != fixed.end()) inside[link.inner] = found->second;
      }
      list_nodes(loop.body, nested_runs(runs, turns), std::move(inside), infos);
      for (const std::vector<LoopParts::Link>* links : {&loop.sequences, &loop.stacks}) {
        for (const LoopParts::Link& link : *links) {
          for (const LoopParts::Replaced& each : link.replaced) list_node(each.node, nested_runs(runs, turns), infos);
        }
      }
    } else {
      for (const Graph* branch : subgraphs_of(node)) list_nodes(*branch, runs, {}, infos);
    }
    list_node(node.info, runs, infos);
  }
}

}  // namespace

std::vector<NodeInfoPointer> traced_nodes(const Graph& graph) {
  std::vector<NodeInfoPointer> infos;
  list_nodes(graph, 1, {}, infos);
  return infos;
}

}  // namespace tinyml::detail
