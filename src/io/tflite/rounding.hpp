// Rounds the values of a quantized graph as the interpreter's reference kernels do.
#pragma once
#include "io/tflite/operators.hpp"

namespace tinyml::detail::tflite {

/// The real result `y` of a node, on the steps of its quantized tensor.
[[nodiscard]] Value rounded_result(Call call, Arithmetic arithmetic, const Value& y, const StoredTensor& declared);

/// The real values `x` of a quantized tensor, as a comparison sees them.
[[nodiscard]] Value as_compared(const Value& x, const StoredTensor& declared);

/// Whether a node has dynamic range: it multiplies the float input `data` by quantized `weights`.
[[nodiscard]] bool has_dynamic_range(const NodeTensors& tensors, std::size_t data, std::size_t weights);

/// What such a node makes of its input: 8 bits, with a scale for each part that spans the `axes`.
[[nodiscard]] Tensor in_dynamic_range(const Tensor& x, const Axes& axes, bool asymmetric);

}  // namespace tinyml::detail::tflite
