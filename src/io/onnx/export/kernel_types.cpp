#include "io/onnx/export/kernel_types.hpp"

#include "io/onnx/schema.hpp"
#include "io/op_graph/node_call.hpp"

namespace tinyml::detail::onnx {

using op_graph::is_listed;

DType kernel_dtype(std::string_view type, DType operands) {
  if (operands == DType::float32) return operands;
  if (is_listed(type,
                "Acos Acosh Asin Asinh Atan Atanh AveragePool Conv ConvTranspose Cos Cosh Det Elu Erf GRU LSTM "
                "LeakyRelu RNN Resize Sinh Softplus Tan"))
    return DType::float32;
  if (is_listed(type,
                "BatchNormalization Ceil Exp Floor IsInf IsNaN LayerNormalization Log LogSoftmax MaxPool Reciprocal "
                "Relu Round Sigmoid Sin Softmax Sqrt Tanh"))
    return DType::float64;
  const bool lacks_kernel =
      (operands == DType::boolean &&
       is_listed(type, "Abs Add Clip Div Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Sign Sub Where")) ||
      (widens_to_int32(operands) && is_listed(type, "CumSum MatMul Neg Pow")) ||
      ((operands == DType::uint8 || operands == DType::int32) && type == "Trilu");
  return lacks_kernel ? DType::int64 : operands;
}

DType result_dtype(std::string_view type, DType operands, const Config& attributes) {
  if (type == "Cast") return dtype_of_type(attributes.at("to").as_integer()).value_or(DType::float32);
  if (is_listed(type, "Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual")) return DType::boolean;
  return is_listed(type, "ArgMax ArgMin Shape Size") ? DType::int64 : operands;
}

}  // namespace tinyml::detail::onnx
