// Arithmetic, comparisons and activations. They leave the stored order of the axes as it is.
#include <cfloat>
#include <cmath>

#include "io/onnx/half_floats.hpp"
#include "io/onnx/rules/rules.hpp"
#include "io/onnx/schema.hpp"
#include "io/op_graph/elementwise_rules.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

using op_graph::binary;
using op_graph::unary;

template <Tensor (*Function)(const Tensor&, const NodeCall&)>
Values mapped(const NodeCall& call) {
  return call.value().like(Function(call.value().stored(), call));
}

template <Tensor (*Function)(const Operand&, const Operand&, const CallSite&)>
Values folded(const NodeCall& call) {
  return broadcasting(call.inputs, [](const Tensors& x) {
    Tensor result = x.front();
    for (std::size_t i = 1; i < x.size(); ++i) result = Function(result, x[i], {});
    return result;
  });
}

Values lower_mean(const NodeCall& call) {
  const Value total = folded<add>(call).front();
  return total.like(total.stored() / std::ssize(call.inputs));
}

/// Where a division of integers towards zero differs from one towards minus infinity.
Tensor rounds_up(const Tensor& a, const Tensor& b) { return mod(a, b) != 0 && logical_xor(a < 0, b < 0); }

/// Integers are divided towards zero.
Values lower_div(const NodeCall& call) {
  if (is_floating(call.value().dtype())) return binary<divide>(call);
  return broadcasting(Values{call.value(0), call.value(1)}, [](const Tensors& x) {
    return floor_divide(x[0], x[1]) + cast(rounds_up(x[0], x[1]), x[0].dtype());
  });
}

Values lower_mod(const NodeCall& call) {
  if (!call.flag("fmod")) return binary<mod>(call);
  return broadcasting(Values{call.value(0), call.value(1)}, [](const Tensors& x) {
    if (is_floating(x[0].dtype())) return sign(x[0]) * mod(abs(x[0]), abs(x[1]));
    return mod(x[0], x[1]) - where(rounds_up(x[0], x[1]), x[1], 0);
  });
}

Values lower_bit_shift(const NodeCall& call) {
  if (!call.has("direction")) throw ValueError("BitShift needs the attribute 'direction'");
  return call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? binary<left_shift>(call) : binary<right_shift>(call);
}

Values lower_pow(const NodeCall& call) {
  const Value& base = call.value();
  const double exponent = call.value(1).rank() <= base.rank() ? call.known(1).value_or(0) : 0;
  if (exponent == 2) return base.like(square(base.stored()));
  if (exponent == 3) return base.like(square(base.stored()) * base.stored());
  if (exponent == 0.5 && is_floating(base.dtype())) return base.like(sqrt(base.stored()));
  const Value result = binary<power>(call).front();
  return result.like(cast(result.stored(), base.dtype()));
}

Tensor lower_clip(const Tensor& x, const NodeCall& call) {
  const std::optional<double> low = call.has("min") ? call.real("min") : call.known(1);
  const std::optional<double> high = call.has("max") ? call.real("max") : call.known(2);
  if (low == 0 && high == 6) return relu6(x);
  // A bound that is left out is the largest finite number, so an infinity is clipped too.
  const double largest = x.dtype() == DType::float32 ? FLT_MAX : DBL_MAX;
  Tensor y = x;
  if (low == 0) {
    y = relu(y);
  } else if (low || call.has(1)) {
    y = call.has(1) ? maximum(y, reshape(call.tensor(1), {})) : maximum(y, *low);
  } else if (is_floating(x.dtype())) {
    y = maximum(y, -largest);
  }
  if (call.has(2)) return minimum(y, reshape(call.tensor(2), {}));
  return high || is_floating(x.dtype()) ? minimum(y, high.value_or(largest)) : y;
}

/// A real number outside [0, 255] wraps around as a byte, as in PyTorch and ONNX Runtime, where `cast` would saturate.
Tensor converted(const Tensor& x, DType dtype) {
  const bool wraps = dtype == DType::uint8 && is_floating(x.dtype());
  return cast(wraps ? cast(where(abs(x) < 0x1p31, x, 0), DType::int32) : x, dtype);
}

