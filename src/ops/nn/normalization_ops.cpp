// What the normalization ops share.
#include "ops/nn/normalization_ops.hpp"

#include <cmath>

#include "tinyml/autograd/grad.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/reductions.hpp"

namespace tinyml::detail {

void require_parameter(std::string_view who, std::string_view name, const TensorSpec& parameter, const TensorSpec& x,
                       const Shape& shape) {
  if (!is_floating(x.dtype)) throw TypeError("{}: expected a floating input, got {}", who, x);
  if (parameter.dtype != x.dtype) {
    throw TypeError("{}: {} must be {}, as the input is, got {}", who, name, x.dtype, parameter.dtype);
  }
  if (parameter.shape != shape) {
    throw ShapeError("{}: {} must have shape {} for an input of shape {}, got {}", who, name, shape, x.shape,
                     parameter.shape);
  }
}

void require_epsilon(std::string_view who, double epsilon) {
  if (!std::isfinite(epsilon) || epsilon < 0) {
    throw ValueError("{}: epsilon must be finite and not negative, got {}", who, epsilon);
  }
}

Tensors vjp_of_formula(const Backward& backward, FunctionRef<Tensors(const Tensors&)> formula) {
  GradientTape tape;
  const Tensors inputs = watched_alias(tape, backward.inputs.to_vector());
  const Tensors outputs = formula(inputs);
  Tensor total = sum(outputs[0] * backward.gradient(0));
  for (std::size_t i = 1; i < outputs.size(); ++i) total += sum(outputs[i] * backward.gradient(i));
  return tape.gradient(total, inputs);
}

}  // namespace tinyml::detail
