// The elementwise op, whose members all look up the row of its function.
#include "ops/elementwise/elementwise_op.hpp"

#include <algorithm>
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"

#if __has_include(<xtensor/core/xvectorize.hpp>)
#include <xtensor/core/xvectorize.hpp>
#else
#include <xtensor/xvectorize.hpp>
#endif

namespace tinyml::detail {
namespace {

/// Float32 is widened too, so its reference is rounded only once.
template <typename Wide>
void elementwise_reference(Wide (*formula)(Wide, Wide, Wide), const KernelCall& call) {
  const Shape& shape = call.output().shape();
  const auto argument = [&](std::size_t index) {
    const TensorView& input = call.input(std::min(index, call.inputs.size() - 1));
    return load<Wide>({{input.dtype(), shape}, broadcast_strides(input.shape(), input.strides, shape), input.pointer},
                      call.output().size());
  };
  const auto each = xt::vectorize([formula](Wide a, Wide b, Wide c) { return formula(a, b, c); });
  const xt::xtensor<Wide, 1> a = argument(0);
  const xt::xtensor<Wide, 1> b = argument(1);
  const xt::xtensor<Wide, 1> c = argument(2);
  const xt::xtensor<Wide, 1> result = each(a, b, c);
  store(call.output(), result);
}

}  // namespace

std::string_view Elementwise::name() const { return row_of(function).name; }

OpTraits Elementwise::traits() const {
  return {.no_gradient = row_of(function).gives != ElementRow::Gives::values || !is_floating(cast_to)};
}

Config Elementwise::attributes() const {
  return function == Function::cast ? Config::object({{"dtype", cast_to}}) : Config::object();
}

TensorSpec Elementwise::infer(SpecSpan inputs) const {
  const ElementRow& row = row_of(function);
  if (std::ssize(inputs) != row.formula.arity) {
    throw ValueError("{}: expected {} inputs, got {}", row.name, row.formula.arity, inputs.size());
  }
  TensorSpec result{inputs.back().dtype, inputs[0].shape};
  if (row.dtype_for(result.dtype) != result.dtype) throw TypeError("{}: cannot take {}", row.name, result.dtype);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const DType expected = function == Function::where && i == 0 ? DType::boolean : result.dtype;
    if (inputs[i].dtype != expected) {
      throw TypeError("{}: input {} must be {}, got {}", row.name, i, expected, inputs[i].dtype);
    }
    if (i > 0 && !inputs[i].shape.empty() && inputs[i].shape != result.shape) {
      result.shape = broadcast_shapes(row.name, result.shape, inputs[i].shape);
    }
  }
  if (function == Function::cast) result.dtype = cast_to;
  if (row.gives == ElementRow::Gives::truths) result.dtype = DType::boolean;
  return result;
}

Cost Elementwise::cost(SpecSpan /*inputs*/, SpecSpan outputs) const {
  return {.float_ops = row_of(function).float_ops * outputs[0].size()};
}

Tensors Elementwise::vjp(const Backward& backward) const {
  const ElementRow::Point point{backward.input(0), backward.input(backward.inputs.size() > 1 ? 1 : 0),
                                backward.output(), backward.gradient()};
  Tensors gradients(backward.inputs.size());
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const auto gradient = row_of(function).gradients[i];
    if (gradient != nullptr && backward.needs(i) && is_floating(backward.input(i).dtype()))
      gradients[i] = gradient(point);
  }
  return gradients;
}

Tensors Elementwise::decompose(TensorSpan inputs) const {
  const auto decomposition = row_of(function).decomposition;
  const Tensor result = decomposition == nullptr ? Tensor() : decomposition(inputs);
  return result.defined() ? Tensors{result} : Tensors();
}

void Elementwise::reference(const KernelCall& call) const {
  if (function == Function::cast) {
    copy_elements(call.input(), cast_to, call.output().pointer);
  } else if (is_floating(call.inputs.back().dtype())) {
    elementwise_reference(row_of(function).formula.real, call);
  } else {
    elementwise_reference(row_of(function).formula.whole, call);
  }
}

Tensor elementwise(Elementwise::Function function, TensorSpan inputs, const CallSite& site) {
  return apply(Elementwise{function}, inputs, site);
}

}  // namespace tinyml::detail
