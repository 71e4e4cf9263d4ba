// In each step of a backward loop, the gradient of `x[i]` is one entry among zeros, and it is added to a sum of the
// size of x. Done as written, that takes time quadratic in the length. Here the sum becomes what the entry is added to.
#include <algorithm>

#include "autograd/backward.hpp"
#include "autograd/identity.hpp"
#include "graph/passes/loop_passes.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "ops/shape/gather_ops.hpp"

namespace tinyml::detail {
namespace {

/// The input of a loop or a branch that one of its outputs is a sum from, or `no_index`.
std::size_t start_of_sum(const GraphNode& node, ValueId output) {
  const auto k = static_cast<std::size_t>(std::ranges::find(node.outputs, output) - node.outputs.begin());
  if (const auto* loop = node.as<Loop>()) {
    return k >= 1 && k <= loop->parts->carried.size() && loop->parts->carried[k - 1].sums ? k + 1 : no_index;
  }
  const auto* cond = node.as<Cond>();
  return cond == nullptr || cond->branches->sum_of[k] == no_index ? no_index : 1 + cond->branches->sum_of[k];
}

bool fold_into_term(Graph& graph, const ValueUses& uses, GraphNode& add, ValueId sum, ValueId term) {
  GraphNode& maker = graph.nodes[uses.producer[term]];
  if (maker.kind != GraphNode::Kind::op || uses.sole_consumer(term) == no_index ||
      graph.specs[sum] != graph.specs[term]) {
    return false;
  }
  if (const auto* scatter = maker.as<ScatterAddOp>(); scatter != nullptr && scatter->zeros_shape) {
    GraphNode onto = std::exchange(maker, {.kind = GraphNode::Kind::removed});
    onto.set_op(ScatterAddOp{scatter->axis, std::nullopt});
    onto.inputs.push_back(sum);
    onto.outputs = add.outputs;
    onto.absorb(add);
    add = std::move(onto);
    return true;
  }
  const std::size_t start = start_of_sum(maker, term);
  if (start == no_index || uses.producer[sum] >= uses.producer[term]) return false;
  const Tensor zeros = constant_in(graph, uses, maker.inputs[start]);
  if (!zeros.defined() || !is_zeros_view(zeros)) return false;
  maker.inputs[start] = sum;
  add.inputs = {term};
  add.set_op(PassOn{});
  return true;
}

}  // namespace

void accumulate_in_place(Graph& graph) {
  const ValueUses uses(graph);
  for (GraphNode& node : graph.nodes) {
    const auto* op = node.as<Elementwise>();
    if (op == nullptr || op->function != Elementwise::Function::add) continue;
    const ValueId first = node.inputs[0];
    const ValueId second = node.inputs[1];
    if (!fold_into_term(graph, uses, node, first, second)) fold_into_term(graph, uses, node, second, first);
  }
  graph.compact();
}

}  // namespace tinyml::detail
