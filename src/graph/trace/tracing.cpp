#include "graph/trace/tracing.hpp"

#include "graph/trace/builder.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::detail {

TracedCall trace_call(FunctionRef<Tensors(TensorSpan)> body, const Signature& signature, SizeLog* sizes) {
  GraphBuilder builder;
  builder.sizes = sizes;
  const ModesGuard guard(builder.tracing_modes());
  Tensors inputs;
  for (const std::optional<TensorSpec>& spec : signature) {
    inputs.push_back(spec ? builder.add_input(*spec) : Tensor());
    builder.graph().inputs.push_back(spec ? builder.value_of(inputs.back()) : no_index);
  }
  Tensors results = body(inputs);
  Graph graph = builder.finish(results);
  return {std::move(graph), std::move(results)};
}

Tensors trace_shapes(const GraphFunction::Body& body, std::span<const TensorSpec> inputs) {
  return trace_call(body, Signature(inputs.begin(), inputs.end())).results;
}

}  // namespace tinyml::detail
