// The ops that make a tensor from attributes or from a shape. No run computes them.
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
  return sized_broadcast(element, to_shape(call.sizes(0)));
}

Values lower_shape(const NodeCall& call) {
  const auto bound = [&](std::string_view name, int otherwise) {
    return static_cast<int>(std::clamp<std::int64_t>(call.integer(name, otherwise), -max_rank, max_rank));
  };
  return sizes_tensor(call.value().shape().slice(bound("start", 0), bound("end", max_rank)));
}

std::int64_t count_of_range(double start, double limit, double step) {
  const double count = std::ceil((limit - start) / step);
  if (!(count < 0x1p53)) throw ValueError("expected a range with an end, got a step of {}", step);
  return count > 0 ? static_cast<std::int64_t>(count) : 0;
}

Values lower_range(const NodeCall& call) {
  const auto of_sizes = [](std::span<const std::int64_t> sizes) {
    return count_of_range(static_cast<double>(sizes[0]), static_cast<double>(sizes[1]), static_cast<double>(sizes[2]));
  };
  const DType dtype = call.value().dtype();
  const std::int64_t count =
      is_floating(dtype)
          ? count_of_range(call.reals(0).at(0), call.reals(1).at(0), call.reals(2).at(0))
          : computed_size(of_sizes, Shape{call.sizes(0).at(0), call.sizes(1).at(0), call.sizes(2).at(0)});
  return reshape(call.tensor(0), {}) + sized_range(count, dtype) * reshape(call.tensor(2), {});
}

Values lower_eye_like(const NodeCall& call) {
  const Value& x = call.value();
  const std::int64_t k = call.integer("k", 0);
  return triu(tril(ones(x.shape(), named_dtype(call, "dtype", x.dtype())), k), k);
}

}  // namespace

OpRules creation_rules() {
  const OpRules rules{
      {"Constant", lower_constant, "value_float value_floats value_int value_ints"},
      {"ConstantOfShape", lower_constant_of_shape, "", "v"},
      {"EyeLike", lower_eye_like, "dtype k", "t"},
      {"Range", lower_range, "", "vvv"},
      {"Shape", lower_shape, "start end", "t"},
      {"Size", [](const NodeCall& call) -> Values { return size_scalar(size_ratio(call.value().shape())); }, "", "t"},
  };
  return keeping_sizes_open(rules, "EyeLike");
}

}  // namespace tinyml::detail::onnx
