// The table of elementwise primitives, and the parts of their op that it drives. Gradients have a file of their own.
#include "ops/elementwise/elementwise_op.hpp"

#include <algorithm>
#include <array>

#include "ops/elementwise/scalar_math.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"

#if __has_include(<xtensor/core/xvectorize.hpp>)
#include <xtensor/core/xvectorize.hpp>
#else
#include <xtensor/xvectorize.hpp>
#endif

namespace tinyml::detail {
namespace {

/// The dtypes that a primitive takes.
enum class Takes : std::uint8_t { reals, numbers, booleans, anything };

enum class Gives : std::uint8_t {
  values,  ///< Its input's dtype, with a gradient.
  steps,   ///< Its input's dtype, piecewise constant.
  truths,
};

struct Primitive {
  Elementwise::Function function;
  std::string_view name;
  Takes takes = Takes::reals;
  Gives gives = Gives::values;
  int float_ops = 1;  ///< For each output element.
};

constexpr std::array<Primitive, element_function_count> make_primitives() {
  using F = Elementwise::Function;
  using enum Takes;
  using enum Gives;
  return {{
      {F::cast, "Cast", anything, values, 0},
      {F::negative, "Neg", numbers},
      {F::abs, "Abs", numbers},
      {F::sign, "Sign", numbers, steps},
      {F::square, "Square", numbers},
      {F::floor, "Floor", reals, steps},
      {F::ceil, "Ceil", reals, steps},
      {F::trunc, "Trunc", reals, steps},
      {F::round, "Round", reals, steps},
      {F::sqrt, "Sqrt"},
      {F::rsqrt, "Rsqrt", reals, values, 2},
      {F::reciprocal, "Reciprocal"},
      {F::exp, "Exp"},
      {F::expm1, "Expm1"},
      {F::log, "Log"},
      {F::log1p, "Log1p"},
      {F::sin, "Sin"},
      {F::cos, "Cos"},
      {F::tan, "Tan"},
      {F::arcsin, "Asin"},
      {F::arccos, "Acos"},
      {F::arctan, "Atan"},
      {F::sinh, "Sinh"},
      {F::cosh, "Cosh"},
      {F::tanh, "Tanh"},
      {F::arcsinh, "Asinh"},
      {F::arccosh, "Acosh"},
      {F::arctanh, "Atanh"},
      {F::erf, "Erf"},
      {F::erfinv, "Erfinv"},
      {F::relu, "Relu", numbers},
      {F::relu6, "Relu6", numbers},
      {F::sigmoid, "Sigmoid"},
      {F::softplus, "Softplus"},
      {F::silu, "Silu"},
      {F::gelu, "Gelu"},
      {F::isnan, "IsNan", anything, truths},
      {F::isinf, "IsInf", anything, truths},
      {F::isfinite, "IsFinite", anything, truths},
      {F::logical_not, "LogicalNot", booleans, truths, 0},
      {F::add, "Add", numbers},
      {F::subtract, "Sub", numbers},
      {F::multiply, "Mul", numbers},
      {F::divide, "Div"},
      {F::divide_no_nan, "DivNoNan"},
      {F::floor_divide, "FloorDiv", numbers, steps},
      {F::mod, "FloorMod", numbers},
      {F::power, "Pow", numbers},
      {F::squared_difference, "SquaredDifference", numbers, values, 2},
      {F::maximum, "Maximum", anything},
      {F::minimum, "Minimum", anything},
      {F::arctan2, "Atan2"},
      {F::leaky_relu, "LeakyRelu"},
      {F::elu, "Elu"},
      // relu(x) - x * label + log1p(exp(-abs(x)))
      {F::sigmoid_cross_entropy, "SigmoidCrossEntropyWithLogits", reals, values, 8},
      {F::relu_grad, "ReluGrad"},
      {F::relu6_grad, "Relu6Grad"},
      {F::sigmoid_grad, "SigmoidGrad"},
      {F::tanh_grad, "TanhGrad"},
      {F::gelu_grad, "GeluGrad"},
      {F::equal, "Equal", anything, truths},
      {F::not_equal, "NotEqual", anything, truths},
      {F::less, "Less", anything, truths},
      {F::less_equal, "LessEqual", anything, truths},
      {F::greater, "Greater", anything, truths},
      {F::greater_equal, "GreaterEqual", anything, truths},
      {F::logical_and, "LogicalAnd", booleans, truths, 0},
      {F::logical_or, "LogicalOr", booleans, truths, 0},
      {F::where, "Select", anything, values, 0},
  }};
}

constexpr auto primitives = make_primitives();
static_assert(std::ranges::is_sorted(primitives, {}, &Primitive::function), "each function's row is at its number");

const Primitive& primitive_of(Elementwise::Function function) { return primitives[static_cast<std::size_t>(function)]; }

bool primitive_takes(const Primitive& primitive, DType dtype) {
  if (primitive.takes == Takes::reals) return is_floating(dtype);
  return primitive.takes == Takes::anything || (primitive.takes == Takes::booleans) == (dtype == DType::boolean);
}

/// Float32 is widened too, so its reference is rounded only once.
template <typename Wide>
void elementwise_reference(Elementwise::Function function, const KernelCall& call) {
  const Shape& shape = call.output().shape();
  const auto argument = [&](std::size_t index) {
    const TensorView& input = call.input(std::min(index, call.inputs.size() - 1));
    return load<Wide>({{input.dtype(), shape}, broadcast_strides(input.shape(), input.strides, shape), input.pointer},
                      call.output().size());
  };
  const auto each = xt::vectorize([function](Wide a, Wide b, Wide c) { return evaluate(function, a, b, c); });
  const xt::xtensor<Wide, 1> a = argument(0);
  const xt::xtensor<Wide, 1> b = argument(1);
  const xt::xtensor<Wide, 1> c = argument(2);
  const xt::xtensor<Wide, 1> result = each(a, b, c);
  store(call.output(), result);
}

}  // namespace

std::string_view Elementwise::name() const { return primitive_of(function).name; }

OpTraits Elementwise::traits() const {
  return {.no_gradient = primitive_of(function).gives != Gives::values || !is_floating(cast_to)};
}

Config Elementwise::attributes() const {
  return function == Function::cast ? Config::object({{"dtype", cast_to}}) : Config::object();
}

TensorSpec Elementwise::infer(SpecSpan inputs) const {
  const Primitive& primitive = primitive_of(function);
  if (std::ssize(inputs) != arity(function)) {
    throw ValueError("{}: expected {} inputs, got {}", primitive.name, arity(function), inputs.size());
  }
  TensorSpec result{inputs.back().dtype, inputs[0].shape};
  if (!primitive_takes(primitive, result.dtype)) throw TypeError("{}: cannot take {}", primitive.name, result.dtype);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType expected = function == Function::where && i == 0 ? DType::boolean : result.dtype;
    if (inputs[i].dtype != expected) {
      throw TypeError("{}: input {} must be {}, got {}", primitive.name, i, expected, inputs[i].dtype);
    }
    if (i > 0 && !inputs[i].shape.empty() && inputs[i].shape != result.shape) {
      result.shape = broadcast_shapes(primitive.name, result.shape, inputs[i].shape);
    }
  }
  if (function == Function::cast) result.dtype = cast_to;
  if (primitive.gives == Gives::truths) result.dtype = DType::boolean;
  return result;
}

Cost Elementwise::cost(SpecSpan /*inputs*/, SpecSpan outputs) const {
  return {.float_ops = primitive_of(function).float_ops * outputs[0].size()};
}

void Elementwise::reference(const KernelCall& call) const {
  if (function == Function::cast) {
    copy_elements(call.input(), cast_to, call.output().pointer);
  } else if (is_floating(call.inputs.back().dtype())) {
    elementwise_reference<double>(function, call);
  } else {
    elementwise_reference<std::int64_t>(function, call);
  }
}

Tensor elementwise(Elementwise::Function function, TensorSpan inputs, const CallSite& site) {
  return apply(Elementwise{function}, inputs, site);
}

}  // namespace tinyml::detail
