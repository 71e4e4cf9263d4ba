// Turns a call of a function on tensors into a Graph.
#pragma once
#include <optional>
#include <span>

#include "graph/graph.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {

/// The dtype and shape of each input; none for an undefined tensor.
using Signature = std::vector<std::optional<TensorSpec>>;

struct TracedCall {
  Graph graph;
  Tensors results;  ///< As the body returned them.
};

[[nodiscard]] TracedCall trace_call(FunctionRef<Tensors(TensorSpan)> body, const Signature& signature);

}  // namespace tinyml::detail
