// The ops that make a tensor from attributes or from a shape. Under tracing, they are constants.
#include <cmath>

#include "io/onnx/rules/rules.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

Values lower_constant(const NodeCall& call) {
  if (call.node.tensors.contains("value")) return call.node.tensors.at("value");
  if (call.has("value_float")) return scalar(static_cast<float>(call.real("value_float")));
  if (call.has("value_floats")) return cast(tensor(call.reals("value_floats")), DType::float32);
  if (call.has("value_ints")) return tensor(call.integers("value_ints"));
  return scalar(call.integer("value_int"));
}

Values lower_constant_of_shape(const NodeCall& call) {
  const Tensor element =
      call.node.tensors.contains("value") ? reshape(call.node.tensors.at("value"), {}) : scalar(0.0F);
  return broadcast_to(element, to_shape(call.integers(0)));
}

Values lower_shape(const NodeCall& call) {
  const auto bound = [&](std::string_view name, int otherwise) {
    return static_cast<int>(std::clamp<std::int64_t>(call.integer(name, otherwise), -max_rank, max_rank));
  };
  const Shape sizes = call.value().shape().slice(bound("start", 0), bound("end", max_rank));
  return tensor(Integers(sizes.begin(), sizes.end()));
}

Values lower_range(const NodeCall& call) {
  const double step = call.reals(2).at(0);
  const double count = std::ceil((call.reals(1).at(0) - call.reals(0).at(0)) / step);
  if (!(count < 0x1p53)) throw ValueError("expected a range with an end, got a step of {}", step);
  const Tensor indices = arange(count > 0 ? static_cast<std::int64_t>(count) : 0, call.value().dtype());
  return reshape(call.tensor(0), {}) + indices * reshape(call.tensor(2), {});
}

Values lower_eye_like(const NodeCall& call) {
  const Value& x = call.value();
  const std::int64_t k = call.integer("k", 0);
  return triu(tril(ones(x.shape(), named_dtype(call, "dtype", x.dtype())), k), k);
}

}  // namespace

OpRules creation_rules() {
  return {
      {"Constant", lower_constant, "value_float value_floats value_int value_ints"},
      {"ConstantOfShape", lower_constant_of_shape, "", "v"},
      {"EyeLike", lower_eye_like, "dtype k", "t"},
      {"Range", lower_range, "", "vvv"},
      {"Shape", lower_shape, "start end", "t"},
      {"Size", [](const NodeCall& call) -> Values { return scalar(call.value().stored().size()); }, "", "t"},
  };
}

}  // namespace tinyml::detail::onnx
