// Runs one op on tensors that have values.
#pragma once
#include "tinyml/core/apply.hpp"

namespace tinyml::detail {

/// Allocates the outputs and runs the op, unseen by tapes and traces.
[[nodiscard]] TensorList execute(const Op& op, TensorSpan inputs, SpecSpan input_specs, SpecSpan output_specs);

}  // namespace tinyml::detail
