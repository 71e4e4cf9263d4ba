// Computes once what several nodes compute from the same inputs.
#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <typeinfo>
#include <utility>

#include "graph/control/control_ops.hpp"
#include "graph/passes/passes.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/products/matmul_op.hpp"
#include "support/lists.hpp"

namespace tinyml::detail {
namespace {

bool computes_the_same(const Graph& graph, const GraphNode& a, const GraphNode& b) {
  const Op& first = *a.op;
  const Op& second = *b.op;
  if ((a.resize == nullptr) != (b.resize == nullptr)) return false;  // Their numbers are equal only by chance.
  // The library's ops list all their members as attributes. A user's may leave one out.
  return typeid(first) == typeid(second) && first.name() == second.name() &&
         graph.specs_of(a.outputs) == graph.specs_of(b.outputs) && (first.is_builtin() || first.same_as(second));
}

}  // namespace

bool is_fully_described(const GraphNode& node) {
  if (node.op->traits().stateful || is_control(node)) return false;
  return node.as<MatMul>() != nullptr || node.as<Elementwise>() != nullptr || node.op->attributes() != Config::object();
}

void merge_common_subexpressions(Graph& graph) {
  std::vector<ValueId> merged_into(graph.specs.size());
  std::iota(merged_into.begin(), merged_into.end(), ValueId{0});
  // Each number in the source is a constant of its own. Equal ones stay, but count as the first of them.
  std::vector<ValueId> counts_as = merged_into;
  std::map<std::pair<DType, std::uint64_t>, ValueId> scalars;
  std::map<std::pair<std::vector<ValueId>, std::string>, std::vector<GraphNode*>> readers;  // By inputs and attributes.

  for (GraphNode& node : graph.nodes) {
    if (node.kind == GraphNode::Kind::constant && node.constant.rank() == 0) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, node.constant.view().pointer, static_cast<std::size_t>(node.constant.spec().bytes()));
      counts_as[node.outputs.front()] =
          scalars.try_emplace({node.constant.dtype(), bits}, node.outputs.front()).first->second;
    }
    for (ValueId& value : node.inputs) value = merged_into[value];
    if (node.kind != GraphNode::Kind::op || !is_fully_described(node)) continue;

    std::vector<GraphNode*>& earlier = readers[{elements_at(counts_as, node.inputs), to_string(node.op->attributes())}];
    const auto same =
        std::ranges::find_if(earlier, [&](const GraphNode* other) { return computes_the_same(graph, *other, node); });
    if (same == earlier.end()) {
      earlier.push_back(&node);
      continue;
    }
    for (std::size_t k = 0; k < node.outputs.size(); ++k) merged_into[node.outputs[k]] = (*same)->outputs[k];
    (*same)->absorb(node);
  }
  for (ValueId& value : graph.outputs) value = value == no_index ? no_index : merged_into[value];
  for (Graph::Assignment& assignment : graph.assignments) assignment.value = merged_into[assignment.value];
  graph.compact();
}

}  // namespace tinyml::detail
