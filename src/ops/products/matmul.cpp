#include "tinyml/ops/matmul.hpp"

#include "ops/axis_rules.hpp"
#include "ops/products/matmul_op.hpp"
#include "ops/products/reference_product.hpp"
#include "ops/reference.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace detail {
namespace {

struct MatrixSizes {
  std::int64_t rows, depth, columns;
};

/// Exact, which BLAS's doubles are not beyond 2^53. Sums wrap around.
void integer_product(const std::int64_t* a, const std::int64_t* b, const MatrixSizes& sizes, std::int64_t* c) {
  for (std::int64_t i = 0; i < sizes.rows * sizes.columns; ++i) {
    std::uint64_t sum = 0;
    for (std::int64_t k = 0; k < sizes.depth; ++k) {
      sum += static_cast<std::uint64_t>(a[i / sizes.columns * sizes.depth + k]) *
             static_cast<std::uint64_t>(b[k * sizes.columns + i % sizes.columns]);
    }
    c[i] = static_cast<std::int64_t>(sum);
  }
}

}  // namespace

TensorSpec MatMul::infer(SpecSpan inputs) {
  const Shape& a = inputs[0].shape;
  const Shape& b = inputs[1].shape;
  if (a.back() != b.at(-2)) throw ShapeError("matmul: inner sizes must match, got {} and {}", a, b);
  return {inputs[0].dtype,
          concatenate(broadcast_shapes("matmul", a.slice(0, -2), b.slice(0, -2)), Shape{a.at(-2), b.back()})};
}

Cost MatMul::cost(SpecSpan inputs, SpecSpan outputs) { return {2 * outputs[0].size() * inputs[0].shape.back()}; }

Tensors MatMul::vjp(const Backward& backward) {
  const Tensor& a = backward.input(0);
  const Tensor& b = backward.input(1);
  const Tensor& dy = backward.gradient();
  Tensors gradients(2);
  if (backward.needs(0)) gradients[0] = matmul(dy, swapaxes(b, -1, -2));
  if (backward.needs(1) && b.rank() == 2 && a.rank() > 2) {
    gradients[1] = matmul(transpose(flatten(a, 0, -2)), flatten(dy, 0, -2));
  } else if (backward.needs(1)) {
    gradients[1] = matmul(swapaxes(a, -1, -2), dy);
  }
  return gradients;
}

void MatMul::reference(const KernelCall& call) {
  const TensorView& a = call.input(0);
  const TensorView& b = call.input(1);
  const OutputView& c = call.output();
  const MatrixSizes sizes{a.shape().at(-2), a.shape().back(), b.shape().back()};
  const auto matrix = [](const TensorView& view, std::int64_t offset) {
    return TensorView{{view.dtype(), view.shape().slice(-2)},
                      view.strides.slice(-2),
                      view.size() == 0 ? nullptr : view.data<std::byte>() + offset * size_of(view.dtype())};
  };
  const TensorSpec part{c.dtype(), {sizes.rows, sizes.columns}};
  for_matrices(walk_matrices(a, b.shape(), b.strides, c.shape()), {0, c.size() / part.size()},
               [&](std::int64_t index, std::int64_t in_a, std::int64_t in_b) {
                 const OutputView result{part, c.data<std::byte>() + index * part.bytes()};
                 if (is_floating(c.dtype())) {
                   store<double>(result, reference_product(load<double>(matrix(a, in_a), sizes.rows, sizes.depth),
                                                           load<double>(matrix(b, in_b), sizes.depth, sizes.columns)));
                 } else {
                   std::vector<std::int64_t> sums(static_cast<std::size_t>(part.size()));
                   integer_product(load<std::int64_t>(matrix(a, in_a)).data(),
                                   load<std::int64_t>(matrix(b, in_b)).data(), sizes, sums.data());
                   store_elements(result, sums.data());
                 }
               });
}

AxisRules MatMul::axis_rules(SpecSpan inputs) {
  const Shape& a = inputs[0].shape;
  const Shape& b = inputs[1].shape;
  const Shape batch = broadcast_shapes("matmul", a.slice(0, -2), b.slice(0, -2));
  AxisRules rules;
  for (int axis = 0; axis < batch.rank(); ++axis) {
    rules.push_back(
        {.input_axes = {broadcast_axis(a.slice(0, -2), batch, axis), broadcast_axis(b.slice(0, -2), batch, axis)},
         .output_axes = {axis}});
  }
  rules.push_back({.input_axes = {a.rank() - 2, AxisRule::none}, .output_axes = {batch.rank()}});
  rules.front().runs_in_parts = b.rank() == 2 || (a.rank() == b.rank() && a[0] == b[0]);
  rules.push_back({.input_axes = {AxisRule::none, b.rank() - 1}, .output_axes = {batch.rank() + 1}});
  if (batch.empty()) rules.push_back({.input_axes = {1, 0}, .summed_outputs = {0}, .runs_in_parts = true});
  return rules;
}

}  // namespace detail

Tensor matmul(const Tensor& a, const Tensor& b, const CallSite& site) {
  if (a.rank() == 0 || b.rank() == 0) {
    throw ShapeError("matmul: expected at least one axis on each side, got {} and {}", a.shape(), b.shape());
  }
  const CallSite inner = site.unnamed();
  if (a.rank() == 1) return squeeze(matmul(expand_dims(a, 0, inner), b, site), b.rank() == 1 ? -1 : -2, inner);
  if (b.rank() == 1) return squeeze(matmul(a, expand_dims(b, 1, inner), site), -1, inner);
  const DType dtype = promote(a.dtype(), b.dtype());
  return apply(detail::MatMul{}, {Operand(a).as(dtype, inner), Operand(b).as(dtype, inner)}, site);
}

}  // namespace tinyml