Tensor lower_cast(const Tensor& x, const NodeCall& call) {
  const std::int64_t type = call.integer("to");
  return is_half_type(type) ? rounded_to_half(x, type) : converted(x, named_dtype(call, "to"));
}
Tensor lower_cast_like(const Tensor& x, const NodeCall& call) { return converted(x, call.value(1).dtype()); }
Tensor lower_erf(const Tensor& x, const NodeCall& /*call*/) { return cast(erf(x), x.dtype()); }
Tensor lower_celu(const Tensor& x, const NodeCall& call) { return celu(x, call.real("alpha", 1)); }
Tensor lower_elu(const Tensor& x, const NodeCall& call) { return elu(x, call.real("alpha", 1)); }
Tensor lower_leaky_relu(const Tensor& x, const NodeCall& call) { return leaky_relu(x, call.real("alpha", 0.01)); }
Tensor lower_gelu(const Tensor& x, const NodeCall& call) {
  return gelu(x, call.choice("approximate", {"none", "tanh"}) == "tanh");
}
Tensor lower_selu(const Tensor& x, const NodeCall& call) {
  return elu(x, call.real("alpha", 1.6732632423543772)) * call.real("gamma", 1.0507009873554805);
}
Tensor lower_thresholded_relu(const Tensor& x, const NodeCall& call) { return where(x > call.real("alpha", 1), x, 0); }

Tensor lower_swish(const Tensor& x, const NodeCall& call) {
  const double alpha = call.real("alpha", 1);
  return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
}

Tensor lower_hard_sigmoid(const Tensor& x, const NodeCall& call) {
  const double alpha = call.real("alpha", 0.2);
  const double beta = call.real("beta", 0.5);
  return std::abs(6 * alpha - 1) < 1e-7 && beta == 0.5 ? hard_sigmoid(x) : clip(x * alpha + beta, 0, 1);
}

Tensor lower_shrink(const Tensor& x, const NodeCall& call) {
  const double bias = call.real("bias", 0);
  const double bound = call.real("lambd", 0.5);
  return cast(where(x < -bound, x + bias, where(x > bound, x - bias, 0)), x.dtype());
}

Tensor lower_is_inf(const Tensor& x, const NodeCall& call) {
  return isinf(x) && where(x > 0, call.flag("detect_positive", true), call.flag("detect_negative", true));
}

Values lower_prelu(const NodeCall& call) {
  return broadcasting(Values{call.value(0), call.value(1)},
                      [](const Tensors& x) { return where(x[0] < 0, x[0] * x[1], x[0]); });
}

Values lower_where(const NodeCall& call) {
  return broadcasting(Values{call.value(0), call.value(1), call.value(2)},
                      [](const Tensors& x) { return where(x[0], x[1], x[2]); });
}

}  // namespace

OpRules elementwise_rules() {
  return keeping_sizes_open(op_graph::with_elementwise_rules<&ForeignNames::onnx>({
      {"BitShift", lower_bit_shift, "direction"},
      {"BitwiseNot", unary<bitwise_not>},
      {"Cast", mapped<lower_cast>, "to saturate round_mode"},
      {"CastLike", mapped<lower_cast_like>, "saturate round_mode", ".t"},
      {"Celu", mapped<lower_celu>, "alpha"},
      {"Clip", mapped<lower_clip>, "min max", ".ff"},
      {"Div", lower_div},
      {"Elu", mapped<lower_elu>, "alpha"},
      {"Erf", mapped<lower_erf>},
      {"Gelu", mapped<lower_gelu>, "approximate"},
      {"HardSigmoid", mapped<lower_hard_sigmoid>, "alpha beta"},
      {"HardSwish", unary<hard_silu>},
      {"Identity", [](const NodeCall& call) -> Values { return call.value(); }},
      {"IsInf", mapped<lower_is_inf>, "detect_negative detect_positive"},
      {"LeakyRelu", mapped<lower_leaky_relu>, "alpha"},
      {"Max", folded<maximum>},
      {"Mean", lower_mean},
      {"Min", folded<minimum>},
      {"Mish", unary<mish>},
      {"Mod", lower_mod, "fmod"},
      {"PRelu", lower_prelu},
      {"Pow", lower_pow, "", ".f"},
      {"Selu", mapped<lower_selu>, "alpha gamma"},
      {"Shrink", mapped<lower_shrink>, "bias lambd"},
      {"Softsign", unary<softsign>},
      {"Sum", folded<add>},
      {"Swish", mapped<lower_swish>, "alpha"},
      {"ThresholdedRelu", mapped<lower_thresholded_relu>, "alpha"},
      {"Where", lower_where},
      {"Xor", binary<logical_xor>},
  }));
}

}  // namespace tinyml::detail::onnx
