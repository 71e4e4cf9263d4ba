// The gradients of the elementwise primitives. At ties and kinks they are TensorFlow's.
#include <numbers>

#include "ops/elementwise/elementwise_op.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml::detail {
namespace {

Tensor unary_gradient(Elementwise::Function function, const Tensor& x, const Tensor& y, const Tensor& dy) {
  using F = Elementwise::Function;
  constexpr double erf_slope = 2 * std::numbers::inv_sqrtpi;
  switch (function) {
    case F::cast: return cast(dy, x.dtype());
    case F::negative: return -dy;
    case F::abs: return dy * sign(x);
    case F::square: return dy * (x * 2);
    case F::sqrt: return dy * 0.5 / y;
    case F::rsqrt: return dy * -0.5 * (square(y) * y);
    case F::reciprocal: return -dy * square(y);
    case F::exp: return dy * y;
    case F::expm1: return dy * exp(x);
    case F::log: return dy / x;
    case F::log1p: return dy / (x + 1);
    case F::sin: return dy * cos(x);
    case F::cos: return -dy * sin(x);
    case F::tan: return dy * (square(y) + 1);
    case F::arcsin: return dy * rsqrt(1 - square(x));
    case F::arccos: return -dy * rsqrt(1 - square(x));
    case F::arctan: return dy / (square(x) + 1);
    case F::sinh: return dy * cosh(x);
    case F::cosh: return dy * sinh(x);
    case F::tanh: return elementwise(F::tanh_grad, {dy, y});
    case F::arcsinh: return dy / cosh(y);
    case F::arccosh: return dy / sinh(y);
    case F::arctanh: return dy / (1 - square(x));
    case F::erf: return dy * (exp(-square(x)) * erf_slope);
    case F::erfinv: return dy * (exp(square(y)) / erf_slope);
    case F::relu: return elementwise(F::relu_grad, {dy, y});
    case F::relu6: return elementwise(F::relu6_grad, {dy, y});
    case F::sigmoid: return elementwise(F::sigmoid_grad, {dy, y});
    case F::softplus: return dy * elementwise(F::sigmoid, x);
    case F::silu: {
      const Tensor gate = elementwise(F::sigmoid, x);
      return dy * (gate + y * (1 - gate));
    }
    case F::gelu: return elementwise(F::gelu_grad, {dy, x});
    default: return {};
  }
}

Tensor first_gradient(Elementwise::Function function, const Tensor& a, const Tensor& b, const Tensor& y,
                      const Tensor& dy) {
  using F = Elementwise::Function;
  switch (function) {
    case F::add:
    case F::subtract:
    case F::mod: return dy;
    case F::multiply: return dy * b;
    case F::divide: return dy / b;
    case F::divide_no_nan: return divide_no_nan(dy, b);
    // a^0 is constant, also at a = 0, where a^-1 is infinite.
    case F::power: return dy * (b * power(a, where(b == 0, 1, b - 1)));
    case F::squared_difference: return dy * 2 * (a - b);
    case F::maximum: return where(a >= b, dy, 0);
    case F::minimum: return where(a <= b, dy, 0);
    case F::arctan2: return dy * b / (square(a) + square(b));
    case F::leaky_relu: return where(a > 0, dy, dy * b);
    case F::elu: return where(a > 0, dy, dy * (y + b));
    case F::sigmoid_cross_entropy: return -dy * b;
    case F::relu_grad:
    case F::relu6_grad:
    case F::sigmoid_grad:
    case F::gelu_grad:
    case F::tanh_grad: return elementwise(function, {dy, b});
    default: return {};
  }
}

Tensor second_gradient(Elementwise::Function function, const Tensor& a, const Tensor& b, const Tensor& y,
                       const Tensor& dy) {
  using F = Elementwise::Function;
  switch (function) {
    case F::add: return dy;
    case F::subtract: return -dy;
    case F::multiply: return dy * a;
    case F::divide: return -dy * (y / b);
    case F::divide_no_nan: return -dy * divide_no_nan(y, b);
    case F::mod: return -dy * floor_divide(a, b);
    case F::power: return dy * y * log(where(a > 0, a, 1));
    case F::squared_difference: return dy * 2 * (b - a);
    case F::maximum: return where(a >= b, 0, dy);
    case F::minimum: return where(a <= b, 0, dy);
    case F::arctan2: return -dy * a / (square(a) + square(b));
    case F::leaky_relu: return dy * minimum(a, 0);
    case F::elu: return dy * expm1(minimum(a, 0));
    case F::sigmoid_cross_entropy: return dy * (elementwise(F::sigmoid, b) - a);
    case F::sigmoid_grad: return dy * a * (1 - b * 2);
    case F::tanh_grad: return dy * a * (b * -2);
    case F::gelu_grad:
      return dy * a * exp(square(b) * -0.5) * (2 - square(b)) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    default: return {};
  }
}

}  // namespace

Tensors Elementwise::vjp(const Backward& backward) const {
  const Tensor& a = backward.input(0);
  const Tensor& y = backward.output();
  const Tensor& dy = backward.gradient();
  Tensors gradients(backward.inputs.size());
  if (function == Function::where) {
    if (backward.needs(1)) gradients[1] = where(a, dy, 0);
    if (backward.needs(2)) gradients[2] = where(a, 0, dy);
  } else if (arity(function) == 2) {
    if (backward.needs(0)) gradients[0] = first_gradient(function, a, backward.input(1), y, dy);
    if (backward.needs(1)) gradients[1] = second_gradient(function, a, backward.input(1), y, dy);
  } else if (is_floating(a.dtype())) {
    gradients[0] = unary_gradient(function, a, y, dy);
  }
  return gradients;
}

}  // namespace tinyml::detail
