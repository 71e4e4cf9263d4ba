// Shape inference with open sizes, on top of rules that only know concrete ones.
#pragma once
#include "tinyml/core/function_ref.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail {

/// Calls `infer` with two sets of stand-ins for the open sizes; the output sizes that differ are open. If no stand-ins
/// fit, it throws the error that the first ones gave.
[[nodiscard]] TensorSpecs probe_open_sizes(const TensorSpecs& inputs,
                                           FunctionRef<TensorSpecs(const TensorSpecs& concrete)> infer);

}  // namespace tinyml::detail
