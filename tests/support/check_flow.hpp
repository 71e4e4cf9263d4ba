// Checks a function with control flow: as a graph against its eager run, and its gradients against finite differences.
#pragma once
#include <functional>
#include <string>

#include "tinyml/core/record.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::testing {

using FlowFunction = std::function<Tensors(const Tensors&)>;

/// Compares the outputs, and the gradients for all floating inputs, of the eager run with those of graphs: with all
/// passes, with none, and on the reference kernels. Each set of inputs must have the same signature and needs no new
/// trace.
void check_traced(const FlowFunction& f, const std::vector<Tensors>& input_sets);

/// The same, and then compares the graph's gradients with finite differences in float64.
void check_flow(const FlowFunction& f, const std::vector<Tensors>& input_sets);

/// `f` with the gradients of a weighted sum of its outputs appended, one for each floating input.
[[nodiscard]] FlowFunction with_gradients(const FlowFunction& f);

/// The trace of one warm run of `f` as a graph.
[[nodiscard]] Trace record_graph(const FlowFunction& f, const Tensors& inputs, const Passes& passes = {});

/// How often nodes of this type were executed; with `own_kernel`, without the times that they were fused into another.
[[nodiscard]] std::int64_t runs_of(const Trace& trace, const std::string& op_type, bool own_kernel = false);

}  // namespace tinyml::testing
