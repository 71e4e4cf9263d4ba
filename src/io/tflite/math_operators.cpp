// The elementwise ops, the reductions and the Fourier transform.
#include <algorithm>

#include "io/tflite/operators.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {
namespace {

/// Integers are divided towards zero.
Values lite_divide(Call call) {
  return op_graph::broadcasting(Values{call.value(0), call.value(1)}, [](const Tensors& x) {
    return is_floating(x[0].dtype()) ? x[0] / x[1] : floor_divide(abs(x[0]), abs(x[1])) * sign(x[0]) * sign(x[1]);
  });
}

/// The count is clipped to the width of the file's type.
Values lite_right_shift(Call call) {
  const int most = bits_of(tensors_of(call.node).outputs.at(0)->type) - 1;
  return op_graph::broadcasting(Values{call.value(0), call.value(1)},
                                [&](const Tensors& x) { return right_shift(x[0], clip(x[1], 0, most)); });
}

/// An axis may be listed twice.
Values lite_reduce(Call call) {
  Integers axes = call.integers(1);
  for (std::int64_t& axis : axes) {
    if (axis < 0 && axis >= -call.value().rank()) axis += call.value().rank();
  }
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return as_tensorflow(call, find_operator(call.node.type)->tensorflow, {call.value(), Value(tensor(axes))});
}

template <int Low>
Values lite_clip_to_one(Call call) {
  return call.value().like(clip(call.value().stored(), Low, 1));
}

Values lite_softmax(Call call) {
  const double beta = call.real("beta");
  return softmax(beta == 1 ? call.tensor() : call.tensor() * beta);
}

Values lite_l2_normalization(Call call) {
  constexpr double least_norm = 1e-6;
  return call.tensor() / maximum(sqrt(sum(square(call.tensor()), -1, {.keepdims = true})), least_norm);
}

Values lite_bucketize(Call call) {
  return sum(expand_dims(cast(call.tensor(), DType::float64), -1) >= tensor(call.reals("boundaries")), -1);
}

Values lite_rfft2d(Call call) {
  const Integers lengths = call.integers(1);
  Tensor y = rfft(call.tensor(), lengths.at(1));
  if (lengths[0] != 1 || y.dim(-3) != 1) y = swapaxes(fft(swapaxes(y, -2, -3), lengths[0]), -2, -3);
  return Value::sequence({take(y, 0, -1), take(y, 1, -1)});
}

}  // namespace

Operators math_operators() {
  using enum Arithmetic;
  const Options reducer{27, {flag_option("keep_dims")}};
  Operators operators{
      // The second option chooses between two kernels for int16, which mean the same.
      {"ADD", "Add", add, {11, {activation_option, redundant_option}}},
      {"SUB", "Sub", add, {28, {activation_option, redundant_option}}},
      {"MUL", "Mul", multiply, {21, {activation_option}}},
      {"DIV", "", real, {29, {activation_option}}, lite_divide},
      {"MAXIMUM", "Maximum", moves},
      {"MINIMUM", "Minimum", moves},
      {"BITWISE_XOR", "", none, {}, op_graph::binary<bitwise_xor>},
      {"RIGHT_SHIFT", "", none, {}, lite_right_shift},
      {"FLOOR_DIV", "FloorDiv", none},
      {"FLOOR_MOD", "FloorMod", none},
      {"EQUAL", "Equal", compare},
      {"NOT_EQUAL", "NotEqual", compare},
      {"LESS", "Less", compare},
      {"LESS_EQUAL", "LessEqual", compare},
      {"GREATER", "Greater", compare},
      {"GREATER_EQUAL", "GreaterEqual", compare},
      {"SELECT", "Select", moves},
      {"SELECT_V2", "SelectV2", moves},
      {"CAST", "Identity", none, {37, {redundant_option, redundant_option}}},
      {"QUANTIZE", "Identity", rescale},
      {"DEQUANTIZE", "Identity"},
      {"BUCKETIZE", "", none, {115, {{"boundaries", Option::Kind::reals}}}, lite_bucketize, "", false},

      {"RELU", "Relu", rescale},
      {"RELU6", "Relu6", rescale},
      {"RELU_N1_TO_1", "", rescale, {}, lite_clip_to_one<-1>},
      {"RELU_0_TO_1", "", rescale, {}, lite_clip_to_one<0>},
      {"LEAKY_RELU", "LeakyRelu", leaky, {75, {real_option("alpha")}}},
      {"PRELU", "Prelu", leaky},
      {"HARD_SWISH", "", real, {}, op_graph::unary<hard_silu>},
      {"GELU",
       "",
       real,
       {116, {flag_option("approximate")}},
       [](Call c) -> Values { return c.value().like(gelu(c.value().stored(), c.flag("approximate"))); }},
      {"SOFTMAX", "", real, {9, {real_option("beta")}}, lite_softmax},
      {"L2_NORMALIZATION", "", real, {12, {activation_option}}, lite_l2_normalization},

      {"MEAN", "Mean", mean, reducer, lite_reduce},
      {"SUM", "Sum", real, reducer, lite_reduce},
      {"REDUCE_PROD", "Prod", real, reducer, lite_reduce},
      {"REDUCE_MAX", "Max", moves, reducer, lite_reduce},
      {"REDUCE_MIN", "Min", moves, reducer, lite_reduce},
      {"REDUCE_ANY", "Any", none, reducer, lite_reduce},
      {"REDUCE_ALL", "All", none, reducer, lite_reduce},
      {"ARG_MAX", "ArgMax", real, {40, {redundant_option}}},
      {"ARG_MIN", "ArgMin", real, {57, {redundant_option}}},
      {"CUMSUM", "Cumsum", none, {102, {flag_option("exclusive"), flag_option("reverse")}}},
      {"RFFT2D", "", none, {}, lite_rfft2d, ".v", false},
  };
  constexpr std::pair<std::string_view, std::string_view> alike[] = {{"ABS", "Abs"},
                                                                     {"ADD_N", "AddN"},
                                                                     {"ATAN2", "Atan2"},
                                                                     {"CEIL", "Ceil"},
                                                                     {"COMPLEX_ABS", "ComplexAbs"},
                                                                     {"COS", "Cos"},
                                                                     {"ELU", "Elu"},
                                                                     {"EXP", "Exp"},
                                                                     {"FLOOR", "Floor"},
                                                                     {"IMAG", "Imag"},
                                                                     {"LOG", "Log"},
                                                                     {"LOGICAL_AND", "LogicalAnd"},
                                                                     {"LOGICAL_NOT", "LogicalNot"},
                                                                     {"LOGICAL_OR", "LogicalOr"},
                                                                     {"LOGISTIC", "Sigmoid"},
                                                                     {"LOG_SOFTMAX", "LogSoftmax"},
                                                                     {"NEG", "Neg"},
                                                                     {"POW", "Pow"},
                                                                     {"REAL", "Real"},
                                                                     {"ROUND", "Round"},
                                                                     {"RSQRT", "Rsqrt"},
                                                                     {"SIGN", "Sign"},
                                                                     {"SIN", "Sin"},
                                                                     {"SQRT", "Sqrt"},
                                                                     {"SQUARE", "Square"},
                                                                     {"SQUARED_DIFFERENCE", "SquaredDifference"},
                                                                     {"TANH", "Tanh"}};
  for (const auto& [type, tensorflow] : alike) operators.push_back({type, tensorflow});
  return operators;
}

}  // namespace tinyml::detail::tflite
