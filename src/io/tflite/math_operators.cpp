// The elementwise ops, the reductions and the Fourier transform.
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
      {"RIGHT_SHIFT", "", none, {}, op_graph::binary<right_shift>},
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

      {"MEAN", "Mean", mean, reducer},
      {"SUM", "Sum", real, reducer},
      {"REDUCE_PROD", "Prod", real, reducer},
      {"REDUCE_MAX", "Max", moves, reducer},
      {"REDUCE_MIN", "Min", moves, reducer},
      {"REDUCE_ANY", "Any", none, reducer},
      {"REDUCE_ALL", "All", none, reducer},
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
                                                                     {"EQUAL", "Equal"},
                                                                     {"EXP", "Exp"},
                                                                     {"FLOOR", "Floor"},
                                                                     {"FLOOR_DIV", "FloorDiv"},
                                                                     {"FLOOR_MOD", "FloorMod"},
                                                                     {"GREATER", "Greater"},
                                                                     {"GREATER_EQUAL", "GreaterEqual"},
                                                                     {"IMAG", "Imag"},
                                                                     {"LESS", "Less"},
                                                                     {"LESS_EQUAL", "LessEqual"},
                                                                     {"LOG", "Log"},
                                                                     {"LOGICAL_AND", "LogicalAnd"},
                                                                     {"LOGICAL_NOT", "LogicalNot"},
                                                                     {"LOGICAL_OR", "LogicalOr"},
                                                                     {"LOGISTIC", "Sigmoid"},
                                                                     {"LOG_SOFTMAX", "LogSoftmax"},
                                                                     {"NEG", "Neg"},
                                                                     {"NOT_EQUAL", "NotEqual"},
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
