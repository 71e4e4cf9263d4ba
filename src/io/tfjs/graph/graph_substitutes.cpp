// Rewrites the ops that TensorFlow.js lacks as ops that it has.
#include <array>

#include "graph/control/control_ops.hpp"
#include "io/export/substitution.hpp"
#include "io/tfjs/graph/graph_builder.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tfjs {
namespace {

// The two formulas here are no decompositions, since each computes more than its op does.

/// The inputs are the updates, the indices and the base. Every update is multiplied for every place, mostly by 0.
Tensors scattered_by_product(TensorSpan inputs) {
  const Tensor& indices = inputs[1];
  const Tensor& x = inputs[2];
  const Tensor hot = one_hot(flatten(indices) % x.dim(0), x.dim(0));
  const Tensor sums = matmul(transpose(hot), reshape(cast(inputs[0], DType::float32), {indices.size(), -1}));
  return {x + cast(reshape(sums, x.shape()), x.dtype())};
}

/// Both branches run, and the predicate picks from their results.
void substitute_branches(TracedGraph& graph, std::size_t at) {
  exporting::Substitution substitution(graph, at);
  const TracedNode& node = substitution.node;
  std::array<std::vector<ValueId>, 2> results;
  for (std::size_t side = 0; side < 2; ++side) {
    results[side] =
        substitution.add_traces(node.op->as<Cond>()->branches->graphs[side],
                                node.second_op->as<Cond>()->branches->graphs[side], std::span(node.inputs).subspan(1));
  }
  const auto pick = [](TensorSpan x) -> Tensors {
    return {where(cast(reshape(x[0], {}), DType::boolean), x[1], x[2])};
  };
  for (std::size_t i = 0; i < results[0].size(); ++i)
    results[0][i] = substitution.add_formula(pick, pick, std::array{node.inputs[0], results[0][i], results[1][i]})[0];
  substitution.finish(results[0]);
}

}  // namespace

bool substitute_node(TracedGraph& graph, std::size_t at) {
  if (exporting::decompose_node(graph, at)) return true;
  const TracedNode& node = graph.nodes[at];
  if (node.op->as<Cond>() != nullptr) {
    substitute_branches(graph, at);
  } else if (exporting::builtin_name(*node.op) == "ScatterAdd" && node.inputs.size() == 3) {
    exporting::replace_node(graph, at, [](TensorSpan x) { return scattered_by_product(x); });
  } else {
    return false;
  }
  return true;
}

}  // namespace tinyml::detail::tfjs
