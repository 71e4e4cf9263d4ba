// Turns a call of a function on tensors into a Graph.
#pragma once
#include <algorithm>
#include <optional>
#include <span>

#include "graph/graph.hpp"
#include "support/lists.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail {

/// The dtype and shape of each input; none for an undefined tensor.
using Signature = std::vector<std::optional<TensorSpec>>;

[[nodiscard]] inline Signature signature_of(TensorSpan inputs) {
  return transformed(inputs, [](const Tensor& x) { return x.defined() ? std::optional(x.spec()) : std::nullopt; });
}

[[nodiscard]] inline bool has_signature(TensorSpan inputs, const Signature& signature) {
  return std::ranges::equal(inputs, signature, [](const Tensor& input, const std::optional<TensorSpec>& spec) {
    return spec ? input.defined() && input.spec() == *spec : !input.defined();
  });
}

struct TracedCall {
  Graph graph;
  Tensors results;  ///< As the body returned them.
};

/// With `sizes`, the body may open the sizes of its inputs.
[[nodiscard]] TracedCall trace_call(FunctionRef<Tensors(TensorSpan)> body, const Signature& signature,
                                    SizeLog* sizes = nullptr);

}  // namespace tinyml::detail
