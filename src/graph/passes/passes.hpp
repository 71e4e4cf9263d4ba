// The graph passes that back ends share, one to a file. Each leaves the graph compact and in order of execution.
#pragma once
#include "core/backend.hpp"
#include "graph/graph.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::detail {

/// Runs the chosen passes that suit any back end. What comes out has only ops that `apply` could have traced.
void simplify(Graph& graph, const Passes& passes);
/// The part of `optimize` that comes before the back end's.
void prepare_for_lowering(Graph& graph, const Passes& passes, const Backend& backend);
/// The rest of it.
void lower(Graph& graph, const Passes& passes, const Backend& backend);
/// Simplifies the graph, computes ahead what it makes from weights, and has the back end lower it.
void optimize(Graph& graph, const Passes& passes, const Backend& backend);

void remove_dead_code(Graph& graph);
void fold_constants(Graph& graph);
/// Makes derived weights of what the graph computes from weights alone.
void fold_weights(Graph& graph, const Backend& backend);
void merge_common_subexpressions(Graph& graph);
void fold_batch_norms(Graph& graph);
void merge_pads(Graph& graph);
/// Sets `ScatterOp::of_variable` where the entries of a variable are changed and the result is assigned.
void mark_scatters_into_variables(Graph& graph);

using LacksOp = FunctionRef<bool(const Graph&, const GraphNode&)>;
/// Replaces each op for which `lacks` holds with its decomposition, also in subgraphs and in what a decomposition
/// gives. An op that has none stays. Nodes for outputs that nothing reads are left to `remove_dead_code`.
void decompose_ops(Graph& graph, LacksOp lacks);
/// `op.decompose(inputs)`, for an op that came out of `depth` decompositions itself. Throws ValueError if the results
/// do not fit the op, or if the depth shows that the decompositions go round in a circle.
[[nodiscard]] Tensors decomposition_of(const Op& op, TensorSpan inputs, int depth = 0);

/// Whether a pass may merge or keep the op's results: it is a function of its inputs, and describes itself. An op need
/// not list its attributes, so one that lists none counts only if it is known to have none.
[[nodiscard]] bool is_fully_described(const GraphNode& node);

/// Moves the ops that can reject a value, and what they need, ahead of all others. Variables can then be updated in
/// place, since nothing fails after the first update.
void run_checks_first(Graph& graph, const Backend& backend);

}  // namespace tinyml::detail
